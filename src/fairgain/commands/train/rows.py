"""The rows that a model for use trains on, and what is released about them on the way."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.commands.prepare import data_config
from fairgain.commands.train.config import TrainConfig
from fairgain.commands.train.private_schema import choose_schema, refuse_guessed_forms
from fairgain.data.dataset import Dataset
from fairgain.data.given import load_given
from fairgain.data.schema import Declared
from fairgain.data.schema_file import declared_by, read_schema
from fairgain.data.tables.categories import places
from fairgain.data.tables.encode import encode_table
from fairgain.errors import InputError
from fairgain.groups.cells import MOST_CELLS
from fairgain.privacy.fair import Budget
from fairgain.progress import Progress
from fairgain.release.training import FROM_DATA, secret_generator

_COUNT_EPSILON = 0.02
"""Or that share of an ε below 1."""
_LEAST_SIZE = 50


@dataclass(frozen=True)
class Rows:
    dataset: Dataset
    declared: Declared
    per_unit: int
    """The most rows that enter or leave together."""
    spent: dict[str, Budget]
    """By purpose."""
    outside: tuple[str, ...]
    """What was read from the data without noise."""
    size: int = 0
    """The number of rows, as it may be known."""

    def counted(self, config: TrainConfig) -> "Rows":
        if config.rows:
            dataset, note = (
                self.dataset,
                f"the table has {len(self.dataset):,} rows, far from --rows",
            )
            if not 0.8 < len(dataset) / config.rows < 1.25:
                dataset = replace(
                    dataset,
                    notes=(*dataset.notes, f"{note}; ε holds, but batches are of another size"),
                )
            return replace(
                self,
                dataset=dataset,
                size=config.rows,
                outside=(*self.outside, "the number of rows"),
            )
        epsilon = _COUNT_EPSILON * min([1, *config.epsilon])
        size = round(secret_generator().laplace(len(self.dataset), self.per_unit / epsilon))
        spent = self.spent | {"to count the rows": Budget(epsilon, 0)}
        return replace(self, size=max(size, _LEAST_SIZE), spent=spent)

    def cells(self) -> tuple[NDArray[np.int64], int]:
        """Each row's intersection of groups, and how many the declared lists allow. A value that
        is not listed counts as the first: a group of its own would be mostly noise."""
        dataset, table = self.dataset, self.dataset.table
        if not dataset.groups:
            raise InputError("this method needs each row's group; name the column with --group")
        if table is None:
            return dataset.labels, len(dataset.classes)
        lists = {name: self.declared.values_of(name) for name in dataset.groups}
        for name in (name for name, values in lists.items() if not values):
            raise InputError(f"the schema lists no values of {name!r}; draft it with --group")
        if (count := math.prod(sizes := list(map(len, lists.values())))) > MOST_CELLS:
            raise InputError(f"{' and '.join(lists)} make {count:,} groups; {MOST_CELLS} can train")
        own = [places(table.cells(name), values).clip(0) for name, values in lists.items()]
        return np.ravel_multi_index(own, sizes).astype(np.int64), count


def read_rows(config: TrainConfig, progress: Progress) -> Rows:
    settings = data_config(config)
    dataset = load_given(config.data, settings, progress, keep_table=True)
    most = int(np.unique(dataset.users, return_counts=True)[1].max())
    of_people = config.unit_given(config.user) == "person"
    if of_people and config.user is None and most == 1:
        raise InputError("to cover whole people, name their column with --user")
    per_unit = (config.rows_per_person or most) if of_people else 1
    unsaid = of_people and not config.rows_per_person
    outside = ("the most rows that a person has",) if unsaid else ()
    declared = read_schema(config.schema_file) if config.schema_file else declared_by(dataset)
    if of_people and most > per_unit:
        dataset = _at_most(dataset, per_unit)
    if config.schema_file:
        return Rows(dataset, declared, per_unit, {}, outside)
    if not config.schema_epsilon:
        return Rows(dataset, declared, per_unit, {}, (*FROM_DATA, *outside))
    if dataset.table is None:
        raise InputError("--schema-epsilon is for tables; declare a --schema of these images")
    refuse_guessed_forms(declared, config)
    budget = Budget(config.schema_epsilon, config.delta / 2)
    declared = choose_schema(dataset.table, declared, budget, per_unit, secret_generator())
    settings = settings.model_copy(update={"label": declared.label, "ignore": (), "numeric": ()})
    return Rows(
        encode_table(dataset.table, settings, declared=declared),
        declared,
        per_unit,
        {"to choose the ranges, categories and classes": budget},
        ("the names and types of the columns that were used", *outside),
    )


def _at_most(dataset: Dataset, most: int) -> Dataset:
    """Each person's own draw decides which of their rows stay."""
    draws = pd.Series(secret_generator().random(len(dataset)))
    kept = (draws.groupby(dataset.users).rank(method="first") <= most).to_numpy()
    note = f"{(~kept).sum():,} of the rows are left out, so that nobody has more than {most:,}"
    rows = np.flatnonzero(kept)
    return replace(
        dataset,
        **vars(dataset.records(rows)),
        users=dataset.users[rows],
        groups={name: values[rows] for name, values in dataset.groups.items()},
        notes=(*dataset.notes, note),
        table=dataset.table and dataset.table.where(kept, note),
    )
