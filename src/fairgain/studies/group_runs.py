"""Training each method of a group audit several times."""

from dataclasses import dataclass, replace

import numpy as np

from fairgain.data.dataset import Rows
from fairgain.errors import InputError, not_found
from fairgain.game.membership import MultiSample
from fairgain.groups.cells import Cells
from fairgain.learners.networks.learner import Network
from fairgain.runs.job import Job, JobData, Recipe, Shard
from fairgain.runs.runner import Runner
from fairgain.studies.group_settings import GroupSettings
from fairgain.studies.learners import fitting, levels
from fairgain.studies.prepare import Prepared
from fairgain.studies.study import Study

_RUNS_PER_SHARD = 5


@dataclass(frozen=True)
class Trained:
    learner: Network
    job: Job
    runs: Shard
    """Its reference records are the test rows, and its accuracy is on the validation rows."""


@dataclass(frozen=True)
class Trial:
    """All methods on one training set, at one choice of settings."""

    prepared: Prepared
    jobs: dict[str, list[Job]]
    """For each method, a job for each learning rate."""

    def best(self, runner: Runner) -> dict[str, Trained]:
        best = {}
        for method, own in self.jobs.items():
            tried = [(job, runner.store.load(job.stored)) for job in own]
            job, runs = max(tried, key=lambda each: each[1].accuracy.mean())
            assert isinstance(job.recipe.learner, Network)
            best[method] = Trained(job.recipe.learner, job, runs)
        return best


def scored_rows(prepared: Prepared) -> Rows:
    """Nobody is audited here, so the candidates are test rows too."""
    return np.concatenate([prepared.split.candidates, prepared.split.test])


def plan_trials(
    prepared: Prepared, cells: Cells, study: Study, settings: GroupSettings, runner: Runner
) -> list[Trial]:
    """The audit itself, and then each point of its sweeps."""
    [name] = study.learners
    prepared = _standardised(prepared)
    sets: dict[int | None, tuple[Prepared, JobData]] = {}

    def trial(setting: str = "", value: float = 0) -> Trial:
        size = int(value) if setting == "minority_size" else settings.minority_size
        if size not in sets:
            cut = _with_minority(prepared, cells, settings.minority, size) if size else prepared
            sets[size] = cut, _job_data(cut, cells)
        cut, data = sets[size]
        changes = {setting: value} if setting in ("clip", "batch_size", "epochs") else {}
        [plain, *others] = levels(cut, study, name, changes)
        if others or not isinstance(plain, Network):
            raise InputError("a group audit takes one network, at one sigma or epsilon")
        level = study.learner(name, {}, value) if setting == "sigma" else plain
        assert isinstance(level, Network)
        jobs = {}
        for method in settings.trained:
            learners = [
                level.model_copy(update={"learning_rate": rate}).as_method(method)
                for rate in dict.fromkeys(settings.learning_rate or [level.learning_rate])
            ]
            jobs[method] = [job(data, each) for each in learners]
        return Trial(cut, jobs)

    def job(data: JobData, learner: Network) -> Job:
        device = runner.device_type(fitting(prepared, name, learner))
        together = learner.models_per_shard(data.training, device) >= _RUNS_PER_SHARD
        most = _RUNS_PER_SHARD if together else 1
        return Job(data, Recipe(learner, MultiSample(), "groups", study.seed, device, most), runs)

    runs = settings.runs
    trials = [trial()]
    for setting, value in settings.sweep.points:
        trials.append(trial(setting, value))
        if setting in ("clip", "sigma"):  # Neither touches the training without privacy.
            trials[-1].jobs["non-private"] = trials[0].jobs["non-private"]
    return trials


def minority_of(prepared: Prepared, cells: Cells, name: str | None) -> str:
    if name is None:
        sizes = np.bincount(cells.of_row[prepared.split.base], minlength=cells.count)
        return min(cells.groups, key=lambda each: sizes[cells.groups[each]].sum() or np.inf)
    if name not in cells.groups:
        raise not_found("minority: group", name, cells.groups)
    return name


def _with_minority(prepared: Prepared, cells: Cells, name: str | None, size: int) -> Prepared:
    """The held-out rows stay whole. The base set is in random order, so its first rows will do."""
    name, base = minority_of(prepared, cells, name), prepared.split.base
    own = cells.groups[name][cells.of_row[base]]
    if size > own.sum():
        raise InputError(f"{name} has {own.sum():,} training rows, so it cannot keep {size:,}")
    return replace(
        prepared, split=replace(prepared.split, base=base[~own | (own.cumsum() <= size)])
    )


def _standardised(prepared: Prepared) -> Prepared:
    """A table's numbers are standardised, as in the published recipes; 0 and 1 stay."""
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
