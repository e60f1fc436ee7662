"""The fleet's DP-SGD step."""

from collections.abc import Sequence

import torch
from torch import Tensor

from fairgain.learners.networks.fleet.stack import Stack
from fairgain.learners.networks.optimizers import make_optimizer
from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.networks.streams import Streams


def clip_factors(norms: Tensor, clip: float) -> Tensor:
    """What brings each gradient to a norm of at most `clip`. The 1e-6 is Opacus's."""
    return (clip / (norms + 1e-6)).clamp_(max=1.0)


class Noise:
    """Gaussian noise for each model, from that model's own stream."""

    def __init__(self, streams: Sequence[Streams], device: torch.device) -> None:
        self._generators = [stream.noise_generator(device) for stream in streams]

    def fill(self, buffer: Tensor, deviation: float) -> None:
        for row, generator in zip(buffer, self._generators, strict=True):
            row.normal_(0, deviation, generator=generator)


class Step:
    def __init__(self, stack: Stack, settings: DPSGD, divisor: float, noise: Noise) -> None:
        self._stack, self._settings, self._divisor, self._noise = stack, settings, divisor, noise
        stack.weights.grad = stack.gradients
        self.optimizer = make_optimizer([stack.weights], settings)

    @torch.no_grad()
    def __call__(self, features: Tensor, labels: Tensor, present: Tensor) -> None:
        """Each argument has shape (models, batch, ...); `present` is 0 on padding, else 1."""
        stack, clip = self._stack, self._settings.clip
        self._noise.fill(stack.gradients, self._settings.sigma * clip / self._divisor)
        stack.backward(_cross_entropy_gradient(stack.forward(features), labels))
        squares = stack.trainable[0].squared_norms()
        for layer in stack.trainable[1:]:
            squares += layer.squared_norms()
        factors = clip_factors(squares.sqrt_(), clip).mul_(present).div_(self._divisor)
        for layer in stack.trainable:
            layer.accumulate(factors)
        self.optimizer.step()


def _cross_entropy_gradient(logits: Tensor, labels: Tensor) -> Tensor:
    # Softmax over a short last axis is slow on a CPU; over the middle one it is vectorised.
    gradient = logits.mT.softmax(dim=1)
    labels = labels.unsqueeze(1)
    gradient.scatter_add_(1, labels, gradient.new_full((), -1).expand(labels.shape))
    return gradient.mT.contiguous()
