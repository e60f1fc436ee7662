"""Three ways to hold every example's gradient of a parameter. Axes start (models, batch)."""

from dataclasses import dataclass
from typing import Protocol

from torch import Tensor

from fairgain.learners.networks.fleet.products import add_product, product, squares
from fairgain.learners.networks.footprint import Product


class Gradients(Protocol):
    def squared_norms(self) -> Tensor:
        """Of shape (models, batch)."""

    def accumulate(self, factors: Tensor) -> None:
        """Add the examples' gradients, each times its factor, to the gradient buffer."""


@dataclass
class Whole:
    each: Tensor
    target: Tensor

    def squared_norms(self) -> Tensor:
        return squares(self.each.flatten(2))

    def accumulate(self, factors: Tensor) -> None:
        self.target.add_(factors.unsqueeze(1).bmm(self.each.flatten(2)).view(self.target.shape))


@dataclass
class Factored:
    """A linear layer's: the outer product of output gradient and input (Goodfellow 2015)."""

    inputs: Tensor
    gradient: Tensor
    target: Tensor
    bias_target: Tensor | None = None

    def squared_norms(self) -> Tensor:
        return squares(self.inputs).add_(self.bias_target is not None).mul_(squares(self.gradient))

    def accumulate(self, factors: Tensor) -> None:
        add_product(self.gradient, self.inputs, factors, self.target)
        if self.bias_target is not None:
            Whole(self.gradient, self.bias_target).accumulate(factors)


@dataclass
class Summed:
    """Dᵀ·A, a sum of outer products over positions. Its squared norm is the inner product of
    the two Gram matrices (Li et al. 2022)."""

    patches: Tensor
    gradient: Tensor
    target: Tensor

    def squared_norms(self) -> Tensor:
        grams = (self.patches @ self.patches.mT).mul_(self.gradient @ self.gradient.mT)
        return grams.sum(dim=(2, 3)).clamp_(min=0)

    def accumulate(self, factors: Tensor) -> None:
        factors = factors.repeat_interleave(self.patches.shape[2], dim=1)
        add_product(self.gradient.flatten(1, 2), self.patches.flatten(1, 2), factors, self.target)


def of_product(patches: Tensor, gradient: Tensor, target: Tensor) -> Gradients:
    """The cheapest form for a matrix (outputs, inputs) that is applied at several positions,
    from its patches (positions, inputs) and its output gradient (positions, outputs)."""
    shape = Product(patches.shape[2], patches.shape[3], gradient.shape[3])
    if shape.positions == 1:
        return Factored(patches[:, :, 0], gradient[:, :, 0], target)
    if shape.keeps_gradients:
        each = product(gradient.flatten(0, 1).mT, patches.flatten(0, 1))
        return Whole(each.unflatten(0, patches.shape[:2]), target)
    return Summed(patches, gradient, target)
