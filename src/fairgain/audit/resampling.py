"""How sure the unfairness is, and whether anything leaks at all."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from fairgain.audit.fairness import unfairness_or_nan
from fairgain.audit.gain import gain
from fairgain.audit.outcomes import Outcomes
from fairgain.audit.risk import ABSENT, IN, OUT, ThresholdAttack, as_sides

_SUBSAMPLES = 200
_PERMUTATIONS = 199
_FEWEST_GAMES = 10
"""Subsamples of fewer leave many users on one side only, and their figures then hardly vary."""
_LEAST_DEFINED = 0.9
_BATCH_VALUES = 2**19
"""Draws are scanned together up to this size, as NumPy's calls would outweigh a small one."""


@dataclass(frozen=True)
class Deviations:
    """Values that spread as each figure does over repeated audits; NaN where δ̂ is undefined."""

    unfairness: NDArray[np.float64]
    mean_risk: NDArray[np.float64]
    mean_gain: NDArray[np.float64]


@dataclass(frozen=True)
class Chance:
    """What the same scores give when membership is shuffled."""

    p_value: float
    """Of the mean risk."""
    unfairness: tuple[float, float] | None
    """Without a leak, δ̂ lies in this range with probability about 1 − α, if it is defined."""


def jackknife(
    outcomes: Outcomes, attack: ThresholdAttack, alpha: float, rng: np.random.Generator
) -> Deviations:
    """The delete-d jackknife (Shao and Wu 1989): figures on three quarters of the games, scaled.

    A bootstrap would repeat games, and repeated games look like evidence to the threshold search.
    Halves give intervals that are too short, because half the games show smaller risks.
    """
    games = len(outcomes.member)
    size = 3 * games // 4
    sides = as_sides(outcomes.member, outcomes.played)
    correct = np.ascontiguousarray(outcomes.correct.T)
    values = np.full((3, _SUBSAMPLES), np.nan)
    for batch in _batches(_SUBSAMPLES if games >= _FEWEST_GAMES else 0, sides):
        left_out = np.stack([rng.permutation(games) >= size for _ in batch])
        subsamples = np.maximum(sides, left_out[:, None] * np.uint8(ABSENT))
        risk, gains = attack.risk(subsamples, alpha), _gains(subsamples, correct)
        values[:, batch] = unfairness_or_nan(risk, gains), risk.mean(axis=1), gains.mean(axis=1)
    return Deviations(*values * math.sqrt(size / (games - size)))


def interval_around(
    estimate: float, deviations: NDArray[np.float64], alpha: float
) -> tuple[float, float] | None:
    """An interval for the mean over repeated audits; None if too many values are undefined.

    Only the spread of `deviations` is used, as δ̂ drifts with the number of games.
    """
    defined = deviations[np.isfinite(deviations)]
    if len(defined) < _LEAST_DEFINED * len(deviations):
        return None
    reach = float(stdtrit(len(defined) - 1, 1 - alpha / 2) * defined.std(ddof=1))
    return estimate - reach, estimate + reach


def shuffle(
    outcomes: Outcomes, attack: ThresholdAttack, alpha: float, rng: np.random.Generator
) -> Chance:
    """Whole games are permuted, which keeps the dependence between users who share a model. Where
    pairs are absent, each user's memberships move among the games that they took part in."""
    sides = as_sides(outcomes.member, outcomes.played)
    seen = attack.risk(sides, alpha).mean()
    draws = max(_PERMUTATIONS, math.ceil(2 / alpha))
    compared = math.ceil(2 / alpha) - 1  # One more value is outside so many with probability α.
    played, correct = sides != ABSENT, np.ascontiguousarray(outcomes.correct.T)

    def permuted() -> NDArray[np.uint8]:
        moved = sides.take(rng.permutation(sides.shape[1]), axis=1)
        if outcomes.played is not None:
            moved[played] = moved[moved != ABSENT]
            moved[~played] = ABSENT
        return moved

    as_large, by_chance = 0, np.empty(0)
    for batch in _batches(draws, sides):
        shuffled = np.stack([permuted() for _ in batch])
        risk = attack.risk(shuffled, alpha)
        as_large += int((risk.mean(axis=1) >= seen).sum())
        if (wanted := compared - batch.start) > 0:
            found = unfairness_or_nan(risk[:wanted], _gains(shuffled[:wanted], correct))
            by_chance = np.append(by_chance, found[np.isfinite(found)])
    extremes = None
    if len(by_chance) > 1 / alpha:
        extremes = float(by_chance.min()), float(by_chance.max())
    return Chance((1 + as_large) / (1 + draws), extremes)


def _batches(draws: int, sides: NDArray[np.uint8]) -> Iterator[range]:
    """Yield the numbers of the draws that are scanned together."""
    size = max(_BATCH_VALUES // max(sides.size, 1), 1)
    for start in range(0, draws, size):
        yield range(start, min(start + size, draws))


def _gains(sides: NDArray[np.uint8], correct: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return the gains under `sides` (draws, users, games). `correct` is (users, games)."""
    by_user = gain((sides == IN).T, (sides == OUT).T, correct[None].T)
    return np.ascontiguousarray(by_user.T)
