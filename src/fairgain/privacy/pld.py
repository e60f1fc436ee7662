"""The privacy-loss distribution of many sampled Gaussian steps, by dp-accounting.

Every approximation here is pessimistic, so a coarser grid only loosens the bound.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from dp_accounting.pld.pld_pmf import create_pmf_pessimistic_connect_dots_fixed_gap
from dp_accounting.pld.privacy_loss_distribution import (
    PrivacyLossDistribution,
    from_gaussian_mechanism,
)
from scipy.optimize import brentq
from scipy.special import log_ndtr, logsumexp, softmax
from scipy.stats import binom

from fairgain.arrays import Floats

_FINENESS = 200
"""The grid's spacing is ε/√steps over this. The errors of the steps add like variances."""
_MOST_POINTS, _MOST_VALUES = 100_000, 400_000
"""On one step's grid; and there times the number of rows that a batch may hold of a person."""
_WIDEST_SPACING = 256
"""dp-accounting takes e to the power of the spacing."""
_DEVIATIONS = 9.5
"""Beyond so many lies a mass of 1e-21, which is counted as a total loss of privacy."""
_NEGLIGIBLE = 1e-21


@lru_cache(maxsize=16)
def account(
    sigma: float, rate: float, steps: int, delta: float, rows: int, known: float
) -> tuple[float, PrivacyLossDistribution | None]:
    """The least ε found, and the distribution behind it. `known` is a bound to start from, which
    is returned if no grid can hold the losses."""
    step, epsilon, found, last = _Step(sigma, rate, rows), known, None, math.inf
    while (spacing := step.spacing(epsilon / math.sqrt(steps) / _FINENESS)) < last:
        if spacing > _WIDEST_SPACING:
            break
        found, last = step.distribution(spacing).self_compose(steps), spacing
        epsilon = _epsilon(found, delta, epsilon)
        if step.spacing(2 * epsilon / math.sqrt(steps) / _FINENESS) >= spacing:
            break
    return epsilon, found


def _epsilon(losses: PrivacyLossDistribution, delta: float, known: float) -> float:
    """dp-accounting's own search overflows for an ε near 700."""

    def excess(epsilon: float) -> float:
        return math.log(max(losses.get_delta_for_epsilon(epsilon), 1e-300) / delta)

    if excess(known) > 0 or excess(0) <= 0:
        return known if excess(0) > 0 else 0.0
    return min(brentq(excess, 0, known, xtol=1e-10, rtol=1e-10) * (1 + 1e-9) + 1e-9, known)


@dataclass(frozen=True)
class _Step:
    """A person with k rows moves a batch's sum by a binomial number of clips (Ganesh 2024,
    arXiv 2401.10294). That is dp-accounting's mixture of Gaussians, whose own search for the
    cutoffs takes seconds; here it is done for the whole grid at once."""

    sigma: float
    rate: float
    rows: int

    def spacing(self, wanted: float) -> float:
        """A power of two, so that ε is a smooth function of σ nearly everywhere."""
        low, high = self._range
        points = min(_MOST_POINTS, _MOST_VALUES / len(self._mixture[0]))
        finest = max((high - low) / points, 1e-9)
        return 2.0 ** math.ceil(math.log2(max(min(wanted, _WIDEST_SPACING), finest)))

    def distribution(self, spacing: float) -> PrivacyLossDistribution:
        if self.rows == 1:
            return from_gaussian_mechanism(
                self.sigma, sampling_prob=self.rate, value_discretization_interval=spacing
            )
        low, high = math.floor(self._range[0] / spacing), math.ceil(self._range[1] / spacing)
        losses = np.arange(low, high + 1, dtype=np.float64) * spacing
        (shifts, weights), cutoffs = self._mixture, self._cutoffs(losses)
        apart = cutoffs[:, None] - shifts
        removed = np.exp(log_ndtr(-apart)) @ weights - np.exp(losses + log_ndtr(-cutoffs))
        # Adding the person swaps the two distributions, and so turns each loss into its negative.
        below = logsumexp(log_ndtr(apart), b=weights, axis=1)
        added = np.exp(log_ndtr(cutoffs)) - np.exp(below - losses)
        connect = create_pmf_pessimistic_connect_dots_fixed_gap
        return PrivacyLossDistribution(
            connect(spacing, low, high, _falling(removed + _NEGLIGIBLE)),
            connect(spacing, -high, -low, _falling(added[::-1] + _NEGLIGIBLE)),
        )

    @cached_property
    def _mixture(self) -> tuple[Floats, Floats]:
        """Shifts in deviations of the noise, and their chances. Counts so high as to have a
        negligible chance are left out, and that chance is added to δ."""
        counts = np.arange(self.rows + 1)
        weights = binom.pmf(counts, self.rows, self.rate)
        kept = (binom.sf(counts - 1, self.rows, self.rate) > _NEGLIGIBLE) & (weights > 1e-200)
        return counts[kept] / self.sigma, weights[kept]

    @cached_property
    def _range(self) -> tuple[float, float]:
        ends = np.array([-_DEVIATIONS, self._mixture[0][-1] + _DEVIATIONS])
        low, high = logsumexp(self._terms(ends), axis=1)
        return float(low), float(high)

    def _terms(self, outputs: Floats) -> Floats:
        """The privacy loss at an output is the log-sum-exp of its terms: rising, and convex."""
        shifts, weights = self._mixture
        return np.log(weights) + shifts * (outputs[:, None] - shifts / 2)

    def _cutoffs(self, losses: Floats) -> Floats:
        """The outputs with those losses, or −∞. Newton's method descends to them from above."""
        shifts, weights = self._mixture
        moving, floor = shifts > 0, weights[0] * (shifts[0] == 0)
        with np.errstate(divide="ignore"):
            reached = losses > np.log(floor)
            wanted = losses[reached] + np.log(-np.expm1(np.log(floor) - losses[reached]))
        offsets = self._terms(np.zeros(1))[:, moving]
        outputs = ((wanted[:, None] - offsets) / shifts[moving]).min(axis=1)
        change = np.array([math.inf])
        while change.max() > 1e-9:
            terms = self._terms(outputs)[:, moving]
            slopes = softmax(terms, axis=1) @ shifts[moving]
            outputs = outputs - (change := (logsumexp(terms, axis=1) - wanted) / slopes)
        cutoffs = np.full(len(losses), -np.inf)
        cutoffs[reached] = outputs
        return cutoffs


def _falling(deltas: Floats) -> Floats:
    """Rounding errors are settled upwards."""
    return np.maximum.accumulate(deltas[::-1])[::-1].clip(0, 1)
