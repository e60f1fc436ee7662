"""Training each method of a group audit several times."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat

from fairgain.data.dataset import Rows
from fairgain.errors import InputError
from fairgain.game.membership import MultiSample
from fairgain.groups.cells import Cells
from fairgain.learners.networks.learner import Network
from fairgain.learners.networks.settings import Method
from fairgain.learners.protocol import Learner
from fairgain.privacy.dpsgd import remaining_multiplier
from fairgain.runs.job import Job, JobData, Recipe, Shard
from fairgain.runs.runner import Runner
from fairgain.settings import Settings, Several
from fairgain.studies.learners import fitting, levels
from fairgain.studies.prepare import Prepared
from fairgain.studies.study import Study

_RUNS_PER_SHARD = 5
_COUNT_NOISE = 10
"""Counts get this many times the level's noise, as published."""


class GroupSettings(Settings):
    methods: Several[Method] = ("dpsgd", "dpsgd-f", "global-adapt")
    runs: int = Field(5, ge=1)
    learning_rates: Several[PositiveFloat] = ()
    """Each method takes the one with the best validation accuracy."""


@dataclass(frozen=True)
class Trained:
    learner: Network
    job: Job
    runs: Shard
    """Its reference records are the test rows, and its accuracy is on the validation rows."""


def scored_rows(prepared: Prepared) -> Rows:
    """Nobody is audited here, so the candidates are test rows too."""
    return np.concatenate([prepared.split.candidates, prepared.split.test])


def method_jobs(
    prepared: Prepared, cells: Cells, study: Study, settings: GroupSettings, runner: Runner
) -> dict[str, list[Job]]:
    """For each method, a job for each learning rate."""
    [name] = study.learners
    [plain, *others] = levels(prepared, study, name, {})
    if others or not isinstance(plain, Network):
        raise InputError("a group audit takes one network, at one sigma or epsilon")
    data = _job_data(prepared, cells)
    jobs: dict[str, list[Job]] = {}
    for method in dict.fromkeys(("non-private", *settings.methods)):
        for rate in settings.learning_rates or [plain.learning_rate]:
            learner = fitting(prepared, name, _at_equal_epsilon(plain, method, rate))
            device = runner.device_type(learner)
            recipe = Recipe(learner, MultiSample(), "groups", study.seed, device, _RUNS_PER_SHARD)
            jobs.setdefault(method, []).append(Job(data, recipe, settings.runs))
    return jobs


def train_methods(jobs: dict[str, list[Job]], runner: Runner) -> dict[str, Trained]:
    runner.complete([job for own in jobs.values() for job in own], "train")
    best = {}
    for method, own in jobs.items():
        tried = [(job, runner.store.load(job.stored)) for job in own]
        job, runs = max(tried, key=lambda each: each[1].accuracy.mean())
        assert isinstance(job.recipe.learner, Network)
        best[method] = Trained(job.recipe.learner, job, runs)
    return best


def _at_equal_epsilon(plain: Network, method: str, rate: float) -> Learner:
    """A method that also releases counts pays for them with more noise on its gradients."""
    changes: dict[str, Any] = {"method": method, "learning_rate": rate}
    if plain.model_copy(update=changes).releases_counts:
        counts = _COUNT_NOISE * plain.sigma
        changes |= {"count_sigma": counts, "sigma": remaining_multiplier(plain.sigma, counts)}
    return plain.model_copy(update=changes)


def _job_data(prepared: Prepared, cells: Cells) -> JobData:
    """A table's numbers are standardised, as in the published recipes."""
    dataset, split = prepared.dataset, prepared.split
    if dataset.features.ndim == 2:
        features = np.array(dataset.features, dtype=np.float32)
        numbers = np.setdiff1d(np.arange(features.shape[1]), dataset.schema.indicators)
        values = features[:, numbers]
        deviation = values.std(axis=0)
        features[:, numbers] = (values - values.mean(axis=0)) / np.where(deviation, deviation, 1)
        prepared = replace(prepared, dataset=replace(dataset, features=features))
    data = prepared.job_data(reference=scored_rows(prepared), test=split.validation)
    groups = {"groups": cells.of_row[split.base], "group_count": cells.count}
    return replace(data, training=replace(data.training, **groups))  # type: ignore[arg-type]
