"""Attacks that learn from some games how to read the scores of the others.

Games fall into two folds, and each fold is scored by an attack fitted on the other. Bounds that
must hold are counted on the second fold alone: given the first, its games are independent.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fairgain.arrays import Floats
from fairgain.audit.gaussian import finite, moments
from fairgain.audit.outcomes import Outcomes

Games = NDArray[np.bool_]

_LEAST_VARIANCE = 1e-3
"""As a share of both sides' together. A side whose scores all tie has none of its own."""
_LEAST_CONFIDENCE = 1e-300


@dataclass(frozen=True)
class Reference:
    """What the attacker sees of records that trained no model."""

    score: Floats
    """Log-odds of shape (models, records)."""
    model: NDArray[np.int64]
    """The model that decided each game, of shape (games, users)."""


def likelihood_ratio(outcomes: Outcomes) -> Outcomes:
    """LiRA (Carlini et al. 2022): a Gaussian for each user's log-odds in, and one for out."""

    def scores(fit: Games) -> Floats:
        sides = [side[fit] for side in (outcomes.member, outcomes.outside)]
        seen, score = (finite(outcomes.score[games], outcomes.score[fit]) for games in (fit, ~fit))
        floor = _LEAST_VARIANCE * moments(seen, sides[0] | sides[1])[1] + 1e-30
        inside, outside = (
            -((score - mean) ** 2 / (variance + floor) + np.log(variance + floor)) / 2
            for mean, variance in (moments(seen, side) for side in sides)
        )
        return np.where(sides[0].any(axis=0) & sides[1].any(axis=0), inside - outside, 0.0)

    return _cross_fitted(outcomes, scores)


def relative_ratio(outcomes: Outcomes, reference: Reference) -> Outcomes:
    """RMIA (Zarifzadeh et al. 2024, online, γ = 1): the share of reference records whose
    confidence this model raised less, against their mean over models, than it did the user's."""
    confidence, others = (
        np.maximum(expit(score), _LEAST_CONFIDENCE) for score in (outcomes.score, reference.score)
    )

    def scores(fit: Games) -> Floats:
        if not fit.any():
            return np.zeros(confidence.shape)
        sides = (outcomes.member, outcomes.outside)
        usual = sum(moments(confidence[fit], side[fit])[0] for side in sides) / 2
        ratio, model = (confidence[~fit] / usual).ravel(), reference.model[~fit].ravel()
        rivals = np.sort(others / others[np.unique(reference.model[fit])].mean(axis=0), axis=1)
        beaten, order = np.empty(len(ratio)), np.argsort(model, kind="stable")
        numbers, starts = np.unique(model[order], return_index=True)
        for number, cells in zip(numbers, np.split(order, starts[1:]), strict=False):
            beaten[cells] = np.searchsorted(rivals[number], ratio[cells], side="right")
        return beaten.reshape(-1, confidence.shape[1]) / others.shape[1]

    return _cross_fitted(outcomes, scores)


def second_fold(games: int) -> Games:
    """Return the games that certify. They go in twos, as the one-sample game alternates sides."""
    return np.arange(games) // 2 % 2 == 1


def _cross_fitted(outcomes: Outcomes, scores: Callable[[Games], Floats]) -> Outcomes:
    """`scores` is given the games to fit on, and scores the rest."""
    second = second_fold(len(outcomes.score))
    score = np.empty(outcomes.score.shape)
    for fit in (second, ~second):
        score[~fit] = scores(fit)
    return replace(outcomes, score=score, certifiable=second)


@dataclass(frozen=True)
class Attack:
    scores: Callable[..., Outcomes]
    """From the log-odds that the attacker sees, and a Reference if it needs one."""
    fitted: bool = True
    """Whether it learns from games, so that only half of them can certify."""
    needs_reference: bool = False


ATTACKS = {
    "loss": Attack(lambda seen: seen, fitted=False),
    "lira": Attack(likelihood_ratio),
    "rmia": Attack(relative_ratio, needs_reference=True),
}
