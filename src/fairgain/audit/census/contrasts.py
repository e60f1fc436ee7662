"""How far each row's score moves when the row is in, from blocks of models.

Arrays have the shape (models, rows). The models of a block are consecutive, share their
randomness, and leave out each row exactly once, at random. So membership varies only inside a
block, and the blocks are independent.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, ndtr

from fairgain.arrays import Floats

BLOCK = 4
"""Models in a block, so each trains on three quarters of the rows."""
_CERTAIN = 700
"""Log-odds beyond this stand for a probability of exactly 0 or 1."""
_ROWS_AT_ONCE = 20_000
_RIDGE, _RIDGE_ROWS = 0.3, 20
"""A row's noise is partly its own, so the rows' common covariance is blended with the identity."""


@dataclass(frozen=True)
class Contrasts:
    """Arrays of shape (rows,)."""

    shift: Floats
    """The mean score in, less that out."""
    shift_variance: Floats
    centre: Floats
    """The mean score over all models."""
    spread: Floats
    """The deviation of a score over independent models: the root of both sides' mean variance."""


def without_certainty(score: NDArray[np.float32]) -> NDArray[np.float32]:
    """Exact 0s and 1s, as forests give, go just beyond the most extreme of all other scores."""
    usable = np.abs(score) < _CERTAIN
    low, high = score.min(where=usable, initial=0), score.max(where=usable, initial=0)
    return score.clip(low - 1, high + 1)


def contrast(score: NDArray[np.float32], member: NDArray[np.bool_]) -> Contrasts:
    """Generalised least squares for each row. A model that tilts one way moves many rows' scores
    at once, so the covariance between models, read from all rows, says which noise to discount."""
    models, rows = score.shape
    covariance = (_RIDGE * rows + _RIDGE_ROWS) * np.eye(models)
    for part in _parts(rows):
        moves, _ = _standardised(_within_blocks(score[:, part]))
        covariance += moves @ moves.T
    precision = np.linalg.inv(covariance)
    found = [_contrast(score[:, part], member[:, part], precision) for part in _parts(rows)]
    return Contrasts(*np.concatenate(found, axis=1))


def _contrast(score: NDArray[np.float32], member: NDArray[np.bool_], precision: Floats) -> Floats:
    (y, scale), x = _standardised(_within_blocks(score)), _within_blocks(member)
    # Sherman-Morrison takes each row out of the covariance, which would else discount its shift.
    wy = precision @ y
    wy /= 1 - (y * wy).sum(axis=0)
    wx = precision @ x + (precision @ y) * (x * wy).sum(axis=0)
    information = (x * wx).sum(axis=0)
    shift = (x * wy).sum(axis=0) / information
    freedom = len(score) - len(score) // BLOCK - 1
    variance = ((wy - shift * wx) ** 2).sum(axis=0) * (x**2).sum(axis=0) / freedom / information**2

    rest = score - scale * shift * member
    rest -= rest.mean(axis=0)
    inside, outside = ((rest**2).mean(axis=0, where=side) for side in (member, ~member))
    # The few models without the row weigh most in its shift, and may vary more than the others.
    unequal = (inside + (BLOCK - 1) * outside) / ((BLOCK - 1) * inside + outside + 1e-300)
    spread = np.sqrt((inside + outside) / 2 * len(score) / (len(score) - 3))
    centre = score.mean(axis=0, dtype=np.float64)
    return np.stack([scale * shift, scale**2 * variance * unequal, centre, spread])


def leak_p_value(
    score: NDArray[np.float32], member: NDArray[np.bool_], person: NDArray[np.int64]
) -> float:
    """Against the hypothesis that scores do not depend on who is in. Given the scores, the model
    of a block that leaves a person out is then a random one. Half of the level goes to the sum
    over everyone, and half to the clearest single person. `person` numbers each row's owner."""
    people = person.max() + 1
    moves, inside = np.zeros((people, len(score)), np.float32), np.empty((people, len(score)), bool)
    for part in _parts(len(person)):
        np.add.at(moves, person[part], _standardised(_within_blocks(score[:, part]))[0].T)
        inside[person[part]] = member[:, part].T
    total, variance, least = 0.0, 0.0, 0.0
    for part in _parts(people):
        drops = -moves[part].astype(np.float64)
        seen, own = drops.sum(axis=1, where=~inside[part]), (drops**2).sum(axis=1) / BLOCK
        total, variance = total + seen.sum(), variance + own.sum()
        # Chernoff's bound, at the slope that is best for a Gaussian.
        slope = np.maximum(seen, 0) / np.where(own, own, 1)
        tilted = (slope[:, None] * drops).reshape(len(drops), -1, BLOCK)
        bounds = logsumexp(tilted, axis=2, b=1 / BLOCK).sum(axis=1) - slope * seen
        least = min(least, bounds.min())
    overall = ndtr(-total / variance**0.5) if variance else 1.0
    return float(min(2 * overall, 2 * people * np.exp(least), 1))


def _parts(rows: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE))


def _within_blocks(values: NDArray[Any]) -> Floats:
    blocks = values.astype(np.float64).reshape(-1, BLOCK, values.shape[1])
    return (blocks - blocks.mean(axis=1, keepdims=True)).reshape(values.shape)


def _standardised(moves: Floats) -> tuple[Floats, Floats]:
    """And each row's scale. A row whose score never moves stays 0."""
    scale = np.sqrt((moves**2).mean(axis=0) * BLOCK / (BLOCK - 1))
    return moves / np.where(scale, scale, 1), scale
