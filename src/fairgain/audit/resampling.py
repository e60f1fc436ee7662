"""How sure the unfairness is, and whether anything leaks at all."""

import math
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from fairgain.audit.fairness import unfairness
from fairgain.audit.gain import gain
from fairgain.audit.outcomes import Outcomes
from fairgain.audit.risk import ABSENT, ThresholdAttack, as_sides
from fairgain.errors import InputError

_SUBSAMPLES = 200
_PERMUTATIONS = 199
_LEAST_DEFINED = 0.9


def unfairness_deviations(
    outcomes: Outcomes, attack: ThresholdAttack, alpha: float, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Values that spread as δ̂ does over repeated audits; NaN where δ̂ is undefined.

    This is the delete-d jackknife (Shao and Wu 1989): δ̂ on three quarters of the games, scaled.
    A bootstrap would repeat games, and repeated games look like evidence to the threshold search.
    Halves give intervals that are too short, because half the games show smaller risks.
    """
    games = len(outcomes.member)
    size = 3 * games // 4
    sides = as_sides(outcomes.member, outcomes.played)
    tallied = (outcomes.member, outcomes.outside, outcomes.correct)
    values = np.full(_SUBSAMPLES, np.nan)
    for draw in range(_SUBSAMPLES):
        kept = rng.permutation(games) < size
        risk = attack.risk(np.maximum(sides, ~kept * np.uint8(ABSENT)), alpha)
        with suppress(InputError):
            values[draw] = unfairness(risk, gain(*(each[kept] for each in tallied)))
    return values * math.sqrt(size / (games - size))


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


def leak_p_value(
    outcomes: Outcomes, attack: ThresholdAttack, alpha: float, rng: np.random.Generator
) -> float:
    """The chance of so large a mean risk if the scores had nothing to do with membership.

    Whole games are permuted, which keeps the dependence between users who share a model. Where
    pairs are absent, each user's memberships move among the games that they took part in.
    """
    sides = as_sides(outcomes.member, outcomes.played)
    seen = attack.risk(sides, alpha).mean()
    draws = max(_PERMUTATIONS, math.ceil(2 / alpha))
    played, as_large = sides != ABSENT, 0
    for _ in range(draws):
        permuted = sides.take(rng.permutation(sides.shape[1]), axis=1)
        if outcomes.played is not None:
            permuted[played] = permuted[permuted != ABSENT]
            permuted[~played] = ABSENT
        as_large += attack.risk(permuted, alpha).mean() >= seen
    return float((1 + as_large) / (1 + draws))
