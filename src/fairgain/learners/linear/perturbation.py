"""Output perturbation: solve a logistic regression, then add Gaussian noise to its weights.

It minimises Σ loss / n + λ‖θ‖²/2, with n the fixed base size, and adds N(0, σ²Δ²) to each weight.
One added or removed record moves the weights by at most Δ = (G/n + 2t)/λ. With inputs of norm at
most r, G is r for two classes and √2 r for more, and the solver runs until the gradient's norm is
at most t = 0.005 G/n. ε is that of the analytic Gaussian mechanism, and k rows of one person count
as σ/k.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fairgain.arrays import Floats
from fairgain.data.dataset import Features
from fairgain.errors import InputError
from fairgain.learners.linear.logistic import bounded_inputs, lipschitz, logits, solve
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.tabular import Tabular, generator_for
from fairgain.privacy.gaussian import guarantee_output_perturbation, minimiser_sensitivity
from fairgain.privacy.guarantee import Accountant, Guarantee

if TYPE_CHECKING:
    from torch import nn

_TOLERANCE = 0.005
"""Of one record's largest pull on the gradient. It adds 1% to the sensitivity."""
_STRONGEST, _WEAKEST = 1e4, 1e-3


class OutputPerturbation(Tabular):
    level_name: ClassVar[str] = "sigma"
    solves_exactly = True
    default_levels: ClassVar[tuple[float, ...]] = (0.1, 0.7)
    level_ends = _STRONGEST, _WEAKEST
    released_as = "network"
    tunable: ClassVar = {"lambda_l2": (0.0001, 0.001, 0.01, 0.1)}

    sigma: float = Field(0.1, ge=_WEAKEST, le=_STRONGEST)
    """The noise's deviation, in units of the sensitivity."""
    lambda_l2: float = Field(0.01, ge=1e-6, le=1e6)
    input_norm: float | None = Field(None, ge=1e-6, le=1e6)
    """Longer inputs, with the intercept's 1, are scaled down to this. By default it is
    √(columns + 1), which depends on no record."""

    def guarantee(
        self, base_size: int, delta: float, rows: int = 1, accountant: Accountant = "pld"
    ) -> Guarantee:
        return guarantee_output_perturbation(self.sigma, delta, rows)

    def bound(self, data: TrainingSet) -> float:
        return self.input_norm or math.sqrt((len(data.schema.columns) or data.shape[0]) + 1)

    def sensitivity(self, data: TrainingSet) -> float:
        steepest = lipschitz(self.bound(data), data.classes)
        return minimiser_sensitivity(steepest, data.size, self.lambda_l2, self._tolerance(data))

    def deviation(self, data: TrainingSet) -> float:
        """Of the noise on each weight."""
        return self.sigma * self.sensitivity(data)

    def optimum(self, data: TrainingSet, rows: NDArray[np.bool_] | slice) -> Floats:
        """The weights before noise. The losses are divided by the base size, not by their number,
        which would let one record change all the others' terms."""
        inputs = bounded_inputs(data.records.features[rows], self.bound(data))
        limits = self.lambda_l2, self._tolerance(data)
        return solve(inputs, data.records.labels[rows], data.classes, data.size, *limits)

    def fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> "LinearModels":
        if data.weights:
            raise InputError("output-perturbation cannot be rebalanced: only networks take weights")
        released = []
        for rows, seed in zip(data.included(members), seeds, strict=True):
            rng = generator_for(seed)
            released.append(rng.normal(self.optimum(data, rows), self.deviation(data)))
        return LinearModels(np.stack(released), self.bound(data))

    def _tolerance(self, data: TrainingSet) -> float:
        return _TOLERANCE * lipschitz(self.bound(data), data.classes) / data.size


@dataclass(frozen=True)
class LinearModels:
    weights: Floats
    """Of shape (models, features + 1, outputs)."""
    bound: float

    @property
    def networks(self) -> "list[nn.Module]":
        from fairgain.learners.linear.modules import BoundedLinear

        return [BoundedLinear(logits(each), self.bound) for each in self.weights]

    def scores(self, features: Features) -> NDArray[np.float32]:
        return logits(bounded_inputs(features, self.bound) @ self.weights).astype(np.float32)
