"""How good a census's models are, on the rows that each left out."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.data.dataset import Dataset
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.tasks import Task
from fairgain.shards.job import Job
from fairgain.shards.store import Store
from fairgain.studies.screening.people import People
from fairgain.studies.usefulness import Utility

_MOST_TESTED = 10_000
_FEWEST_OF_A_CLASS = 20
"""Of more than two classes, a smaller one has no recall worth showing."""


def rarest_class(data: TrainingSet) -> int | None:
    """Return the class whose recall is shown, as privacy costs it most. Not all tasks have one."""
    if data.classes == 1:
        return None
    classes, counts = np.unique(data.records.labels, return_counts=True)
    enough = counts >= min(_FEWEST_OF_A_CLASS, np.sort(counts)[-2:][0])
    return int(classes[enough][counts[enough].argmin()])


def figures_of_model(
    task: Task, outputs: NDArray[Any], labels: NDArray[Any], rarest: int | None
) -> dict[str, float]:
    right = task.correct(outputs, labels)[labels == rarest]
    return task.figures(outputs, labels) | {
        "recall": float(right.mean()) if len(right) else math.nan
    }


def model_figures(job: Job, store: Store, task: Task) -> dict[str, list[float]]:
    """Return each model's figures, and its seconds."""
    labels, figures = job.data.training.records.labels, defaultdict[str, list[float]](list)
    rarest = rarest_class(job.data.training)
    for shard in store.each(job.stored):
        figures["seconds"] += shard.seconds.tolist()
        for logits, member in zip(shard.scores, shard.member, strict=True):
            rows = np.flatnonzero(~member)
            rows = rows[:: len(rows) // _MOST_TESTED + 1]
            for name, value in figures_of_model(task, logits[rows], labels[rows], rarest).items():
                figures[name].append(value)
    return dict(figures)


def utility_of(figures: Mapping[str, Sequence[float]], people: People, dataset: Dataset) -> Utility:
    """Return the means of those models' figures, under the people's defense."""
    utility = Utility.of(figures["accuracy"], figures["auc"])
    if target := dataset.schema.target:
        utility = utility.of_regression(target, people.task, figures["rmse"])
    if dataset.schema.predicts_tokens:
        utility = utility.of_texts(figures["perplexity"])
    return utility.served(people.defense, dataset.outputs)


def served_recall(recalls: Sequence[float], people: People, dataset: Dataset) -> float | None:
    """Return the mean over the models that left out someone of the class."""
    if not (known := [each for each in recalls if not math.isnan(each)]):
        return None
    return float(people.defense.chance_right(np.array(known), dataset.outputs).mean())
