"""Each user's risk: the best lower bound on ε that a threshold on their score gives."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fairgain.audit.band import simultaneous_bounds
from fairgain.audit.bounds import pointwise_bounds
from fairgain.compiling import kernel

OUT, IN, ABSENT = 0, 1, 2


class ThresholdAttack:
    """Sorts scores of shape (games, users) once, to be scanned under many memberships.

    A membership is given as `sides`, of shape (users, games), holding OUT, IN or ABSENT.
    Several at once, of shape (draws, users, games), give risks of shape (draws, users).
    """

    def __init__(self, score: NDArray[np.float64], *, delta: float) -> None:
        by_user = np.ascontiguousarray(score.T)
        self._order = np.argsort(-by_user, axis=1).astype(np.uint32)
        ordered = np.take_along_axis(by_user, self._order, axis=1)
        # A threshold inside a run of equal scores would split them by something the attacker
        # cannot see.
        self._cuts = np.zeros(ordered.shape, dtype=np.bool_)
        self._cuts[:, :-1] = ordered[:, :-1] != ordered[:, 1:]
        self._delta = delta

    def risk(self, sides: NDArray[np.uint8], alpha: float) -> NDArray[np.float64]:
        """The paper's risk. Taking the best threshold makes it slightly optimistic."""
        return self._scan(sides, pointwise_bounds, alpha)

    def risk_certified(self, sides: NDArray[np.uint8], alpha: float) -> NDArray[np.float64]:
        """A bound that exceeds a user's true ε with probability at most α, search included."""
        return self._scan(sides, simultaneous_bounds, alpha)

    def _scan(
        self,
        sides: NDArray[np.uint8],
        bounds: Callable[[int, float], NDArray[np.float64]],
        alpha: float,
    ) -> NDArray[np.float64]:
        rows = sides.reshape(math.prod(sides.shape[:-1]), sides.shape[-1])
        trials = _count_sides(rows)
        sizes, which = np.unique(trials, return_inverse=True)
        table = np.concatenate([bounds(int(size), alpha / 2) for size in sizes])
        starts = (np.cumsum(sizes + 1) - sizes - 1)[which]
        ratios = _best_ratios(rows, self._order, self._cuts, trials, table, starts, self._delta)
        return np.log(ratios).reshape(sides.shape[:-1])


def as_sides(
    member: NDArray[np.bool_], played: NDArray[np.bool_] | None = None
) -> NDArray[np.uint8]:
    """Membership of shape (games, users), in the form that `ThresholdAttack` scans."""
    sides = member if played is None else np.where(played, member, np.uint8(ABSENT))
    return np.ascontiguousarray(sides.T, dtype=np.uint8)


@kernel()
def _count_sides(sides: NDArray[np.uint8]) -> NDArray[np.int64]:
    trials = np.zeros((len(sides), 2), dtype=np.int64)
    for user in range(len(sides)):
        outs, ins = 0, 0
        for side in sides[user]:
            outs += side == OUT
            ins += side == IN
        trials[user, OUT], trials[user, IN] = outs, ins
    return trials


@kernel()
def _best_ratios(
    sides: NDArray[np.uint8],
    order: NDArray[np.uint32],
    cuts: NDArray[np.bool_],
    trials: NDArray[np.int64],
    table: NDArray[np.float64],
    starts: NDArray[np.int64],
    delta: float,
) -> NDArray[np.float64]:
    """e^ε for each user's best threshold, lowering the threshold one game at a time.

    The rows of `sides` may run through the users several times.
    """
    ratios = np.empty(len(sides))
    for row in range(len(sides)):
        user = row % len(order)
        fpr_bound, fnr_bound = table[starts[row, OUT] :], table[starts[row, IN] :]
        fp, fn, best = 0, trials[row, IN], 1.0
        for position in range(order.shape[1]):
            side = sides[row, order[user, position]]
            fp += side == OUT
            fn -= side == IN
            fpr, fnr = fpr_bound[fp], fnr_bound[fn]
            # Where the bound is positive, the smaller rate is the better denominator.
            above, below = 1.0 - delta - max(fpr, fnr), min(fpr, fnr)
            if above > best * below and cuts[user, position]:
                best = above / below
        ratios[row] = best
    return ratios
