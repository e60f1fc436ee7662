"""The check of δ̂ on made-up users whose unfairness is known (the paper's section 3.4)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.audit.fairness import mismatch, unfairness_of_each

USERS = 100
REPEATS = 2000

Users = NDArray[np.float64]
"""Shape (repeats, 2, users): each repeat's risks, then its gains."""


def validate(rng: np.random.Generator) -> dict[str, Any]:
    """δ̂ against the correlation c (`correlated`) and the share a of unfair users (`mixed`).

    Each case holds its `value` of c or a, the `mean` and `sd` of δ̂ over the repeats, and the
    `risk`, `gain` and `d` of one repeat. The unfair users come last, the short-changed ones first
    among them.
    """
    return {
        "users": USERS,
        "repeats": REPEATS,
        "correlated": [_case(_correlated, tenths / 10, rng) for tenths in range(-10, 11, 2)],
        "mixed": [_case(_mixed, tenths / 10, rng) for tenths in range(1, 10)],
    }


def _case(
    draw: Callable[[float, np.random.Generator], Users], value: float, rng: np.random.Generator
) -> dict[str, Any]:
    repeats = draw(value, rng)
    found = unfairness_of_each(repeats[:, 0], repeats[:, 1])
    risk, gain = repeats[0]
    return {
        "value": value,
        "mean": float(found.mean()),
        "sd": float(found.std()),
        "risk": risk.tolist(),
        "gain": gain.tolist(),
        "d": mismatch(risk, gain).tolist(),
    }


def _correlated(c: float, rng: np.random.Generator, users: int = USERS) -> Users:
    risk, noise = rng.normal(size=(2, REPEATS, users))
    return np.stack([risk, c * risk + (1 - c**2) ** 0.5 * noise], axis=1)


def _mixed(share: float, rng: np.random.Generator) -> Users:
    each = round(share * USERS / 2)
    centres = np.repeat([[2, -2], [-2, 2]], each, axis=1)
    unfair = rng.normal(centres, 0.1**0.5, size=(REPEATS, *centres.shape))
    return np.concatenate([_correlated(0.8, rng, USERS - 2 * each), unfair], axis=2)
