"""A data set with its split, and the parts of it that jobs train and score on."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from fairgain.commands.audit.study import Study
from fairgain.data.dataset import Dataset, Rows
from fairgain.data.split import Split, split_dataset
from fairgain.errors import InputError
from fairgain.files import digest
from fairgain.learners.protocol import TrainingSet
from fairgain.shards.job import JobData

NO_ROWS = np.empty(0, dtype=np.int64)


@dataclass(frozen=True)
class Prepared:
    name: str
    dataset: Dataset
    split: Split

    @cached_property
    def most_rows(self) -> int:
        """That any one person has."""
        return int(np.unique(self.dataset.users, return_counts=True)[1].max())

    def rows_per_unit(self, study: Study) -> int:
        """The most rows that enter or leave together, which a claimed ε must cover."""
        return 1 if study.users.unit == "record" else self.most_rows

    def job_data(
        self, *, users: Rows = NO_ROWS, unit: str = "record", reference: Rows = NO_ROWS, test: Rows
    ) -> JobData:
        records, base = self.dataset.records, self.split.base
        further = np.setdiff1d(self.split.candidates, users) if unit == "person" else NO_ROWS
        owners = pd.Index(self.dataset.users[users]).get_indexer(self.dataset.users[further])
        training = TrainingSet(
            records(np.concatenate([base, users, further[owners >= 0]])),
            len(base),
            len(self.dataset.classes),
            self.dataset.schema,
            tuple(owners[owners >= 0].tolist()),
        )
        return JobData(training, records(reference), records(test))

    def save(self, root: Path) -> None:
        self.dataset.save(root / self.name)
        self.split.save(root / self.name / "split.npy")

    @classmethod
    def load(cls, root: Path, name: str) -> "Prepared":
        return cls(name, Dataset.load(root / name), Split.load(root / name / "split.npy"))


def prepare(name: str, dataset: Dataset, study: Study) -> Prepared:
    settings = study.data[name]
    split = split_dataset(
        dataset,
        train_size=settings.train_size,
        train_users=settings.train_users,
        min_records=settings.min_records,
        users=study.users.count,
        named=study.users.ids,
        rng=generator(study.seed, "split"),
    )
    if len(trained := np.unique(dataset.labels[split.base])) < 2:
        raise InputError(
            f"all {len(split.base):,} training rows of {name} have the label "
            f"{dataset.classes[trained[0]]!r}; train on more rows"
        )
    prepared = Prepared(name, dataset, split)
    if study.users.unit == "person" and settings.user is None and prepared.most_rows == 1:
        raise InputError(f"to audit whole people of {name}, name their column with --user")
    return prepared


def generator(seed: int, purpose: str) -> np.random.Generator:
    """A stream that no other purpose shares."""
    return np.random.default_rng(int(digest(seed, purpose), 16))
