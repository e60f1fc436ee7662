"""Attacks on one trained model, whose members are known, with other models as references.

`target` has its score for each record. `score` and `member` have the shape (references, records).
No attack here reads who the target's members are.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.special import expit

from fairgain.arrays import Floats
from fairgain.audit.census.contrasts import without_certainty
from fairgain.audit.outcomes import Outcomes
from fairgain.audit.roc import Roc
from fairgain.summaries import if_known

Bits = NDArray[np.bool_]
_PRIOR_MODELS = 4
"""A record's own variance is blended with so many models' worth of everyone's."""
_RESAMPLES = 200
_RATES = (0.01, 0.001)


def attack_scores(target: Floats, score: NDArray[np.float32], member: Bits) -> dict[str, Floats]:
    """Online LiRA (Carlini et al. 2022), and RMIA (Zarifzadeh et al. 2024) with γ = 1."""
    both = without_certainty(np.vstack([score, target], dtype=np.float32))
    score, target, likelihoods, usual = both[:-1], both[-1].astype(np.float64), [], []
    for side in (member, ~member):
        count, mean = side.sum(axis=0), score.mean(axis=0, where=side, dtype=np.float64)
        if count.min() < 2:  # One block has one model without a record, which shows no variance.
            own, count = score.var(axis=0, where=~side, dtype=np.float64), (~side).sum(axis=0)
        else:
            own = score.var(axis=0, where=side, dtype=np.float64)
        variance = (count * own + _PRIOR_MODELS * own.mean()) / (count + _PRIOR_MODELS - 1) + 1e-12
        likelihoods.append(-((target - mean) ** 2 / variance + np.log(variance)) / 2)
        usual.append(expit(score).mean(axis=0, where=side, dtype=np.float64))
    ratio = expit(target) / (np.mean(usual, axis=0) + 1e-300)
    return {
        "lira": likelihoods[0] - likelihoods[1],
        "rmia": scipy.stats.rankdata(ratio) / len(ratio),
    }


@dataclass(frozen=True)
class AttackFigures:
    """The intervals come from a bootstrap over people. A true-positive rate is None where the
    non-members are too few for it."""

    auc: float
    auc_interval: list[float]
    tpr_at_1pct: float | None
    tpr_at_1pct_interval: list[float] | None
    tpr_at_01pct: float | None
    tpr_at_01pct_interval: list[float] | None
    roc: dict[str, list[float]] | None = if_known()


def describe_attack(
    score: Floats, member: Bits, person: NDArray[np.int64], alpha: float
) -> AttackFigures:
    levels, rng = np.unique(-score, return_inverse=True)[1], np.random.default_rng(0)
    weights = (rng.poisson(size=person.max() + 1)[person] for _ in range(_RESAMPLES))
    resampled = np.array([_figures(levels, member, each) for each in weights])
    intervals = np.nanquantile(resampled, [alpha / 2, 1 - alpha / 2], axis=0).T.tolist()
    values, found = _figures(levels, member, np.ones(len(score))), list[Any]()
    for rate, value, interval in zip((1, *_RATES), values, intervals, strict=True):
        found += [value, interval] if rate * (~member).sum() >= 1 else [None, None]
    found.append(Roc(Outcomes(member[None], score[None], member[None])).curve())
    return AttackFigures(*found)


def best_of(attacks: Collection[AttackFigures]) -> AttackFigures:
    """Return each figure, with its interval, from the attack that is strongest by it."""
    overall = max(attacks, key=lambda each: each.auc)
    sure = max(attacks, key=lambda each: each.tpr_at_1pct or 0)
    surest = max(attacks, key=lambda each: each.tpr_at_01pct or 0)
    return AttackFigures(
        overall.auc,
        overall.auc_interval,
        sure.tpr_at_1pct,
        sure.tpr_at_1pct_interval,
        surest.tpr_at_01pct,
        surest.tpr_at_01pct_interval,
    )


def _figures(levels: NDArray[np.intp], member: Bits, weights: NDArray[Any]) -> list[float]:
    """`levels` number the distinct scores, from the highest."""
    counts = [
        np.append(0, np.bincount(levels, weights * side).cumsum()) for side in (member, ~member)
    ]
    if not (counts[0][-1] and counts[1][-1]):
        return [np.nan] * (1 + len(_RATES))
    tpr, fpr = (each / each[-1] for each in counts)
    reached = np.searchsorted(fpr, np.array(_RATES) + 1e-12, side="right") - 1
    return [float(np.trapezoid(tpr, fpr)), *tpr[reached].tolist()]
