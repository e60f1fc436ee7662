"""Training each method of a group audit several times."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from fairgain.audit.config import Accounting
from fairgain.data.dataset import Rows
from fairgain.errors import Diverged, InputError, not_found
from fairgain.game.designs import MultiSample
from fairgain.groups.cells import Cells
from fairgain.learners.methods import FAIR_METHODS, NON_PRIVATE
from fairgain.learners.protocol import Learner
from fairgain.learners.registry import make_learner, setting_names
from fairgain.shards.job import Job, JobData, Recipe, Shard
from fairgain.shards.runner import Runner
from fairgain.studies.groups.config import FAIR_SETTINGS, GroupsConfig
from fairgain.studies.learners import LearnerEntry, fitting
from fairgain.studies.prepare import Prepared

_RUNS_PER_SHARD = 5


@dataclass(frozen=True)
class BestRuns:
    learner: Learner
    job: Job
    runs: Shard
    """Its reference records are the test rows, and its accuracy is on the validation rows."""


@dataclass(frozen=True)
class SweepPoint:
    """All methods on one training set, at one choice of settings."""

    prepared: Prepared
    jobs: dict[str, list[Job]]
    """For each method, a job for each learning rate."""

    def best(self, runner: Runner) -> dict[str, BestRuns]:
        best = {}
        for method, own in self.jobs.items():
            tried = [(job, runner.store.load(job.stored)) for job in own]
            job, runs = max(tried, key=lambda each: each[1].accuracy.mean())
            best[method] = BestRuns(job.recipe.learner, job, runs)
        return best


def train_trials(trials: list[SweepPoint], runner: Runner) -> tuple[list[SweepPoint], list[str]]:
    """Train all points, and return them without the learning rates that diverge.

    A method needs one.
    """
    notes = []
    while True:
        try:
            jobs = [job for each in trials for own in each.jobs.values() for job in own]
            runner.complete(jobs, "train")
        except Diverged as error:

            def kept(job: Job, failed: Diverged = error) -> bool:
                return (job.data.digest, job.recipe.learner.identity()) != failed.setting

            trials = [
                replace(each, jobs={m: list(filter(kept, own)) for m, own in each.jobs.items()})
                for each in trials
            ]
            if all(map(kept, jobs)) or not all(all(each.jobs.values()) for each in trials):
                raise
            notes.append(f"{error.finding.capitalize()}, so that rate is left out")
        else:
            return trials, notes


def scored_rows(prepared: Prepared) -> Rows:
    """Return the test rows. Nobody is audited here, so the candidates are test rows too."""
    return np.concatenate([prepared.split.candidates, prepared.split.test])


def plan_trials(
    prepared: Prepared,
    cells: Cells,
    name: str,
    entry: LearnerEntry,
    config: GroupsConfig,
    runner: Runner,
) -> list[SweepPoint]:
    """Return the audit itself, and then each point of its sweeps."""
    prepared = _standardised(prepared)

    @cache
    def training(size: int | None) -> tuple[Prepared, JobData]:
        cut = _with_minority(prepared, cells, config.minority, size) if size else prepared
        return cut, _job_data(cut, cells)

    def job(data: JobData, learner: Learner, method: str) -> Job:
        device = runner.device_type(learner)
        together = learner.models_per_shard(data.training, device) >= _RUNS_PER_SHARD
        most = _RUNS_PER_SHARD if together else 1
        recipe = Recipe(learner, MultiSample(), "groups", config.seed, device, most)
        return Job(data, recipe, config.runs, method)

    trials: list[SweepPoint] = []
    for setting, value in [("", 0), *config.sweeps.points]:
        cut, data = training(int(value) if setting == "minority_size" else config.minority_size)
        plain = _plain(cut, name, entry, config, setting, value)
        jobs = {
            method: [job(data, each, method) for each in _learners(method, plain, cut, config)]
            for method in config.trained
        }
        if setting in ("clip", "sigma", "epsilon"):  # None touches the training without privacy.
            jobs[NON_PRIVATE.name] = trials[0].jobs[NON_PRIVATE.name]
        trials.append(SweepPoint(cut, jobs))
    return trials


def _plain(
    prepared: Prepared,
    name: str,
    entry: LearnerEntry,
    terms: Accounting,
    setting: str,
    value: float,
) -> Learner:
    """Return DP-SGD at one point of a sweep."""
    changes = {setting: value} if setting in ("clip", "batch_size", "epochs") else {}
    [plain, *others] = entry.at_levels(name, changes, prepared, terms)
    if others:
        raise InputError("a group audit takes one network, at one sigma or epsilon")
    if setting == "epsilon":
        plain = prepared.with_epsilon(plain, value, terms)
    return entry.build(name, {}, value) if setting == "sigma" else plain


def _learners(
    method: Any, plain: Learner, prepared: Prepared, config: GroupsConfig
) -> list[Learner]:
    """Return a method at the ε of `plain`, at each learning rate."""
    if method not in FAIR_METHODS and not plain.takes_steps:
        baseline = plain.without_privacy()
        assert baseline
        return [baseline if method == NON_PRIVATE.name else plain]
    if method not in FAIR_METHODS:
        rates = dict.fromkeys(config.learning_rate)
        tried = [plain.model_copy(update={"learning_rate": rate}) for rate in rates] or [plain]
        return [each.by_methods([method])[0] for each in tried]
    claim = prepared.claim(plain, config)
    assert claim
    own = config.settings.keys() & FAIR_SETTINGS & set(setting_names(method))
    options = {key: config.settings[key] for key in own}
    options |= {"delta": claim.delta, "sensitive": next(iter(prepared.dataset.groups))}
    fair = prepared.with_epsilon(make_learner(method, options, method), claim.epsilon, config)
    return [fitting(prepared, method, fair)]


def minority_of(prepared: Prepared, cells: Cells, name: str | None) -> str:
    if name is None:
        sizes = np.bincount(cells.of_row[prepared.split.base], minlength=cells.count)
        return min(cells.groups, key=lambda each: sizes[cells.groups[each]].sum() or np.inf)
    if name not in cells.groups:
        raise not_found("minority: group", name, cells.groups)
    return name


def _with_minority(prepared: Prepared, cells: Cells, name: str | None, size: int) -> Prepared:
    """Return the data with the minority cut to that size.

    The held-out rows stay whole. The base set is in random order, so its first rows will do.
    """
    name, base = minority_of(prepared, cells, name), prepared.split.base
    own = cells.groups[name][cells.of_row[base]]
    if size > own.sum():
        raise InputError(f"{name} has {own.sum():,} training rows, so it cannot keep {size:,}")
    return replace(
        prepared, split=replace(prepared.split, base=base[~own | (own.cumsum() <= size)])
    )


def _standardised(prepared: Prepared) -> Prepared:
    """Return the data as the group audit trains on it.

    A table's numbers are standardised, as in the published recipes; 0 and 1 stay.
    """
    dataset = prepared.dataset
    if dataset.features.ndim != 2:
        return prepared
    features = np.array(dataset.features, dtype=np.float32)
    numbers = ~((features == 0) | (features == 1)).all(axis=0)
    values = features[:, numbers]
    deviation = values.std(axis=0)
    features[:, numbers] = (values - values.mean(axis=0)) / np.where(deviation, deviation, 1)
    return replace(prepared, dataset=replace(dataset, features=features))


def _job_data(prepared: Prepared, cells: Cells) -> JobData:
    split, test = prepared.split, scored_rows(prepared)
    data = prepared.job_data(reference=test, test=split.validation)
    training = replace(
        data.training,
        groups=cells.of_row[split.base],
        group_count=cells.count,
        watched=prepared.dataset.records(np.append(split.validation, test)).features,
    )
    return replace(data, training=training)
