"""How well one threshold, shared by all users, tells members from the rest."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairgain.audit.outcomes import Outcomes

_CURVE = np.union1d(np.geomspace(1e-4, 1, 41), np.linspace(0.1, 1, 19))


class Roc:
    def __init__(self, outcomes: Outcomes) -> None:
        self._in, self._out = (
            np.sort(outcomes.score[side]) for side in (outcomes.member, outcomes.outside)
        )

    def true_positive_rate(self, false_positive_rate: float) -> float | None:
        """The best at no more than that rate; None if the games are too few to have such a rate."""
        if false_positive_rate * len(self._out) < 1 or not len(self._in):
            return None
        return float(self._rates(false_positive_rate)[1])

    def curve(self) -> dict[str, list[float]]:
        points = [(1.0, 1.0)]
        if len(self._in) and len(self._out):
            points += zip(*(rates.round(6).tolist() for rates in self._rates(_CURVE)), strict=True)
        fpr, tpr = zip(*sorted({point for point in points if point[0] > 0}), strict=True)
        return {"fpr": list(fpr), "tpr": list(tpr)}

    def _rates(self, limits: ArrayLike) -> list[NDArray[np.float64]]:
        """Both rates of "member if above it", at the lowest threshold that each limit allows."""
        allowed = (np.multiply(limits, len(self._out)) + 1e-9).astype(np.int64)
        threshold = self._out[np.maximum(len(self._out) - 1 - allowed, 0)]
        return [
            1 - np.searchsorted(side, threshold, side="right") / len(side)
            for side in (self._out, self._in)
        ]
