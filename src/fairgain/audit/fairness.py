"""How far gain is from following risk (the paper's section 3)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairgain.errors import InputError


def mismatch(risk: ArrayLike, gain: ArrayLike) -> NDArray[np.float64]:
    """Each user's d: standardised gain less standardised risk. Negative is a bad deal."""
    risk, gain = np.asarray(risk, dtype=np.float64), np.asarray(gain, dtype=np.float64)
    if risk.shape == gain.shape == (1,):
        raise InputError("unfairness is undefined: it compares at least two users")
    if risk.ndim != 1 or risk.shape != gain.shape or len(risk) < 2:
        raise InputError(
            "risk and gain need one value for each of at least two users, "
            f"but have shapes {risk.shape} and {gain.shape}"
        )
    risk = _standardised("risk", risk)
    return _standardised("gain", gain) - risk


def unfairness(risk: ArrayLike, gain: ArrayLike) -> float:
    """The paper's δ̂: the largest gap between a user's standardised gain and standardised risk.

    Args:
        risk: Each user's risk.
        gain: Each user's gain, in the same order.

    Returns:
        δ̂. It is 0 if gain rises in a straight line with risk; higher is less fair.

    Raises:
        InputError: Where δ̂ is undefined, such as when all risks are equal.

    Example:
        >>> unfairness(risk=[0.0, 2.0], gain=[0.3, 0.1])
        2.0
    """
    return float(np.abs(mismatch(risk, gain)).max())


def unfairness_of_each(risk: NDArray[np.float64], gain: NDArray[np.float64]) -> NDArray[np.float64]:
    """δ̂ of several audits at once, from arrays of shape (audits, users)."""
    return np.asarray(np.abs(_standardised("gain", gain) - _standardised("risk", risk)).max(-1))


def unfairness_or_nan(risk: NDArray[np.float64], gain: NDArray[np.float64]) -> NDArray[np.float64]:
    """Like `unfairness_of_each`, but NaN for an audit whose δ̂ is undefined."""
    defined = np.asarray((np.isfinite(risk) & np.isfinite(gain)).all(axis=-1))
    defined[defined] = ~_all_equal(risk[defined]) & ~_all_equal(gain[defined])
    found = np.full(len(risk), np.nan)
    found[defined] = unfairness_of_each(risk[defined], gain[defined])
    return found


def gain_gap_bound(risk: ArrayLike, gain: ArrayLike, *, risk_gap: float) -> float:
    """How far apart the gains of two users with similar risks can be (the paper's Proposition 1).

    Args:
        risk: Each user's risk.
        gain: Each user's gain, in the same order.
        risk_gap: The most by which the two risks differ.

    Returns:
        (σ_g/σ_r)·risk_gap + 2·σ_g·δ̂, where σ_g and σ_r are the deviations of gain and risk.

    Raises:
        InputError: If `risk_gap` is negative, or δ̂ is undefined.

    Example:
        >>> round(gain_gap_bound(risk=[0.0, 2.0], gain=[0.1, 0.3], risk_gap=1.0), 6)
        0.1
    """
    if not risk_gap >= 0:
        raise InputError(f"risk_gap must be at least 0, but is {risk_gap}")
    worst = unfairness(risk, gain)
    risk_spread, gain_spread = np.asarray(risk).std(), np.asarray(gain).std()
    return float(gain_spread / risk_spread * risk_gap + 2 * gain_spread * worst)


def _standardised(name: str, values: NDArray[np.float64]) -> NDArray[np.float64]:
    if not np.isfinite(values).all():
        raise InputError(f"unfairness is undefined: a {name} is NaN or infinite")
    if _all_equal(values).any():
        raise InputError(f"unfairness is undefined: every user has the same {name}")
    return np.asarray((values - values.mean(-1, keepdims=True)) / values.std(-1, keepdims=True))


def _all_equal(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Equal values can have a deviation of one rounding error, which must not be blown up."""
    return np.asarray(np.ptp(values, axis=-1) <= 1e-12 * np.abs(values).max(axis=-1))
