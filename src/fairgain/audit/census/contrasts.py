"""How far each row's score moves when the row is in, from blocks of models.

Arrays have the shape (models, rows). The models of a block are consecutive, share their
randomness, and leave out each row exactly once, at random. So membership varies only inside a
block, and the blocks are independent. In a census of a block or two the models are `apart`: each
has its own randomness.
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
FEWEST_PAIRED = 3 * BLOCK
"""Fewer models are trained apart, as so few blocks would not show a score's variance."""
_CERTAIN = 700
"""Log-odds beyond this stand for a probability of exactly 0 or 1."""
_ROWS_AT_ONCE = 20_000
_HALF_REMOVED = 30
"""With this many blocks, `without_tilts` removes half of what it could."""


@dataclass(frozen=True)
class Contrasts:
    """Plain means and variances of shape (rows,), none of which has a bias."""

    shift: Floats
    """The mean score in, less that out."""
    shift_variance: Floats
    variance: Floats
    """That of a score over independent models: the mean of its variances in and out."""
    block_variance: Floats
    """That among the three models of one block that have the row."""
    centre: Floats
    """The mean score over all models."""

    def __getitem__(self, rows: NDArray[np.bool_]) -> "Contrasts":
        return Contrasts(*(each[rows] for each in vars(self).values()))


def without_certainty(score: NDArray[np.float32]) -> NDArray[np.float32]:
    """Exact 0s and 1s, as forests give, go just beyond the most extreme of all other scores."""
    usable = np.abs(score) < _CERTAIN
    low, high = score.min(where=usable, initial=0), score.max(where=usable, initial=0)
    return score.clip(low - 1, high + 1)


def readings(values: NDArray[Any], member: NDArray[np.bool_]) -> Floats:
    """Return each block's mean in, less its value out, in the shape (blocks, rows)."""
    weights = np.where(member, 1, 1 - BLOCK)  # Whole numbers, so that equal values give exactly 0.
    return (weights * values).reshape(-1, BLOCK, values.shape[1]).sum(axis=1) / (BLOCK - 1)


def contrast(score: NDArray[np.float32], member: NDArray[np.bool_]) -> Contrasts:
    """Measure each row by its own scores alone."""
    found = [_contrast(score[:, part], member[:, part]) for part in parts(score.shape[1])]
    return Contrasts(*np.concatenate(found, axis=1))


def _contrast(score: NDArray[np.float32], member: NDArray[np.bool_]) -> Floats:
    blocks = score.astype(np.float64).reshape(-1, BLOCK, score.shape[1])
    is_in = member.reshape(blocks.shape)
    inside, outside = blocks.mean(axis=1, where=is_in), blocks.sum(axis=1, where=~is_in)
    shifts = inside - outside
    in_block = blocks.var(axis=1, where=is_in, ddof=1).mean(axis=0)
    # The mean of a block's members has lost this share of their variance.
    variance_in = inside.var(axis=0, ddof=1) + in_block * (BLOCK - 2) / (BLOCK - 1)
    return np.stack(
        [
            shifts.mean(axis=0),
            shifts.var(axis=0, ddof=1) / len(blocks),
            (variance_in + outside.var(axis=0, ddof=1)) / 2,
            in_block,
            blocks.mean(axis=(0, 1)),
        ]
    )


def contrast_apart(score: NDArray[np.float32], member: NDArray[np.bool_]) -> Contrasts:
    """Measure each row by its own scores, where no two models share their randomness."""
    values, blocks = score.astype(np.float64), len(score) // BLOCK
    inside, outside = (values.mean(axis=0, where=side) for side in (member, ~member))
    variance = ((values - np.where(member, inside, outside)) ** 2).sum(axis=0) / (len(score) - 2)
    of_shift = variance * BLOCK / (BLOCK - 1) / blocks
    return Contrasts(inside - outside, of_shift, variance, variance, values.mean(axis=0))


def without_tilts(score: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the scores, less the ways in which single models tilt many rows at once.

    That removes much noise. It also removes some signal, as a row moves the rows that resemble it,
    so the caller must put that back. With more blocks the noise matters less, and less is removed.
    """
    blocks, rows = len(score) // BLOCK, list(parts(score.shape[1]))
    moves = (_moves(score[:, part]) for part in rows)
    sizes, tilts = np.linalg.eigh(sum(each @ each.T for each in moves))
    usual = sizes.sum() / ((BLOCK - 1) * blocks) + 1e-12
    excess = 1 - usual / np.maximum(sizes, usual)
    removed = (tilts * excess) @ tilts.T * _HALF_REMOVED / (_HALF_REMOVED + blocks)
    return np.hstack([(score[:, p] - removed @ score[:, p]).astype(np.float32) for p in rows])


def leak_p_value(
    score: NDArray[np.float32],
    member: NDArray[np.bool_],
    person: NDArray[np.int64],
    reach: Floats | None = None,
) -> float:
    """Against the hypothesis that scores do not depend on who is in. Given the scores, the model
    of a block that leaves a person out is then a random one. Half of the level goes to the sum
    over everyone, and half to the clearest single person. `person` numbers each row's owner.

    A block or two can never show one person. With each row's `reach`, which must not depend on who
    is in, that half goes to a sum that is weighted by it.
    """
    people = person.max() + 1
    moves, inside = np.zeros((people, len(score)), np.float32), np.empty((people, len(score)), bool)
    for part in parts(len(person)):
        np.add.at(moves, person[part], _moves(score[:, part]).T)
        inside[person[part]] = member[:, part].T
    total, variance, least = 0.0, 0.0, 0.0
    for part in parts(people):
        drops = -moves[part].astype(np.float64)
        seen, own = drops.sum(axis=1, where=~inside[part]), (drops**2).sum(axis=1) / BLOCK
        total, variance = total + seen.sum(), variance + own.sum()
        # Chernoff's bound, at the slope that is best for a Gaussian.
        slope = np.maximum(seen, 0) / np.where(own, own, 1)
        tilted = (slope[:, None] * drops).reshape(len(drops), -1, BLOCK)
        bounds = logsumexp(tilted, axis=2, b=1 / BLOCK).sum(axis=1) - slope * seen
        least = min(least, bounds.min())
    overall = ndtr(-total / variance**0.5) if variance else 1.0
    pointed = people * np.exp(least)
    if reach is not None and len(score) < FEWEST_PAIRED:
        weights = np.bincount(person, reach) / np.bincount(person)
        pointed = _chance_of_sum(-moves * weights[:, None], inside)
    return float(min(2 * overall, 2 * pointed, 1))


def _chance_of_sum(drops: Floats, inside: NDArray[np.bool_]) -> float:
    """Return Chernoff's bound on the chance of so large a sum of the drops (people, models) in the
    models without each person."""
    seen, variance = drops.sum(where=~inside), (drops**2).sum() / BLOCK
    if seen <= 0:
        return 1.0
    slopes = seen / variance * np.array([0.5, 1, 2, 4])
    blocks = drops.reshape(-1, BLOCK)
    bounds = [logsumexp(each * blocks, axis=1, b=1 / BLOCK).sum() - each * seen for each in slopes]
    return float(np.exp(min(bounds)))


def parts(rows: int) -> Iterator[slice]:
    """Yield the rows in parts that are small enough to work on at once."""
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE))


def _moves(score: NDArray[np.float32]) -> Floats:
    """Return the scores less their block's mean, in each row's own deviations."""
    blocks = score.astype(np.float64).reshape(-1, BLOCK, score.shape[1])
    moves = (blocks - blocks.mean(axis=1, keepdims=True)).reshape(score.shape)
    scale = np.sqrt((moves**2).mean(axis=0) * BLOCK / (BLOCK - 1))
    return moves / np.where(scale, scale, 1)
