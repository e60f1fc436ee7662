"""From an attack's error counts to a lower bound on ε."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainccinv

from fairgain.errors import InputError


def rate_upper_bound(errors: ArrayLike, trials: int, alpha: float) -> NDArray[np.float64]:
    """The one-sided Clopper-Pearson bound: below the true rate with probability at most α."""
    errors = np.asarray(errors)
    bound = betainccinv(errors + 1, np.maximum(trials - errors, 1), alpha)
    return np.where(errors < trials, bound, 1.0)


@lru_cache(maxsize=2048)
def pointwise_bounds(trials: int, alpha: float) -> NDArray[np.float64]:
    """`rate_upper_bound` for every error count from 0 to `trials`."""
    return rate_upper_bound(np.arange(trials + 1), trials, alpha)


def epsilon_lower_bound(
    *, fp: int, fn: int, n_out: int, n_in: int, delta: float = 1e-5, confidence: float = 0.95
) -> float:
    """A lower bound on ε from one attack that was fixed before the games were played.

    (ε, δ)-DP implies FPR + e^ε·FNR ≥ 1 − δ, and the same with the rates swapped (Kairouz et al.
    2015).

    Args:
        fp: Games without the record in which the attack said "member".
        fn: Games with the record in which it did not.
        n_out: All games without the record.
        n_in: All games with it.
        delta: The δ of DP.
        confidence: The chance with which the bound holds.

    Returns:
        The bound. It is 0 for an attack that is no better than chance.

    Raises:
        InputError: If a count, `delta` or `confidence` is out of range.

    Example:
        >>> round(epsilon_lower_bound(fp=50, fn=50, n_out=500, n_in=500), 4)
        1.9035
    """
    for name, errors, side, trials in (("fp", fp, "n_out", n_out), ("fn", fn, "n_in", n_in)):
        if not 0 <= errors <= trials or errors % 1 or trials % 1:
            raise InputError(
                f"{name} and {side} must be whole numbers with 0 ≤ {name} ≤ {side}, "
                f"but are {errors} and {trials}"
            )
    if not 0 <= delta < 1:
        raise InputError(f"delta must be at least 0 and below 1, but is {delta}")
    if not 0 < confidence < 1:
        raise InputError(f"confidence must be between 0 and 1, but is {confidence}")
    alpha = (1 - confidence) / 2
    fpr, fnr = float(rate_upper_bound(fp, n_out, alpha)), float(rate_upper_bound(fn, n_in, alpha))
    return float(np.log(max((1 - delta - fpr) / fnr, (1 - delta - fnr) / fpr, 1.0)))


def largest_risk(games: int, delta: float, confidence: float) -> float:
    """The risk that a perfect attack shows when the games fall evenly on the two sides."""
    side = games // 2
    return epsilon_lower_bound(
        fp=0, fn=0, n_out=side, n_in=games - side, delta=delta, confidence=confidence
    )
