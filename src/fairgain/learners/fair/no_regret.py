"""A variant of Private-FairNR (Cummings et al. 2019): a learner plays against an auditor.

The learner minimises error + λ·gap, and the auditor moves λ so as to punish the gaps so far. The
result is the uniform mixture of the learner's plays.
"""

import numpy as np
from pydantic import Field

from fairgain.arrays import Floats
from fairgain.config import Config
from fairgain.learners.fair.descent import Descent, margins
from fairgain.learners.fair.sample import Sample, signed_gaps
from fairgain.learners.fair.thresholds import Performance
from fairgain.privacy.fair import (
    Budget,
    epsilon_of_each,
    rate_sensitivity,
    sigma_of_all,
    size_bound,
)

_BOUND_SHARE = 0.1
_ASCENT = 1.0
"""A gap of g changes the costs of the smaller group's records by g times this."""
_FIRST_STEPS, _LATER_STEPS = 60, 4
_SIZES_SHARE, _AUDITS_SHARE, _STEPS_SHARE = 0.02, 0.18, 0.8


class Game(Config):
    alpha: float = Field(0.02, ge=0, le=1)
    """The gap that the auditor lets pass."""
    penalty: float = Field(0.2, gt=0, le=100)
    """The auditor's largest |λ|."""
    rounds: int = Field(50, ge=1, le=10_000)


class Auditor:
    """It plays the best answer to the mean of the released gaps."""

    def __init__(self, game: Game, labels: int) -> None:
        self._game, self._rounds = game, 0
        self._gaps, self._plays = np.zeros((2, labels))

    @property
    def mean_play(self) -> Floats:
        return self._plays / max(self._rounds, 1)

    def see(self, gaps: Floats) -> None:
        self._rounds += 1
        self._gaps += gaps
        worst = np.abs(self._gaps).argmax()
        if abs(self._gaps[worst]) > self._game.alpha * self._rounds:
            self._plays[worst] += self._game.penalty * np.sign(self._gaps[worst])


def play_finite(
    known: Performance, game: Game, budget: Budget, rng: np.random.Generator
) -> tuple[list[int], float]:
    """The classifiers played, and the bound on the smallest cell. A round is two pure releases:
    a noisy minimum, and its gaps."""
    for_bound, for_rounds = budget.split(_BOUND_SHARE)
    bound = size_bound(known.smallest_cell, for_bound, rng)
    labels, each = known.gaps.shape[1], epsilon_of_each(2 * game.rounds, for_rounds)
    sensitivity = rate_sensitivity(bound, at_most=2)
    auditor, plays = Auditor(game, labels), []
    for _ in range(game.rounds):
        weights = auditor.mean_play
        scale = 2 * (1 / known.divisor + np.abs(weights).max() * sensitivity) / each
        plays.append(int(rng.laplace(known.errors + known.gaps @ weights, scale).argmin()))
        auditor.see(rng.laplace(known.gaps[plays[-1]], sensitivity / each))
    return plays, bound


def play_linear(
    sample: Sample,
    compared: list[int],
    game: Game,
    clip: float,
    budget: Budget,
    rng: np.random.Generator,
) -> tuple[Floats, float]:
    """The weights played, of shape (features + 2, rounds), and a bound on the smallest cell.
    Every release is Gaussian. A record is in one cell, so the counts have sensitivity 1.

    This auditor climbs the gradient in small steps: the oracle takes some rounds to follow λ, and
    against best answers the two would swing ever more widely.
    """
    sigma = sigma_of_all(budget)
    steps = [_FIRST_STEPS, *[_LATER_STEPS] * (game.rounds - 1)]
    sizes_sigma = sigma / _SIZES_SHARE**0.5
    sizes = np.maximum(rng.normal(sample.sizes, sizes_sigma), 1)
    oracle = Descent(sample, clip, sigma * (sum(steps) / _STEPS_SHARE) ** 0.5, rng)
    audit_sigma = sigma * (game.rounds / _AUDITS_SHARE) ** 0.5
    rates = _ASCENT * sizes[compared].min(axis=1) / sample.divisor
    weights, plays = np.zeros(len(compared)), []
    for count in steps:
        # What predicting 1 costs more than predicting 0, by label and group.
        costs = np.array([[1.0, 1.0], [-1.0, -1.0]]) / sample.divisor
        costs[compared] += weights[:, None] * [1, -1] / sizes[compared]
        targets, shares = (costs < 0).astype(np.int64), np.abs(costs) / np.abs(costs).max()
        plays.append(oracle.run(count, targets.flat[sample.cells], shares.flat[sample.cells]))
        positive = margins(plays[-1], sample.features, sample.groups) > 0
        released = rng.normal(sample.tally(positive.astype(float)), audit_sigma)
        weights += rates * signed_gaps(released, sizes)[compared].clip(-1, 1)
        weights = np.sign(weights) * (np.abs(weights) - rates * game.alpha).clip(0, game.penalty)
    return np.stack(plays, axis=1), float(sizes[compared].min() - 3 * sizes_sigma)
