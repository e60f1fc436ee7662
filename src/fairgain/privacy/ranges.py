"""A range for numbers of any size, chosen privately."""

from collections import Counter

import numpy as np

from fairgain.arrays import Floats
from fairgain.privacy.histograms import Noise

_PARTS = 16
_CLEAR = 4


def private_range(
    numbers: Floats, noise: Noise, *, with_tails: bool = False
) -> tuple[float, float] | None:
    """Return a range that holds most of the numbers, or None if they are too few or mostly 0.

    One histogram finds the powers of two that hold many numbers. Two more narrow that down, as
    years and dates fill only a small part of theirs. `with_tails` keeps every part that clearly
    holds numbers, however far it is from the others.
    """
    of_powers, *of_parts = noise.split([2, 1, 1])
    numbers = numbers[np.isfinite(numbers)].clip(-1e300, 1e300)
    powers = np.sign(numbers) * np.ldexp(0.5, np.frexp(numbers)[1]) + 0.0  # −0 must not show.
    common = of_powers.common(Counter(powers.tolist()))
    ends = [end for power in common for end in (power, 2 * power)]
    if len(set(ends)) < 2:
        return None
    low, high = min(ends), max(ends)
    for own in of_parts:
        low, high = _narrowed(numbers, low, high, own, with_tails=with_tails)
    return low, high


def _narrowed(
    numbers: Floats, low: float, high: float, noise: Noise, *, with_tails: bool
) -> tuple[float, float]:
    """Return the run of equal parts whose counts most exceed what noise alone would give."""
    edges = np.linspace(low, high, _PARTS + 1)
    parts = np.searchsorted(edges[1:-1], numbers, side="right")
    counts = noise.added_to(np.bincount(parts, minlength=_PARTS))
    least = min(noise.deviation, abs(counts.sum()) / _PARTS / 4)
    sums = np.append(0, np.cumsum(counts - least))
    starts, stops = np.triu_indices(_PARTS + 1, 1)
    best = (sums[stops] - sums[starts]).argmax()
    kept = [starts[best], stops[best] - 1]
    if with_tails:
        kept += np.flatnonzero(counts > _CLEAR * noise.deviation).tolist()
    return float(edges[min(kept)]), float(edges[max(kept) + 1])
