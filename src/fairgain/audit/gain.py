"""Each user's gain: how much more often the model is right about them when they are in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fairgain.arrays import Floats

Tally = tuple[NDArray[Any], NDArray[Any]]
"""Successes and trials."""


def gain(member: NDArray[np.bool_], outside: NDArray[np.bool_], correct: NDArray[Any]) -> Floats:
    """From arrays of shape (games, users). A user who lacks one side gains 0."""
    return _difference(_tally(member, correct), _tally(outside, correct))


def gain_interval(
    member: NDArray[np.bool_],
    outside: NDArray[np.bool_],
    correct: NDArray[Any],
    confidence: float,
) -> tuple[Floats, Floats]:
    return difference_interval(_tally(member, correct), _tally(outside, correct), confidence)


def difference_interval(first: Tally, second: Tally, confidence: float) -> tuple[Floats, Floats]:
    """The hybrid score interval for a difference of two shares (Newcombe 1998, method 10)."""
    z = ndtri((1 + confidence) / 2)
    (down_in, up_in), (down_out, up_out) = _wilson_reach(*first, z), _wilson_reach(*second, z)
    centre = _difference(first, second)
    low, high = centre - np.hypot(down_in, up_out), centre + np.hypot(up_in, down_out)
    return np.maximum(low, -1.0), np.minimum(high, 1.0)


def _difference(first: Tally, second: Tally) -> Floats:
    (right_in, n_in), (right_out, n_out) = first, second
    difference = right_in / np.maximum(n_in, 1) - right_out / np.maximum(n_out, 1)
    return np.where((n_in > 0) & (n_out > 0), difference, 0.0)


def _tally(side: NDArray[np.bool_], correct: NDArray[Any]) -> Tally:
    """Shares vary less than right and wrong answers with the same mean, so intervals stay valid."""
    total = np.int32 if correct.dtype == np.bool_ else np.float64
    return (side * correct).sum(axis=0, dtype=total), side.sum(axis=0, dtype=np.int32)


def _wilson_reach(right: NDArray[Any], trials: NDArray[Any], z: float) -> tuple[Floats, Floats]:
    """How far the Wilson interval reaches below and above the share; 1 without trials."""
    share = right / np.maximum(trials, 1)
    centre = (right + z**2 / 2) / (trials + z**2)
    half = z * np.sqrt(trials * share * (1 - share) + z**2 / 4) / (trials + z**2)
    played = trials > 0
    return np.where(played, share - centre + half, 1), np.where(played, centre + half - share, 1)
