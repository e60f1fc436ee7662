"""A data set with its split, and the parts of it that jobs train and score on."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel

from fairgain.audit.config import Accounting
from fairgain.data.config import DataConfig
from fairgain.data.copies import clusters_of, exact_numbers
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
from fairgain.studies.doubts import with_copies
from fairgain.studies.options import CommandConfig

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
    predicts_tokens: bool = False
    """Whether the task is a text's next token, so that there is no label."""

    def claim(self, learner: Learner, terms: Accounting) -> Guarantee | None:
        return learner.guarantee(self.train_size, terms.delta, self.rows_per_unit, terms.accountant)

    def claim_for_rows(self, learner: Learner, terms: Accounting, rows: int) -> Guarantee | None:
        """Return the claim that covers so many rows together, if one holds at the audit's δ."""
        claim = self.claim(learner, terms)
        if claim is None or rows <= self.rows_per_unit:
            return claim
        if learner.declares:  # Copies may be several people's, whatever unit is declared.
            claim = claim.for_group(rows)
            return claim if claim.delta <= terms.delta else None
        try:
            return learner.guarantee(self.train_size, terms.delta, rows, terms.accountant)
        except InputError:  # Its own δ, grown for so many rows, is above the audit's.
            return None


@dataclass(frozen=True)
class Prepared:
    name: str
    dataset: Dataset
    split: Split
    unit: str = "record"
    held_out: int = 0
    """So many of the last rows are another table's, which a trained model has not seen."""
    joins_copies: bool = False
    """Whether a record's exact copies enter and leave with it."""

    @cached_property
    def most_rows(self) -> int:
        """The most rows that any one person has."""
        return int(np.unique(self.dataset.users, return_counts=True)[1].max())

    @property
    def canaries(self) -> Rows:
        end = len(self.dataset) - self.held_out
        return np.arange(end - self.dataset.canaries, end)

    def with_canaries(self, count: int, seed: int) -> "Prepared":
        """Return the data with canaries, which are in no part of the split."""
        if not count:
            return self
        return replace(self, dataset=add_canaries(self.dataset, count, generator(seed, "canaries")))

    @property
    def rows_per_unit(self) -> int:
        """The rows that a claimed ε covers together. A record's copies are not among them."""
        return 1 if self.unit == "record" else self.most_rows

    @cached_property
    def copies(self) -> Rows:
        """For each row, the first row of the copies that it leaves with, or else its own number.

        Held-out rows are matched like any others, or the attack on a trained model could tell
        them from its members by how they vary.
        """
        if not self.joins_copies:
            return np.arange(len(self.dataset))
        return clusters_of(self._exact_numbers, alone=self.canaries)

    @cached_property
    def _exact_numbers(self) -> Rows:
        return exact_numbers(self.dataset)

    def together(self, rows: Rows) -> Rows | None:
        """Number the rows that enter and leave together, or return None if each goes alone."""
        if self.unit == "person":
            return pd.factorize(self.dataset.users[rows])[0]
        numbers, clusters = pd.factorize(self.copies[rows])
        return numbers if len(clusters) < len(rows) else None

    def clusters(self, rows: Rows) -> Rows:
        """Return a number for each row, which a person's rows and their copies share."""
        return pd.factorize(self.dataset.users[self.copies[rows]])[0]

    def without_repeats(self, rows: Rows) -> Rows:
        """Return those rows in their order, with only the first of each cluster of copies."""
        return rows[~pd.Index(self.copies[rows]).duplicated()]

    def are_copies(self, rows: Rows, *, of: Rows) -> NDArray[np.bool_]:
        """Return which `rows` are among the others, or leave with one of them as its copy."""
        return np.isin(self.copies[rows], self.copies[of])

    @property
    def usual_copies(self) -> int:
        """How many rows leave with the median row of the base set, itself included."""
        clusters = self.copies[self.split.base]
        return int(np.median(np.bincount(clusters)[clusters]))

    def claim(self, learner: Learner, terms: Accounting) -> Guarantee | None:
        """Return the claim of one model on the base set."""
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
            kind="image" if dataset.features.ndim > 2 or dataset.schema.pictures else "table",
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
            predicts_tokens=dataset.schema.predicts_tokens,
        )

    def majority_accuracy(self, rows: Rows) -> float | None:
        """Return the commonest class's accuracy on those rows, or without any on the base set."""
        labels, base = self.dataset.labels, self.split.base
        if not self.dataset.classes:
            return None
        return float(
            (labels[rows if len(rows) else base] == np.bincount(labels[base]).argmax()).mean()
        )

    @cached_property
    def _notes(self) -> list[str]:
        own = len(self.dataset) - self.dataset.canaries - self.held_out
        joined = self.joins_copies and pd.Index(self._exact_numbers[:own]).has_duplicates
        return with_copies(self.dataset, own, joined=joined)

    def job_data(self, *, users: Rows = NO_ROWS, reference: Rows = NO_ROWS, test: Rows) -> JobData:
        """Return what a job needs, with the `users` and the rows that leave with them as varying.

        Those rows are taken out of the base set, and its size stays the planned one.
        """
        records, base = self.dataset.records, self.split.base
        of_people = self.unit == "person"
        ids = self.dataset.users if of_people else self.copies
        pool = np.append(self.split.candidates, base) if of_people else base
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
    def of(
        cls, name: str, dataset: Dataset, split: Split, units: UnitConfig, user_column: str | None
    ) -> "Prepared":
        """Return that data with the unit that the options mean for it."""
        unit, joins_copies = units.unit_given(user_column), units.joins_copies(user_column)
        return cls(name, dataset, split, unit, joins_copies=joins_copies)

    @classmethod
    def load(cls, root: Path, name: str, unit: str, *, joins_copies: bool = False) -> "Prepared":
        dataset, split = Dataset.load(root / name), Split.load(root / name / "split.npy")
        return cls(name, dataset, split, unit, joins_copies=joins_copies)


def _about_ids(dataset: Dataset) -> str:
    if column := dataset.column_of("user"):
        return f"An id is a value of the column {column}."
    if dataset.schema.pictures:
        return "An id is a picture's relative path."
    if dataset.features.ndim == 2:
        return (
            "An id is a row's number, counted from 0 below the header; for a DataFrame, its index."
        )
    return "An id is the data set's own name for a person, or else the number of an image, from 0."


def data_config(config: CommandConfig) -> DataConfig:
    if config.out == "":
        raise InputError("out is empty; name a folder")
    settings = config.part(
        DataConfig, source=source_of(config.data), tokenizer=getattr(config, "tokenizer", None)
    )
    if settings.train_users and "train_size" not in config.model_fields_set:
        return settings.part(DataConfig, train_size="all")
    return settings


def prepare(
    name: str, dataset: Dataset, settings: DataConfig, seed: int, users: UserConfig | None = None
) -> Prepared:
    """Return the data with its split. Without `users`, nobody is set aside to be audited."""
    split = split_dataset(
        dataset,
        train_size=settings.train_size,
        train_users=settings.train_users,
        min_records=settings.min_records,
        users=users.count if users and not users.from_census else 0,
        named=users.ids if users else (),
        rng=generator(seed, "split"),
    )
    prepared = Prepared.of(name, dataset, split, users or UnitConfig(), settings.user)
    return checked(prepared, settings).with_canaries(users.canaries if users else 0, seed)


def checked(prepared: Prepared, settings: DataConfig) -> Prepared:
    name, dataset, split = prepared.name, prepared.dataset, prepared.split
    trained = np.unique(dataset.labels[split.base])
    if len(trained) < 2 and not dataset.schema.predicts_tokens:
        which = f"the label {dataset.classes[trained[0]]!r}" if dataset.classes else "one label"
        raise InputError(
            f"all {len(split.base):,} training rows of {name} have {which}; train on more rows"
        )
    if prepared.unit == "person" and settings.user is None and prepared.most_rows == 1:
        raise InputError(f"to audit whole people of {name}, name their column with --user")
    return prepared


def generator(seed: int, purpose: str) -> np.random.Generator:
    """Return a stream that no other purpose shares."""
    return np.random.default_rng(int(digest(seed, purpose), 16))


def refuse_regression(dataset: Dataset, command: str) -> None:
    if target := dataset.schema.target:
        raise InputError(f"{command} needs classes, and {target.name!r} is read as a regression")
    if dataset.schema.predicts_tokens:
        raise InputError(f"{command} needs classes; name their column with --label")
