"""How sure the unfairness is, and whether anything leaks at all."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from fairgain.audit.fairness import unfairness
from fairgain.audit.gain import gain
from fairgain.audit.outcomes import Outcomes
from fairgain.audit.risk import ABSENT, IN, OUT, ThresholdAttack, as_sides
from fairgain.errors import InputError

_SUBSAMPLES = 200
_PERMUTATIONS = 199
_FEWEST_GAMES = 10
"""Subsamples of fewer leave many users on one side only, and their figures then hardly vary."""
_LEAST_DEFINED = 0.9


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
    tallied = (outcomes.member, outcomes.outside, outcomes.correct)
    values = np.full((3, _SUBSAMPLES), np.nan)
    for draw in range(_SUBSAMPLES if games >= _FEWEST_GAMES else 0):
        kept = rng.permutation(games) < size
        risk = attack.risk(np.maximum(sides, ~kept * np.uint8(ABSENT)), alpha)
        gains = gain(*(each[kept] for each in tallied))
        values[1:, draw] = risk.mean(), gains.mean()
        with suppress(InputError):
            values[0, draw] = unfairness(risk, gains)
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
    played, as_large, by_chance = sides != ABSENT, 0, []
    for draw in range(draws):
        permuted = sides.take(rng.permutation(sides.shape[1]), axis=1)
        if outcomes.played is not None:
            permuted[played] = permuted[permuted != ABSENT]
            permuted[~played] = ABSENT
        risk = attack.risk(permuted, alpha)
        as_large += risk.mean() >= seen
        if draw + 1 < 2 / alpha:  # One more value is outside so many with probability α.
            with suppress(InputError):
                gains = gain(permuted.T == IN, permuted.T == OUT, outcomes.correct)
                by_chance.append(unfairness(risk, gains))
    extremes = (min(by_chance), max(by_chance)) if len(by_chance) > 1 / alpha else None
    return Chance(float((1 + as_large) / (1 + draws)), extremes)
