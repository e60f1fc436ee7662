"""The fleet's DP-SGD step."""

import torch
from torch import Tensor

from fairgain.learners.networks.fleet.noise import Noise
from fairgain.learners.networks.fleet.stack import Stack
from fairgain.learners.networks.optimizers import make_optimizer
from fairgain.learners.networks.settings import DPSGD


def clip_factors(norms: Tensor, clip: float) -> Tensor:
    """What brings each gradient to a norm of at most `clip`. The 1e-6 is Opacus's."""
    return (clip / (norms + 1e-6)).clamp_(max=1.0)


class Step:
    def __init__(
        self, stack: Stack, settings: DPSGD, divisor: float, noise: Noise, chunk: int
    ) -> None:
        """`chunk` is how many examples of each model go through the network at once."""
        self._stack, self._settings, self._divisor, self._noise = stack, settings, divisor, noise
        self._chunk = chunk
        stack.weights.grad = stack.gradients
        self.optimizer = make_optimizer([stack.weights], settings)

    def __call__(self, features: Tensor, labels: Tensor, rows: Tensor, weights: Tensor) -> None:
        """`rows` and `weights` have shape (models, batch); a weight is 0 on padding."""
        deviation = self._settings.sigma * self._settings.clip / self._divisor
        self._noise.fill(self._stack.gradients, deviation)
        if chunks := -(-rows.shape[1] // self._chunk):
            parts = (each.tensor_split(chunks, dim=1) for each in (rows, weights))
            for part, own in zip(*parts, strict=True):
                part = part.flatten()
                self._add_clipped(features.index_select(0, part), labels[part], own)
        self.optimizer.step()

    def _add_clipped(self, features: Tensor, labels: Tensor, weights: Tensor) -> None:
        logits = self._stack.network(features)
        logits.backward(_cross_entropy_gradient(logits.detach(), labels))
        with torch.no_grad():
            norms = self._stack.norms()
            factors = clip_factors(norms, self._settings.clip).mul_(weights).div_(self._divisor)
            self._stack.accumulate(factors)


def _cross_entropy_gradient(logits: Tensor, labels: Tensor) -> Tensor:
    # Softmax over a short last axis is slow on a CPU; over the first one it is vectorised.
    gradient = logits.T.softmax(dim=0)
    gradient.scatter_add_(0, labels[None], gradient.new_full((), -1).expand(1, len(labels)))
    return gradient.T.contiguous()
