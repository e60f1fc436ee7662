"""How the fair classifiers divide a total (ε, δ), and why it holds.

The parts of the budget add up. Thresholds need a score. Unless it is public, 40% of ε and half of δ
buy a logistic one, by 100 steps of gradient descent with clipping and Gaussian noise.

The noise that a gap needs depends on the size m of the smallest cell that is compared. That is
private, so the learners over thresholds first release a lower bound on it:

    M = m + Laplace(1/ε_M) − ln(1/δ_M)/ε_M

M exceeds m only with probability δ_M/2. Otherwise one record moves a gap by at most Δ = 2/(M − 1),
and the error by 1/n. If M ≤ 3, Δ is the gap's whole range.

- The exponential mechanism draws a classifier with probability ∝
  exp(−ε′·(error + gap) / 2(Δ + 1/n)). The published algorithm spends ε′ on M as well, so it is
  (2ε′, δ)-DP; here ε′ is half of the budget.
- No-regret over thresholds: a tenth of ε and half of δ release M. The learner adds Laplace noise of
  scale 2(1/n + |λ|Δ)/ε₀ to every classifier's cost and takes the least, which is ε₀-DP. Its gaps go
  to the auditor with Laplace noise of scale Δ/ε₀, and λ depends on these alone. T rounds are 2T
  such releases, and so ρ-zCDP with ρ = Tε₀², which gives ε = ρ + 2√(ρ ln(1/δ)) (Bun and Steinke
  2016). For few rounds, 2Tε₀ is used where it is smaller.
- No-regret over linear classifiers: the cost-sensitive oracle is the same noisy descent, continued
  from round to round. A record's cost depends on its own label and group and on released values,
  and scales its clipped gradient by at most 1. The cells' sizes and each round's counts of
  positives are released with Gaussian noise at sensitivity 1. All these releases compose exactly
  into one Gaussian mechanism (Dong et al. 2022), which is calibrated to (ε, δ).

For a person with k rows, a record gets ε/k, and a δ that is smaller by the factor
(e^ε − 1)/(e^(ε/k) − 1). An ε so large that this δ would fall below 1e-100 is refused.
"""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from fairgain.errors import InputError
from fairgain.privacy.gaussian import epsilon_gaussian
from fairgain.privacy.guarantee import Guarantee, solve_level

COUNT_SHARE = 0.02
"""Of an estimator's ε, for the number of its rows."""


@dataclass(frozen=True)
class Budget:
    """Parts of a budget compose by adding their ε and their δ."""

    epsilon: float
    delta: float

    def split(self, epsilon_share: float, delta_share: float = 0.5) -> tuple["Budget", "Budget"]:
        part = Budget(epsilon_share * self.epsilon, delta_share * self.delta)
        return part, Budget(self.epsilon - part.epsilon, self.delta - part.delta)


def size_bound(size: int, budget: Budget, rng: np.random.Generator) -> float:
    """An ε-DP release of a count, which is above the truth with probability δ/2."""
    return size + rng.laplace(0, 1 / budget.epsilon) + math.log(budget.delta) / budget.epsilon


def rate_sensitivity(bound: float, at_most: float) -> float:
    """Of a difference of rates whose cells each have at least `bound` records (Cummings et al.
    2019). The formula fails for a small bound, where the difference's range takes over."""
    return min(2 / (bound - 1), at_most) if bound > 1 else at_most


def epsilon_of_each(releases: int, budget: Budget) -> float:
    """The ε₀ of each of so many pure releases. They are (releases·ε₀²/2)-zCDP, and ρ-zCDP gives
    ε = ρ + 2√(ρ ln(1/δ)) (Bun and Steinke 2016, Propositions 1.3 and 1.4)."""
    log = -math.log(budget.delta)
    root_of_rho = math.sqrt(log + budget.epsilon) - math.sqrt(log)
    return max(root_of_rho * math.sqrt(2 / releases), budget.epsilon / releases)


@cache
def sigma_of_all(budget: Budget) -> float:
    """The multiplier of one Gaussian release that spends the budget. Releases with multipliers
    σ/√share, whose shares sum to 1, are together that one release (Dong et al. 2022)."""
    return solve_level(
        lambda sigma: epsilon_gaussian(sigma, budget.delta),
        budget.epsilon,
        strongest=1e7,
        weakest=1e-3,
    )


def budget_per_record(whole: Budget, rows: int) -> Budget:
    """Return the budget for one record that keeps so many `rows` together within `whole`."""
    if rows == 1:
        return whole
    epsilon = whole.epsilon / rows
    # The last factor keeps rounding from taking the product above the whole δ.
    return Budget(epsilon, whole.delta / _delta_growth(epsilon, rows) * (1 - 1e-9))


def _delta_growth(epsilon: float, rows: int) -> float:
    """Return (e^kε − 1)/(e^ε − 1) for k rows. Its cap leaves any δ that may be set above 1."""
    return float(np.exp(np.minimum(epsilon * np.arange(rows), 600)).sum())


def guarantee_fair(budget: Budget, method: str, delta: float, rows: int = 1) -> Guarantee:
    """For k rows, (ε, δ) becomes (kε, δ·(e^kε − 1)/(e^ε − 1)). The result must not exceed the
    `delta` at which it is compared with other figures."""
    claim = Guarantee(budget.epsilon, budget.delta, method)
    if rows > 1:
        growth = _delta_growth(budget.epsilon, rows)
        claim = replace(claim, epsilon=rows * claim.epsilon, delta=growth * claim.delta, rows=rows)
    if claim.delta > delta:
        raise InputError(
            f"this fair classifier spends δ = {claim.delta:.3g}, above --delta {delta:g}; "
            "lower its own with --set delta=..."
        )
    return claim
