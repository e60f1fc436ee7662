"""A penalty on the whole batch, as a loss for each example that has the same mean gradient.

The surrogate objective is L + Σ_a γ1·|⟨g_a − g, g − ḡ⟩| + γ2·|U_a − U|. g is the mean gradient,
ḡ the mean clipped gradient, U the mean uncertainty, and a subscript limits a mean to group a.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from fairgain.learners.networks.rules import clip_factors

_FEWEST = 0.5
"""A group with fewer records in a batch has no term, which bounds one over its share."""


def uncertainty(probabilities: Tensor) -> Tensor:
    """In [0, 1). It stands in for the trace of the example's Hessian."""
    return 1 - probabilities.square().sum(dim=-1)


@dataclass(frozen=True)
class Objective:
    clip: float
    coefficients: Tensor
    """Of shape (models, groups, 2 + classes): of ⟨g_i, d⟩, the uncertainty, each probability."""
    directions: Tensor | None
    """Of shape (models, 2, weights): d and v. None without a γ1 term."""
    loss_weight: float = 1.0

    def of_outputs(self, own: Tensor, losses: Tensor, logits: Tensor) -> Tensor:
        """`own` holds each example's coefficients. Any leading axes will do."""
        probabilities = logits.softmax(dim=-1)
        linear = (own[..., 2:] * probabilities).sum(dim=-1)
        return self.loss_weight * losses + own[..., 1] * uncertainty(probabilities) + linear

    def of_gradients(self, own: Tensor, squared_norms: Tensor, inner: Tensor) -> Tensor:
        """`inner` holds the gradient's inner products with the two directions."""
        norms = squared_norms.clamp(min=1e-20).sqrt()  # The root has no derivative at 0.
        return own[..., 0] * inner[..., 0] + (1 - clip_factors(norms, self.clip)) * inner[..., 1]


@dataclass(frozen=True)
class Sizes:
    """How many records a batch has: of each group (models, groups), and in all (models, 1)."""

    groups: Tensor
    total: Tensor

    @property
    def inverse(self) -> Tensor:
        """One over each group's share."""
        return (self.groups >= _FEWEST) * self.total / self.groups.clamp(min=_FEWEST)

    def weights(self, differences: Tensor) -> Tensor:
        """For an example of each group: its weight in Σ_a |group a's mean − the overall mean|."""
        signs = differences.sign() * (self.groups >= _FEWEST)
        return signs * self.inverse - signs.sum(dim=1, keepdim=True)


def uncertainty_weights(sizes: Sizes, sums: Tensor) -> Tensor:
    """The γ2 term, from each group's sum of uncertainties."""
    return sizes.weights(sums * sizes.inverse - sums.sum(dim=1, keepdim=True))


def gradient_terms(
    sizes: Sizes, sums: Tensor, clipped: Tensor, variances: tuple[float, float] = (0, 0)
) -> tuple[Tensor, Tensor]:
    """The γ1 term's weights and directions, from each group's sum of gradients (models, groups,
    weights), the sum of clipped ones (models, weights), and the variances of their noise."""
    _, groups, length = sums.shape
    total = sums.sum(dim=1)
    removed = total - clipped
    inner = (sums @ removed[:, :, None])[:, :, 0]
    # A group's noise is in both factors, and would push the sign one way.
    inner = inner - length * variances[0]
    weights = sizes.weights(inner * sizes.inverse - inner.sum(dim=1, keepdim=True))
    contrast = (weights[:, None] @ sums)[:, 0]
    directions = [
        _shrunk(removed, groups * variances[0] + variances[1]),
        _shrunk(contrast, weights.square().sum(dim=1, keepdim=True) * variances[0]),
    ]
    return weights, torch.stack(directions, dim=1) / sizes.total[:, :, None]


def _shrunk(vectors: Tensor, variance: Tensor | float) -> Tensor:
    """James and Stein's estimate. Over many weights the noise is far longer than the vector."""
    observed = vectors.square().mean(dim=1, keepdim=True).clamp(min=1e-30)
    return vectors * (1 - variance / observed).clamp(min=0)
