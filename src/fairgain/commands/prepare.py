"""A data set with its split, and the parts of it that jobs train and score on."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from fairgain.audit.config import Accounting
from fairgain.commands.doubts import with_copies
from fairgain.commands.options import Command
from fairgain.data.config import DataConfig
from fairgain.data.dataset import Dataset, Rows
from fairgain.data.given import source_of
from fairgain.data.schema import Target
from fairgain.data.split import Split, split_dataset
from fairgain.errors import InputError
from fairgain.files import digest
from fairgain.game.canaries import add_canaries
from fairgain.game.config import UnitConfig, UserConfig
from fairgain.learners.protocol import Learner, TrainingSet
from fairgain.privacy.guarantee import Guarantee
from fairgain.shards.job import JobData

NO_ROWS = np.empty(0, dtype=np.int64)


class DataFacts(BaseModel, frozen=True):
    dataset: str
    kind: str
    sha256: str
    rows: int
    train_size: int
    """Of the base set, which fixes the sampling rate, the steps and ε."""
    mean_train_size: int | None = None
    """How many rows a model gets on average, the audited users' included."""
    rows_left_out: int
    classes: list[str]
    select: str
    unit: str
    rows_per_unit: int
    most_rows: int
    """That any one person has."""
    min_records: int
    notes: list[str]
    target: Target | None = None
    """For a regression, which has no classes."""
    canaries: int = 0
    label: str | None = None
    majority_accuracy: float | None = None
    """Of always answering the training rows' commonest class, where accuracy is measured."""
    ids: str = ""
    """What a user's id refers to."""

    def claim(self, learner: Learner, terms: Accounting) -> Guarantee | None:
        return learner.guarantee(self.train_size, terms.delta, self.rows_per_unit, terms.accountant)


@dataclass(frozen=True)
class Prepared:
    name: str
    dataset: Dataset
    split: Split
    unit: str = "record"
    held_out: int = 0
    """So many of the last rows are another table's, which a trained model has not seen."""

    @cached_property
    def most_rows(self) -> int:
        """That any one person has."""
        return int(np.unique(self.dataset.users, return_counts=True)[1].max())

    @property
    def canaries(self) -> Rows:
        end = len(self.dataset) - self.held_out
        return np.arange(end - self.dataset.canaries, end)

    def with_canaries(self, count: int, seed: int) -> "Prepared":
        """They are in no part of the split."""
        if not count:
            return self
        return replace(self, dataset=add_canaries(self.dataset, count, generator(seed, "canaries")))

    @property
    def rows_per_unit(self) -> int:
        """The most rows that enter or leave together, which a claimed ε must cover."""
        return 1 if self.unit == "record" else self.most_rows

    def together(self, rows: Rows) -> Rows | None:
        """Number the rows that enter and leave together, or return None if each goes alone."""
        return None if self.unit == "record" else pd.factorize(self.dataset.users[rows])[0]

    def claim(self, learner: Learner, terms: Accounting) -> Guarantee | None:
        """Of one model on the base set."""
        size = len(self.split.base)
        return learner.guarantee(size, terms.delta, self.rows_per_unit, terms.accountant)

    def with_epsilon(self, learner: Learner, epsilon: float, terms: Accounting) -> Learner:
        size, rows = len(self.split.base), self.rows_per_unit
        return learner.with_epsilon(epsilon, size, terms.delta, rows, terms.accountant)

    def facts(self, *, select: str = "spread", min_records: int = 1) -> DataFacts:
        dataset, base = self.dataset, self.split.base
        own = len(dataset) - dataset.canaries - self.held_out
        return DataFacts(
            dataset=self.name,
            kind="table" if dataset.features.ndim == 2 else "image",
            sha256=dataset.digest,
            rows=own,
            train_size=len(base),
            rows_left_out=own - len(np.setdiff1d(base, self.canaries)),
            classes=list(dataset.classes),
            select=select,
            unit=self.unit,
            rows_per_unit=self.rows_per_unit,
            most_rows=self.most_rows,
            min_records=min_records,
            notes=list(self._notes),
            target=dataset.schema.target,
            canaries=dataset.canaries,
            label=dataset.column_of("label") or "label",
            majority_accuracy=self.majority_accuracy(self.split.test),
            ids=_about_ids(dataset),
        )

    def majority_accuracy(self, rows: Rows) -> float | None:
        """On those rows, or without any on the base set."""
        labels, base = self.dataset.labels, self.split.base
        if self.dataset.schema.target:
            return None
        return float(
            (labels[rows if len(rows) else base] == np.bincount(labels[base]).argmax()).mean()
        )

    @cached_property
    def _notes(self) -> list[str]:
        return with_copies(self.dataset, len(self.dataset) - self.dataset.canaries - self.held_out)

    def job_data(self, *, users: Rows = NO_ROWS, reference: Rows = NO_ROWS, test: Rows) -> JobData:
        """Users who are in the base set are taken out of it, and its size stays the planned one."""
        records, base, ids = self.dataset.records, self.split.base, self.dataset.users
        pool = np.append(self.split.candidates, base) if self.unit == "person" else NO_ROWS
        further = np.setdiff1d(pool, users)
        owners = pd.Index(ids[users]).get_indexer(ids[further]) if len(further) else NO_ROWS
        varying = np.append(users, further[owners >= 0])
        always = base[~np.isin(base, varying)]
        training = TrainingSet(
            records(np.append(always, varying)),
            len(always),
            self.dataset.outputs,
            self.dataset.schema,
            tuple(owners[owners >= 0].tolist()),
            planned_size=len(base) if len(always) < len(base) else None,
        )
        return JobData(training, records(reference), records(test))

    def save(self, root: Path) -> None:
        self.dataset.save(root / self.name)
        self.split.save(root / self.name / "split.npy")

    @classmethod
    def load(cls, root: Path, name: str, unit: str) -> "Prepared":
        return cls(name, Dataset.load(root / name), Split.load(root / name / "split.npy"), unit)


def _about_ids(dataset: Dataset) -> str:
    if column := dataset.column_of("user"):
        return f"An id is a value of the column {column}."
    if dataset.features.ndim == 2:
        return (
            "An id is a row's number, counted from 0 below the header; for a DataFrame, its index."
        )
    return "An id is the data set's own name for a person, or else the number of an image, from 0."


def data_config(config: Command) -> DataConfig:
    if config.out == "":
        raise InputError("out is empty; name a folder")
    settings = config.part(DataConfig, source=source_of(config.data))
    if settings.train_users and "train_size" not in config.model_fields_set:
        return settings.part(DataConfig, train_size="all")
    return settings


def prepare(
    name: str, dataset: Dataset, settings: DataConfig, seed: int, users: UserConfig | None = None
) -> Prepared:
    """Without `users`, nobody is set aside to be audited."""
    split = split_dataset(
        dataset,
        train_size=settings.train_size,
        train_users=settings.train_users,
        min_records=settings.min_records,
        users=users.count if users and not users.from_census else 0,
        named=users.ids if users else (),
        rng=generator(seed, "split"),
    )
    unit = (users or UnitConfig()).unit_given(settings.user)
    prepared = checked(Prepared(name, dataset, split, unit), settings)
    return prepared.with_canaries(users.canaries if users else 0, seed)


def checked(prepared: Prepared, settings: DataConfig) -> Prepared:
    name, dataset, split = prepared.name, prepared.dataset, prepared.split
    if len(trained := np.unique(dataset.labels[split.base])) < 2:
        which = f"the label {dataset.classes[trained[0]]!r}" if dataset.classes else "one label"
        raise InputError(
            f"all {len(split.base):,} training rows of {name} have {which}; train on more rows"
        )
    if prepared.unit == "person" and settings.user is None and prepared.most_rows == 1:
        raise InputError(f"to audit whole people of {name}, name their column with --user")
    return prepared


def generator(seed: int, purpose: str) -> np.random.Generator:
    """A stream that no other purpose shares."""
    return np.random.default_rng(int(digest(seed, purpose), 16))


def refuse_regression(dataset: Dataset, command: str) -> None:
    if target := dataset.schema.target:
        raise InputError(f"{command} needs classes, and {target.name!r} is read as a regression")
