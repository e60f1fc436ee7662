"""The separation that is left when a defense rounds the confidence, or hides a low one.

Such scores are far from bell-shaped, so they cannot be fitted themselves. But all that the defense
does is to take thresholds away from the attacker. So the undefended fit is kept. Its risk has two
parts: what the best single threshold shows, and the luck of choosing among many. The first is
computed for the thresholds that remain, and the second shrinks with their number.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from fairgain.arrays import Floats
from fairgain.audit.census.contrasts import BLOCK
from fairgain.audit.census.estimates import Separations, risk_at, risk_of_answers, separation_at
from fairgain.audit.defenses import Defense

Nearest = Callable[[Floats], Floats]
"""For each row, the remaining threshold nearest to a wanted one. Both are in deviations from the
row's mean score."""
_TRIED = np.linspace(-3.5, 3.5, 15)
"""Thresholds, from midway between the two sides."""
_IN = (BLOCK - 1) / BLOCK


def after_rounding(found: Separations, defense: Defense) -> Nearest:
    def nearest(wanted: Floats) -> Floats:
        return (
            defense.nearest_step((found.centre + wanted) * found.spread) / found.spread
            - found.centre
        )

    return nearest


def after_top(found: Separations, margins: NDArray[np.float32]) -> Nearest:
    """`margins` (models, rows) are positive where the true class is among those shown."""
    with_shift = np.sqrt(1 + _IN * (1 - _IN) * found.estimate**2)
    lowest = -margins.mean(axis=0) / (margins.std(axis=0) + 1e-12) * with_shift
    return lambda wanted: np.maximum(wanted, lowest)


def separation_left(separation: Floats, nearest: Nearest, delta: float, alpha: float) -> Floats:
    """The separation that would show the same risk without the defense."""
    shift, previous = separation.clip(min=0), np.full(len(separation), np.nan)
    inside, outside = (1 - _IN) * shift, -_IN * shift
    # In each, the first row is for all thresholds, and the second for the remaining ones.
    best, total = np.zeros((2, 2, len(shift)))
    for offset in _TRIED:
        wanted = (inside + outside) / 2 + offset
        cuts = np.stack([wanted, nearest(wanted)])
        shown = risk_of_answers(ndtr(inside - cuts), ndtr(outside - cuts), delta, alpha)
        shown[1] *= cuts[1] != previous
        best, total, previous = np.maximum(best, shown), total + shown, cuts[1]
    full = risk_at(shift, delta, alpha)
    choice = (total[1] - best[1]) / (total[0] - best[0] + 1e-12)
    risk = best[1] + (full - best[0]) * choice
    return np.where(risk < full, np.minimum(separation_at(risk, delta, alpha), shift), separation)
