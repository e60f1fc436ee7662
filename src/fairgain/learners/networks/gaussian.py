"""Gaussian draws that vectorise: many SFC64 generators side by side, and the Box-Muller transform
with series in place of library calls."""

import math
from typing import Any

import numpy as np
from numba import float32, int32, uint64
from numba.extending import intrinsic
from numpy.typing import NDArray

from fairgain.compiling import kernel

LANES = 64
_BLOCK = 2048
_ATANH = tuple(np.float32(2 / n) for n in (9, 7, 5, 3, 1))
_SINE = tuple(np.float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(5, -1, -1))
_COSINE = tuple(np.float32((-1) ** n / math.factorial(2 * n)) for n in range(6, -1, -1))
_ROOT_HALF_BITS = int(np.float32(0.5**0.5).view(np.int32))
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}


@kernel(**_OPTIONS)
def fill_normal(states: NDArray[np.uint64], deviation: float, out: NDArray[np.float32]) -> None:
    """Fill each row of `out` from its own generators; `states` has shape (rows, 4, LANES)."""
    words = np.empty((_BLOCK // 2 // LANES, LANES), dtype=np.uint64)
    bits = words.ravel().view(np.uint32)
    for row in range(len(out)):
        for start in range(0, out.shape[1], _BLOCK):
            sfc64(states[row], words)
            part = out[row, start : start + _BLOCK]
            box_muller(bits[: len(part)], deviation, part)


@kernel(**_OPTIONS)
def sfc64(state: NDArray[np.uint64], out: NDArray[np.uint64]) -> None:
    """Fill column i of `out` as NumPy's SFC64 would from the state in column i."""
    first, second, third, counter = state[0], state[1], state[2], state[3]
    for words in out:
        for lane in range(len(words)):
            b, c = second[lane], third[lane]
            words[lane] = word = first[lane] + b + counter[lane]
            counter[lane] += uint64(1)
            first[lane] = b ^ (b >> uint64(11))
            second[lane] = c + (c << uint64(3))
            third[lane] = ((c << uint64(24)) | (c >> uint64(40))) + word


@kernel(**_OPTIONS)
def box_muller(bits: NDArray[np.uint32], deviation: float, out: NDArray[np.float32]) -> None:
    """Fill `out` from as many random words, to float32 precision.

    The first half of the words gives radii and the second angles. A radius has 31 bits, so the
    tails end at 6.6 deviations; torch's end at 5.8.
    """
    half = len(out) // 2
    radii, angles = bits[:half].view(np.int32), bits[half:].view(np.int32)
    first, second = out[:half], out[half:]
    for pair in range(half):
        word = radii[pair]
        uniform = (float32(int32(word & 0x7FFFFFFF)) + float32(0.5)) * float32(2.0**-31)
        radius = float32(deviation) * np.sqrt(float32(-2) * _log(uniform))
        # The angle covers half a turn, and the spare bit picks the half.
        radius = -radius if word < 0 else radius
        angle = float32(angles[pair]) * float32(math.pi * 2.0**-32)
        first[pair] = radius * _series(_COSINE, angle * angle)
        second[pair] = radius * angle * _series(_SINE, angle * angle)


@kernel(inline="always", **_OPTIONS)
def _log(value: Any) -> Any:
    """value = 2^exponent · m, with m within √2 of 1, and ln m = 2·atanh((m − 1)/(m + 1))."""
    bits = _reinterpret(value)
    exponent = int32(bits - _ROOT_HALF_BITS) >> 23
    mantissa = _reinterpret(int32(bits - (exponent << 23)))
    ratio = (mantissa - float32(1)) / (mantissa + float32(1))
    return float32(int32(exponent)) * float32(math.log(2)) + ratio * _series(_ATANH, ratio * ratio)


@kernel(inline="always", **_OPTIONS)
def _series(coefficients: Any, x: Any) -> Any:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


@intrinsic
def _reinterpret(typing: Any, value: Any) -> Any:
    """The bits of a float32 as an int32, or the reverse."""
    result = int32 if value == float32 else float32

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(value), generate
