"""Dividing people between the base set and the three held-out parts."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

import numpy as np

from fairgain.data.config import Sampling
from fairgain.data.dataset import Dataset, Rows
from fairgain.errors import InputError
from fairgain.files import replacing

_BASE_SHARE = 0.8
_MOST_HELD_OUT_ROWS = 10_000
"""In each held-out part. Every shadow model is scored on the test rows, so more would cost time."""
_LEAST_CANDIDATES = 2
_LEAST_OTHER_USERS = 10
_LEAST_PEOPLE = _LEAST_CANDIDATES + _LEAST_OTHER_USERS
_CANDIDATES_PER_USER = 5
"""Where people have many rows each, the limit on rows alone would leave nobody to choose from."""


@dataclass(frozen=True)
class Split:
    """Row numbers, in random order of people. No person has rows in two parts."""

    base: Rows
    """The base set D0, on which every shadow model trains."""
    candidates: Rows
    """The audited users are chosen from these."""
    test: Rows
    validation: Rows

    def save(self, path: Path) -> None:
        with replacing(path) as temporary, temporary.open("wb") as file:
            for part in fields(self):
                np.save(file, getattr(self, part.name))

    @classmethod
    def load(cls, path: Path) -> "Split":
        with path.open("rb") as file:
            return cls(*(np.load(file) for _ in fields(cls)))


def split_dataset(
    dataset: Dataset,
    *,
    train_size: int | Literal["all"],
    train_users: int | None = None,
    min_records: int = 1,
    users: int = 0,
    named: Sequence[str] = (),
    rng: np.random.Generator,
) -> Split:
    """The candidates hold `users` people, the `named` among them.

    The base set has at most `train_size` rows, of people with at least `min_records` rows: those
    of `train_users` such people, or else at most 80% of all rows.
    Of the held-out rows, half are candidates, 30% test and 20% validate.
    """
    ids, first_row, person = np.unique(dataset.users, return_index=True, return_inverse=True)
    if unknown := sorted(set(named) - set(ids.tolist())):
        raise InputError(f"user {unknown[0]!r} is not in the data")
    most = min(len(ids) // 2, len(ids) - _LEAST_OTHER_USERS)
    if train_users is None and most < _LEAST_CANDIDATES:
        raise InputError(f"the data has {len(ids)} people; an audit needs at least {_LEAST_PEOPLE}")
    if train_users is None and users > most:
        raise InputError(
            f"cannot audit {users} users of data with {len(ids)} people; "
            f"pass --users {most} or fewer, or measure everyone with `fairgain census`"
        )

    queue = rng.permutation(np.argsort(first_row))
    queue = queue[np.argsort(~np.isin(ids[queue], list(named)), kind="stable")]
    sizes = np.bincount(person)
    wanted = len(dataset) if train_users else int(_BASE_SHARE * len(dataset))
    wanted = wanted if train_size == "all" else min(wanted, train_size)
    held_out, others = len(dataset) - wanted, len(ids) - 1
    if chosen := train_users is not None or min_records > 1:
        eligible = queue[(sizes[queue] >= min_records) & ~np.isin(ids[queue], list(named))]
        trainers = _choose(eligible, sizes, train_users, min_records, wanted, users)
        queue = np.concatenate([queue[~np.isin(queue, trainers)], trainers])
        held_out, others = len(dataset) - sizes[trainers].sum(), len(ids) - len(trainers)
    rows = np.argsort(np.argsort(queue)[person], kind="stable")
    ends = np.concatenate([[0], np.cumsum(sizes[queue])])

    def after(start: int, size: float, later_parts: int) -> int:
        """Where a part of about `size` rows ends, leaving a person for each later part."""
        end = int(np.searchsorted(ends, ends[start] + min(round(size), _MOST_HELD_OUT_ROWS)))
        return min(max(end, start + 1), others - later_parts)

    candidates = max(after(0, 0.5 * held_out, 2), users, _LEAST_CANDIDATES)
    if chosen:
        candidates = max(candidates, min(_CANDIDATES_PER_USER * users, others // 2))
    test = after(candidates, 0.3 * held_out, 1)
    validation = after(test, held_out - round(0.5 * held_out) - round(0.3 * held_out), 0)
    return Split(
        base=rows[ends[others if chosen else validation] :][-wanted:],
        candidates=rows[: ends[candidates]],
        test=rows[ends[candidates] : ends[test]],
        validation=rows[ends[test] : ends[validation]],
    )


def sample_people(dataset: Dataset, config: Sampling, rng: np.random.Generator) -> Split:
    """For a census: nobody is held out, and the base set keeps the table's order."""
    _, person, sizes = np.unique(dataset.users, return_inverse=True, return_counts=True)
    queue = rng.permutation(np.flatnonzero(sizes >= config.min_records))
    if len(queue) < (config.train_users or 0):
        raise InputError(
            f"only {len(queue):,} people are eligible; lower --train-users or --min-records"
        )
    queue = queue[: config.train_users]
    if config.train_size != "all":
        queue = queue[np.cumsum(sizes[queue]) <= config.train_size]
    if len(queue) < _LEAST_PEOPLE:
        raise InputError(
            f"a census needs at least {_LEAST_PEOPLE} people, but {len(queue)} of the "
            f"{len(sizes):,} in the data would take part"
        )
    rows = np.flatnonzero(np.isin(person, queue))
    return Split(rows, rows[:0], rows[:0], rows[:0])


def _choose(
    eligible: Rows, sizes: Rows, train_users: int | None, min_records: int, rows: int, users: int
) -> Rows:
    """The last of the eligible people: `train_users` of them, or enough for so many `rows`."""
    if len(eligible) < (train_users or 1):
        raise InputError(
            f"the base set needs {train_users or 1:,} of the people with at least {min_records:,} "
            f"record(s), but only {len(eligible):,} of {len(sizes):,} are eligible; "
            "lower --train-users or --min-records"
        )
    room = len(sizes) - users - 2  # The test and validation parts need a person each.
    if train_users is None:
        enough = int(np.searchsorted(np.cumsum(sizes[eligible[::-1]]), rows)) + 1
        return eligible[-min(enough, room) :]
    if train_users > room:
        most = len(sizes) - train_users - 2
        raise InputError(
            f"cannot audit {users} users when {train_users:,} of {len(sizes):,} people train; "
            + (f"pass --users {most} or fewer, or " if most >= 2 else "")
            + "lower --train-users"
        )
    return eligible[-train_users:]
