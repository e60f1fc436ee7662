"""A claimed upper bound on ε, which never travels without its scope."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np

from fairgain.errors import InputError

NoiseKind = Literal["laplace", "gaussian"]
Accountant = Literal["pld", "rdp"]
NO_GUARANTEE = "No ε is claimed: fairgain knows of no guarantee for this training."
GIVEN_WEIGHTS = "It holds given the weights: choosing them from the data is not covered."
_FROM_DATA = ("feature scaling", "category lists")
_ALWAYS = ("any pretrained weights", "the choice of settings")
_FALSE_POSITIVES = 0.01


def unit_of(rows: int) -> str:
    return "record" if rows == 1 else f"person (up to {rows:,} rows)"


@dataclass(frozen=True)
class Guarantee:
    """(ε, δ)-DP of one trained model, under adding or removing up to `rows` records."""

    epsilon: float
    delta: float
    method: str
    rows: int = 1
    profile: Callable[[float], float] | None = field(default=None, compare=False, repr=False)
    """The δ that holds at each ε from 0, if more is known than this one pair."""

    def delta_at(self, epsilon: float) -> float:
        if epsilon < 0:  # Adding and removing are both covered, so the profile is symmetric.
            return 1 - math.exp(epsilon) * (1 - self.delta_at(-epsilon))
        # What (ε, δ) alone implies (Kairouz et al. 2015).
        rest = -math.expm1(min(epsilon - self.epsilon, 0)) / (1 + math.exp(-self.epsilon))
        implied = self.delta + (1 - self.delta) * rest
        return min(implied, float(self.profile(epsilon))) if self.profile else implied

    @property
    def advantage(self) -> float:
        """No membership attack's true-positive rate exceeds its false-positive rate by more."""
        return self.delta_at(0)

    @property
    def true_positive_rate(self) -> float:
        """The most that an attack reaches at 1% false positives. Each ε gives a bound."""
        from scipy.optimize import minimize_scalar

        def bound(epsilon: float) -> float:
            return self.delta_at(epsilon) + math.exp(epsilon) * _FALSE_POSITIVES

        best = minimize_scalar(bound, bounds=(0, -math.log(_FALSE_POSITIVES)), method="bounded")
        return min(float(best.fun), bound(0), 1.0)

    def plus(self, epsilon: float, delta: float, purpose: str) -> "Guarantee":
        """With one more release, on which the training may depend (basic composition)."""
        return replace(
            self,
            epsilon=self.epsilon + epsilon,
            delta=self.delta + delta,
            method=f"{self.method}, plus ε = {epsilon:.3g} {purpose}",
            profile=partial(_shifted, self, epsilon, delta),
        )

    def for_group(self, size: int) -> "Guarantee":
        """Return what it implies for so many of its units together, by group privacy."""
        with np.errstate(over="ignore"):
            growth = float(np.exp(self.epsilon * np.arange(size)).sum())
        delta = min(self.delta * growth, 1.0) if self.delta else 0.0
        return Guarantee(size * self.epsilon, delta, self.method, size * self.rows)

    def scope(self, train_size: int) -> str:
        """For an audit."""
        return (
            f"One model trained on {train_size:,} rows, {self._terms}. "
            f"Not covered: {', '.join(_FROM_DATA + _ALWAYS)} and this audit's own outputs."
        )

    def scope_of_release(self, outside: Sequence[str]) -> str:
        """To publish with a model. `outside` is what was read from the data without noise."""
        *most, last = *outside, *_ALWAYS
        return f"This model, {self._terms}. Not covered: {', '.join(most)} and {last}."

    @property
    def _terms(self) -> str:
        return f"per {unit_of(self.rows)} added or removed, at δ = {self.delta:g} ({self.method})"


def _shifted(claim: Guarantee, by: float, delta: float, epsilon: float) -> float:
    return claim.delta_at(epsilon - by) + delta


@dataclass(frozen=True)
class Claimed:
    """The figures by which every result states a claim. They are None if there is none."""

    epsilon_upper: float | None = None
    advantage_upper: float | None = None
    tpr_at_1pct_upper: float | None = None

    @classmethod
    def of(cls, claim: Guarantee | None) -> "Claimed":
        return cls(claim.epsilon, claim.advantage, claim.true_positive_rate) if claim else cls()


def solve_level(
    epsilon_at: Callable[[float], float],
    target: float,
    *,
    strongest: float,
    weakest: float,
    what: str = "epsilon",
) -> float:
    """The weakest protection level whose ε is at most `target`, to one part in 10,000.

    `epsilon_at` must be monotone between the two positive levels, in either direction.
    """
    from scipy.optimize import brentq

    # The ends can be slow to account, so they are approached in steps from the level 1.
    logs = np.linspace(math.log(weakest), math.log(strongest), 15)
    here = int(np.abs(logs).argmin())
    too_weak = epsilon_at(math.exp(logs[here])) > target
    step = 1 if too_weak else -1
    while 0 <= here + step < len(logs):
        if (epsilon_at(math.exp(logs[here + step])) > target) != too_weak:
            break
        here += step
    else:
        raise InputError(
            f"{what} {target:g} is out of reach; this training gives "
            f"{'at least' if too_weak else 'at most'} {epsilon_at(math.exp(logs[here])):.3g}"
        )
    ends = logs[sorted((here, here + step))]
    root = brentq(
        lambda x: math.log1p(epsilon_at(math.exp(x))) - math.log1p(target), *ends, xtol=1e-6
    )
    level, nudge = float(f"{math.exp(root):.5g}"), 1.0001 if strongest > weakest else 0.9999
    while epsilon_at(level) > target:
        level = float(f"{level * nudge:.5g}")
    return level
