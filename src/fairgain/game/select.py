"""Choosing the audited users among the held-out candidates."""

import numpy as np
from numpy.typing import NDArray

from fairgain.game.config import UserConfig

_POSITIONS = (4 / 8, 5 / 8, 6 / 8, 7 / 8, 1.0)


def choose_users(
    users: NDArray[np.str_],
    accuracy: NDArray[np.float64],
    settings: UserConfig,
    rng: np.random.Generator,
) -> NDArray[np.int64]:
    """The position of one record for each audited user: their least accurate one.

    `users` and `accuracy` describe the candidate records. Most accuracies tie at 0 or 1, so ties
    are broken at random.
    """
    ids, person = np.unique(users, return_inverse=True)
    worst_first = np.lexsort((rng.random(len(users)), accuracy, person))
    record = worst_first[np.searchsorted(person[worst_first], np.arange(len(ids)))]
    if settings.ids:
        return record[np.searchsorted(ids, settings.ids)]
    if settings.select == "random":
        return rng.choice(record, settings.count, replace=False)
    mean_accuracy = (np.bincount(person, accuracy) / np.bincount(person)).round(12)
    best_first = np.lexsort((rng.random(len(ids)), -mean_accuracy))
    return record[best_first[_spread(len(ids), settings.count)]]


def _spread(candidates: int, count: int) -> NDArray[np.int64]:
    """A fifth of `count` from each position; a run moves up where it would meet the next."""
    runs: list[NDArray[np.int64]] = []
    end = candidates
    for position, share in zip(_POSITIONS[::-1], np.array_split(range(count), 5), strict=True):
        count -= len(share)
        start = min(max(int(position * candidates), count), end - len(share))
        runs.insert(0, np.arange(start, start + len(share)))
        end = start
    return np.concatenate(runs)
