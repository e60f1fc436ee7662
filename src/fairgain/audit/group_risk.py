"""Certifying a group of users from a few games. Each pair of a game and a user is a canary.

A coin affects one model alone, so all games together are one run with the training's own ε. The
attacker never sees a coin. Whatever else it assumes can only weaken the bound, and not falsify it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, ndtr

from fairgain.arrays import Floats
from fairgain.audit.census.contrasts import without_certainty
from fairgain.audit.defenses import Defense
from fairgain.audit.one_run_fdp import Guesses, epsilon_of_guesses

_ONE_GUESS_IN = (2, 5, 20)
"""The attacker guesses on all canaries, and also on only the surest one in so many."""
_FEWEST_GUESSES = 12
"""Fewer would hardly certify anything, but would take a share of α."""
_TAIL = 3.0
"""A score counts as at most so many deviations beyond a user's means in and out."""
_LEAST_SEPARATION, _LEAST_CHANCE = 0.01, 1e-3
_GAME_DOUBT, _CLASS_DOUBT, _USER_DOUBT = 1.0, 0.5, 0.7
"""How far the scores of a game, of a class in it, and of a user may lie from what was expected,
in deviations."""


@dataclass(frozen=True)
class Expected:
    """What other models showed of each user's score. The arrays have the shape (users,)."""

    separation: Floats
    outside: Floats
    """The mean score without the user, in deviations."""
    spread: Floats
    """The deviation, in the score's units."""
    label: NDArray[np.int64]
    """A model tilts the scores of one class together."""


@dataclass(frozen=True)
class GroupRisk:
    """The training's ε is at least `risk`, so someone in the group runs that risk."""

    risk: float
    guesses: Guesses
    """Those that show it."""


def certify_group(
    member: NDArray[np.bool_], evidence: Floats, delta: float, alpha: float
) -> GroupRisk:
    """Return a bound that exceeds the true ε with a chance of α at most.

    The arrays have the shape (games, users), and `member` holds fair coins. Positive `evidence`
    points to membership, and its size says how surely. It must not be computed from the coins.
    """
    surest_first = np.argsort(-np.abs(evidence), axis=None, kind="stable")
    right = np.cumsum(((evidence > 0) == member).ravel()[surest_first])
    tried = [Guesses(member.size, made, int(right[made - 1])) for made in _tried(member.size)]
    found = [GroupRisk(epsilon_of_guesses(each, delta, alpha / len(tried)), each) for each in tried]
    return max(found, key=lambda each: each.risk)


def group_ceiling(canaries: int, delta: float, alpha: float) -> float:
    """Return what `certify_group` gives when every guess is right."""
    perfect = Guesses(canaries, canaries, canaries)
    return epsilon_of_guesses(perfect, delta, alpha / len(_tried(canaries)))


def _tried(canaries: int) -> list[int]:
    fewer = (canaries // each for each in _ONE_GUESS_IN)
    return [canaries, *(each for each in fewer if each >= _FEWEST_GUESSES)]


def evidence_of_membership(
    score: Floats, expected: Expected, defense: Defense, classes: int
) -> Floats:
    """Return the log-likelihood ratio of in to out for each score, in the shape (games, users).

    `score` is what the attacker sees under the defense, and `expected` describes the score before
    any rounding or hiding.
    """
    separation = np.maximum(expected.separation, _LEAST_SEPARATION)
    means = expected.outside + separation, expected.outside
    if defense.answers:
        right = [defense.chance_right(ndtr(mean), classes) for mean in means]
        return _log_ratio(*(np.where(score > 0, each, 1 - each) for each in right))
    if defense.kind == "round":
        low, high = (each / expected.spread for each in _before_rounding(score, defense))
        if_rounded = _log_ratio(*(ndtr(high - mean) - ndtr(low - mean) for mean in means))
        # Where the steps are fine, the chance of any one of them is too small to compare.
        is_coarse = high > low + 1
    else:
        if_rounded, is_coarse = np.zeros(score.shape), np.zeros(score.shape, np.bool_)
    usable = ~is_coarse & np.isfinite(score)
    midway, reach = expected.outside + separation / 2, separation / 2 + _TAIL
    above = without_certainty(score.astype(np.float32)) / expected.spread - midway
    precision = usable / (1 + separation**2 / 4)  # A user's unknown coin adds to the variance.
    above = _without_offsets(above.clip(-reach, reach), precision, expected.label)
    return np.where(usable, separation * above, if_rounded)


def _log_ratio(inside: Floats, outside: Floats) -> Floats:
    return np.log((inside + _LEAST_CHANCE) / (outside + _LEAST_CHANCE))


def _before_rounding(score: Floats, defense: Defense) -> tuple[Floats, Floats]:
    """Return the least and the largest log-odds that are rounded to that score."""
    confidence, half_step = expit(score), 0.5 * 10.0**-defense.amount
    return logit((confidence - half_step).clip(0, 1)), logit((confidence + half_step).clip(0, 1))


def _without_offsets(above: Floats, precision: Floats, label: NDArray[np.int64]) -> Floats:
    """Remove what the scores of a game share, then those of a class, then those of a user.

    The expectations come from models on fewer rows, and one model tilts many rows at once. Each
    offset is a posterior mean, so that a few scores do not cancel their own signal.
    """

    def offset(users: NDArray[np.bool_], doubt: float) -> Floats:
        weights = precision[:, users]
        total = (weights * above[:, users]).sum(axis=1, keepdims=True)
        return total / (weights.sum(axis=1, keepdims=True) + doubt**-2)

    above = above - offset(np.ones(len(label), np.bool_), _GAME_DOUBT)
    for each in np.unique(label):
        above[:, label == each] -= offset(label == each, _CLASS_DOUBT)
    weighted = precision * above
    in_other_games = weighted.sum(axis=0) - weighted
    return above - in_other_games / (precision.sum(axis=0) - precision + _USER_DOUBT**-2)
