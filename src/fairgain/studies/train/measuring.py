"""Who trains a model and who measures it, and the epoch that those choose."""

import math
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fairgain.data.dataset import Dataset, Records
from fairgain.data.schema import Declared
from fairgain.data.tables.categories import keys_of, places
from fairgain.data.tables.cells import TEXT
from fairgain.data.tables.columns import ID_NAME
from fairgain.errors import InputError
from fairgain.groups.cells import MOST_CELLS, intersect
from fairgain.groups.stopping import stop_on_public
from fairgain.privacy.histograms import Noise
from fairgain.progress import Progress
from fairgain.release.ledger import secret_generator
from fairgain.release.measuring import Group, Measuring
from fairgain.release.training import Trained
from fairgain.studies.train.config import TrainConfig
from fairgain.studies.train.rows import GivenRows, capped, read_rows

_TOLERANCE = 0.01
_OVERLAP = 0.005
"""So much more often than training rows repeat each other, held-out rows may repeat them."""


def groups_of(dataset: Dataset, declared: Declared) -> dict[str, Group]:
    """Return each --group column by its listed values. One without any is left out."""
    if (table := dataset.table) is None:
        return {name: Group(dataset.classes, dataset.labels) for name in dataset.groups}
    lists = {name: declared.values_of(name) for name in dataset.groups}
    return {n: Group(own, places(table.cells(n), own)) for n, own in lists.items() if own}


def cells_of(groups: dict[str, Group], named: tuple[str, ...]) -> tuple[NDArray[np.int64], int]:
    """Return each row's intersection of the groups, and how many there can be.

    A value that is not listed counts as the first: a group of its own would be mostly noise.
    """
    if not named:
        raise InputError("this method needs each row's group; name the column with --group")
    if len(groups) < len({name.casefold() for name in named}):
        raise InputError(
            f"no value of {' or of '.join(named)} is common enough to be chosen privately; list "
            "the groups in a --schema"
        )
    sizes = [len(group.values) for group in groups.values()]
    if (count := math.prod(sizes)) > MOST_CELLS:
        raise InputError(f"{' and '.join(groups)} make {count:,} groups; {MOST_CELLS} can train")
    codes = [group.codes.clip(0) for group in groups.values()]
    return np.ravel_multi_index(codes, sizes).astype(np.int64), count


def who_measures(dataset: Dataset, config: TrainConfig) -> NDArray[np.bool_]:
    """Return which rows measure. Each person's own coin decides, so nobody moves anyone else."""
    person = pd.factorize(dataset.users)[0] if config.of_people else np.arange(len(dataset))
    return (secret_generator().random(len(dataset)) < config.measuring_share)[person]


def read_held_out(config: TrainConfig, own: GivenRows, most: int, progress: Progress) -> GivenRows:
    """Return the held-out rows, with at most so many of a person, and none of anyone who trains."""
    changes = {} if config.of_people else {"user": None}
    other = read_rows(config.held_out, config, progress, ignore=(), **changes)
    _refuse_training_rows(own.contents, other.contents)
    if config.of_people:
        ids, own_ids = (keys_of(pa.array(each.people.tolist(), TEXT)) for each in (other, own))
        if (trains := pd.Index(ids).isin(own_ids)).all():
            raise InputError("all of its people are in the training table; hold out others")
        if trains.any():
            note = f"{trains.sum():,} held-out rows are left out: their people train"
            other = other.where(~trains, note)
        other = capped(other, most)
    return other


def _refuse_training_rows(own: pd.DataFrame, other: pd.DataFrame) -> None:
    shared = list(own.columns.intersection(other.columns))
    # A copy of the table may have been numbered anew.
    shared = [n for n in shared if not (n == "column1" or ID_NAME.search(n))] or shared
    if not shared:
        return
    keys, held = (pd.util.hash_pandas_object(each[shared], index=False) for each in (own, other))
    seen, usual = held.isin(keys).mean(), keys.duplicated(keep=False).mean()
    by_chance = (
        usual + _OVERLAP + 4 * np.sqrt(usual * (1 - usual) * (1 / len(held) + 2 / len(keys)))
    )
    if seen > by_chance or np.array_equal(np.sort(keys), np.sort(held)):
        raise InputError(
            f"it has the training rows: {seen:.0%} of its own are among them; hold out only rows "
            "that do not train"
        )


def joined(parts: list[Measuring]) -> Measuring:
    features, labels = (
        np.concatenate([getattr(part.records, name) for part in parts])
        for name in ("features", "labels")
    )
    groups = {
        name: Group(
            group.values, np.concatenate([list(p.groups.values())[at].codes for p in parts])
        )
        for at, (name, group) in enumerate(parts[0].groups.items())
    }
    return Measuring(Records(features, labels), groups)


def stop_early(
    trained: Trained, epochs: list[dict[str, Any]], part: Measuring, noise: Noise
) -> int:
    """Give the network the weights of the fairest of the accurate epochs, counted from 1."""
    [network], records = trained.models.learned, part.records
    cells, count = cells_of(part.groups, tuple(part.groups))

    def hits(weights: dict[str, Any]) -> NDArray[Any]:
        network.load_state_dict(weights)
        [logits] = trained.models.scores(records.features)
        return np.bincount(cells, trained.data.task.correct(logits, records.labels), count)

    exact = np.array([np.bincount(cells, minlength=count), *map(hits, epochs)])
    norm = len(exact) ** 0.5  # A row adds at most 1 to one cell of each line.
    sizes, *noisy = norm * noise.added_to(exact / norm)
    places = np.unravel_index(np.arange(count), [len(g.values) for g in part.groups.values()])
    grid = intersect(
        {name: each.astype(str) for name, each in zip(part.groups, places, strict=True)}
    )
    groups = np.column_stack(list(grid.groups.values()))[grid.of_row].astype(float)
    epoch = stop_on_public(np.array(noisy), sizes.clip(min=1), groups, _TOLERANCE)
    network.load_state_dict(epochs[epoch])
    return epoch + 1
