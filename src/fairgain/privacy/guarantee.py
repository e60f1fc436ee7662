"""A claimed upper bound on ε, which never travels without its scope."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from fairgain.errors import InputError

NoiseKind = Literal["laplace", "gaussian"]
NO_GUARANTEE = "No ε is claimed: fairgain knows of no guarantee for this training."
GIVEN_WEIGHTS = "It holds given the weights: choosing them from the data is not covered."
_NOT_COVERED = (
    "Not covered: feature scaling, category lists, any pretrained weights, the choice of settings"
)


def unit_of(rows: int) -> str:
    return "record" if rows == 1 else f"person (up to {rows:,} rows)"


@dataclass(frozen=True)
class Guarantee:
    """(ε, δ)-DP of one trained model, under adding or removing up to `rows` records."""

    epsilon: float
    delta: float
    method: str
    rows: int = 1

    def scope(self, train_size: int) -> str:
        """For an audit."""
        return (
            f"One model trained on {train_size:,} rows, {self._terms}. "
            f"{_NOT_COVERED} and this audit's own outputs."
        )

    def scope_of_release(self) -> str:
        """To publish with a model. It leaves out the row count, which no noise covers."""
        most_rows = " and the most rows that a person has" * (self.rows > 1)
        return f"This model, {self._terms}. {_NOT_COVERED}{most_rows}."

    @property
    def _terms(self) -> str:
        return f"per {unit_of(self.rows)} added or removed, at δ = {self.delta:g} ({self.method})"


def solve_level(
    epsilon_at: Callable[[float], float], target: float, *, strongest: float, weakest: float
) -> float:
    """The weakest protection level whose ε is at most `target`, to one part in 10,000.

    `epsilon_at` must be monotone between the two positive levels, in either direction.
    """
    from scipy.optimize import brentq

    # The strong end can be slow to account, so it is approached in steps.
    for ends in pairwise(np.linspace(math.log(weakest), math.log(strongest), 15)):
        if epsilon_at(math.exp(ends[1])) <= target <= epsilon_at(math.exp(ends[0])):
            break
    else:
        raise InputError(
            f"epsilon {target:g} is out of reach; this training gives between "
            f"{epsilon_at(strongest):.3g} and {epsilon_at(weakest):.3g}"
        )
    root = brentq(
        lambda x: math.log1p(epsilon_at(math.exp(x))) - math.log1p(target), *ends, xtol=1e-6
    )
    level, nudge = float(f"{math.exp(root):.5g}"), 1.0001 if strongest > weakest else 0.9999
    while epsilon_at(level) > target:
        level = float(f"{level * nudge:.5g}")
    return level
