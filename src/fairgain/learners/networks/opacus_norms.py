"""Each example's gradient norm by Opacus. Vetting a network needs this, but not Lightning."""

from collections.abc import Callable
from typing import Any

from opacus.grad_sample import GradSampleModuleFastGradientClipping
from torch import Tensor, nn

from fairgain.learners.networks.one_by_one import OneByOne, ViewNorms


class Ruled(GradSampleModuleFastGradientClipping):  # type: ignore[misc]
    factors: Callable[[Tensor], Tensor]
    """From the examples' norms to their gradients' factors in the sum."""

    def get_clipping_coef(self) -> Tensor:
        return self.factors(self.get_norm_sample())

    def forward(self, *inputs: Tensor) -> Tensor:
        # Opacus would look for a norm on every layer, also on one that this batch does not reach.
        self.trainable_parameters: list[nn.Parameter] = []
        return super().forward(*inputs)

    def capture_backprops_hook(
        self, module: Any, inputs: Any, gradients: tuple[Tensor, ...], **options: Any
    ) -> None:
        if self.hooks_enabled:
            known = set(map(id, self.trainable_parameters))
            own = module.parameters(recurse=type(module) not in self.GRAD_SAMPLERS)
            self.trainable_parameters += [p for p in own if p.requires_grad and id(p) not in known]
            if isinstance(module, nn.Embedding):
                inputs_seen = vars(module)["activations"][-1]
                rows = inputs_seen[0] = inputs_seen[0].contiguous()  # Opacus fails on expanded ids.
                if module.padding_idx is not None:
                    # That row gets no gradient, which Opacus's norms overlook.
                    gradients = (gradients[0] * (rows != module.padding_idx)[..., None],)
        super().capture_backprops_hook(module, inputs, gradients, **options)


def with_norms(network: nn.Module, clip: float, *, ghost: bool) -> Ruled | ViewNorms:
    """The network under Opacus's hooks, which work out each example's gradient norm.

    Ghost clipping is faster for linear layers, but cannot follow one that is used twice.
    A network inside `OneByOne` gets its norms without those hooks.
    """
    if isinstance(network, OneByOne):
        return ViewNorms(network.inner)
    return Ruled(network, max_grad_norm=clip, use_ghost_clipping=ghost)
