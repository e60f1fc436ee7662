"""Weights for everyone, under which each person's gain comes near one line against their risk.

A row at weight w is taken to have w times the separation that it has at weight 1.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.audit.census.estimates import Separations, risk_at
from fairgain.audit.config import Bounds
from fairgain.audit.response import WEIGHTS

_BANDS = np.geomspace(0.5, 12, 40)
_SWEEPS = 8
_WEIGHT_WORTH = 0.05
"""A row's use to everyone else, in deviations of gain."""
_MOST_FITTED = 50_000
_DOUBTS = (0, 1.5)
"""A person's deal must hold at their estimate, and at so many errors above it."""


def choose_weights(
    history: Sequence[tuple[Floats, Separations]],
    person: NDArray[np.int64],
    keep_gain: float,
    most_removed: float,
) -> Floats:
    """For each row, from censuses and the weights that they were taken with, the plain one first.

    Each weight trades that row's gain against the sixth power of its d over a band. The band is
    the narrowest that keeps that share of the gain, and removes no more than that mean weight.
    The rows of a `person` share a weight, the least that any of them needs.
    """
    evidence = np.sum([w**2 / found.error**2 for w, found in history], axis=0)
    slope = np.sum([w * found.estimate / found.error**2 for w, found in history], axis=0) / evidence
    latest = history[-1][1]

    def outcomes(rows: slice) -> tuple[Floats, Floats]:
        """Risk and gain, of shape (doubts, `WEIGHTS`, rows)."""
        part = latest[rows]
        full = np.array([(slope + times / evidence**0.5)[rows] for times in _DOUBTS])
        shift = full[:, None] * WEIGHTS[:, None]
        # At the default δ and confidence, so that changing them never trains anything.
        risk = risk_at(shift, Bounds().delta, Bounds().alpha)
        return risk, part.chance_right(shift) - part.chance_right(0)

    risk, gain = outcomes(some := slice(None, None, len(slope) // _MOST_FITTED + 1))
    rows, weights = np.arange(risk.shape[2]), np.ones(len(slope))
    if not (risk[0, -1].std() and gain[0, -1].std()):
        return weights
    best, steps = None, np.full(len(rows), len(WEIGHTS) - 1)
    # What the last weights really kept, against what is foreseen for them, corrects the aim.
    plain = np.mean([found.gain.mean() for w, found in history if (w == 1).all()])
    last = np.abs(WEIGHTS[:, None] - history[-1][0][some]).argmin(axis=0)
    wanted = keep_gain * plain * gain[0, last, rows].mean() / max(latest.gain[some].mean(), 1e-12)
    for band in _BANDS[::-1]:
        for _ in range(_SWEEPS if best is None else 2):
            line = [
                (each.mean(), each.std() + 1e-9)
                for each in (risk[0, steps, rows], gain[0, steps, rows])
            ]
            steps = _within(risk, gain, line, band)
        if gain[0, steps, rows].mean() < wanted or 1 - WEIGHTS[steps].mean() > most_removed:
            break
        best = line, band
    if best is None:
        return weights
    for start in range(0, len(slope), _MOST_FITTED):
        part = slice(start, start + _MOST_FITTED)
        weights[part] = WEIGHTS[_within(*outcomes(part), *best)]
    least = np.ones(person.max() + 1)
    np.minimum.at(least, person, weights)
    return least[person]


def _within(
    risk: Floats, gain: Floats, line: Sequence[tuple[float, float]], band: float
) -> NDArray[np.int64]:
    """Each row's position in `WEIGHTS`."""
    (mean_risk, sd_risk), (mean_gain, sd_gain) = line
    d = np.abs((gain - mean_gain) / sd_gain - (risk - mean_risk) / sd_risk).max(axis=0)
    worth = gain[0] / sd_gain + _WEIGHT_WORTH * WEIGHTS[:, None]
    return (np.square(np.square(d / band)) ** 1.5 - worth).argmin(axis=0)
