"""The output layer of a language model, which takes most of a small one's time."""

from typing import Any

import torch
from torch import Tensor, nn

_VALUES_AT_ONCE = 2**25
"""Of tokens × vocabulary."""


def read_out(states: Tensor, layer: nn.Linear, tokens: Tensor) -> tuple[Tensor, Tensor]:
    """Return each token's log-chance and whether it is the likeliest. Each has a row of states.

    The layer is frozen, so each gradient is worked out at once and no logits are kept. A second
    backward pass, as clipping takes, then costs nothing here.
    """
    size = max(_VALUES_AT_ONCE // layer.out_features, 1)
    parts = zip(states.split(size), tokens.split(size), strict=True)
    chances, hits = zip(*(_ReadOut.apply(own, layer, wanted) for own, wanted in parts), strict=True)
    return torch.cat(chances), torch.cat(hits)


class _ReadOut(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: Tensor, layer: nn.Linear, tokens: Tensor) -> Any:
        logits = layer(states)
        own, highest = logits.gather(1, tokens[:, None]), logits.amax(dim=1, keepdim=True)
        odds = logits.sub_(highest).exp_()
        total = odds.sum(dim=1, keepdim=True)
        if context.needs_input_grad[0]:
            context.gradients = layer.weight[tokens] - odds @ layer.weight / total
        hits = (own >= highest)[:, 0].to(states.dtype)
        context.mark_non_differentiable(hits)
        return (own - highest - total.log())[:, 0], hits

    @staticmethod
    def backward(context: Any, *of_outputs: Tensor) -> tuple[Tensor, None, None]:
        return of_outputs[0][:, None] * context.gradients, None, None
