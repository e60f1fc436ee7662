"""Optuna grids over learners' settings, scored on validation data."""

import itertools
import json
import math
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import TrialState

from fairgain.commands.audit.manifest import Trial, Tuning
from fairgain.commands.audit.study import Study
from fairgain.commands.learners import fitting
from fairgain.commands.prepare import Prepared
from fairgain.errors import InputError
from fairgain.files import digest
from fairgain.game.designs import MultiSample
from fairgain.shards.job import Job, Recipe
from fairgain.shards.runner import Runner


def tune(prepared: Prepared, name: str, study: Study, runner: Runner, database: Path) -> Tuning:
    """Try every point of the learner's grid at its first level. Finished points are kept."""
    grid = study.tune.grids[name]
    data = prepared.job_data(test=prepared.split.validation)
    metric = {1: "minus_rmse", 2: "auc"}.get(data.training.classes, "accuracy")
    level = study.learners[name].at_levels(name, {}, prepared, study.audit)[0].level
    engine = {"engine": "opacus"} if study.learner(name, {}).takes_steps else {}
    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]

    def job(point: dict[str, Any]) -> Job:
        learner = fitting(prepared, name, study.learner(name, {**point, **engine}, level))
        learner = learner.with_joint_level()
        recipe = Recipe(learner, MultiSample(), "tune", study.seed, runner.device_type(learner))
        return Job(data, recipe, study.tune.models)

    def objective(trial: optuna.Trial) -> float:
        point = {key: trial.suggest_categorical(key, values) for key, values in grid.items()}
        runner.complete([job(point)], f"tune {prepared.name} {name} {json.dumps(point)}")
        models, target = runner.store.load(job(point).stored), data.training.schema.target
        scores = -target.unit * models.observed["rmse"] if target else getattr(models, metric)
        score = float(scores.mean())
        if math.isnan(score):
            raise InputError(f"cannot tune on {prepared.name}: its validation rows hold one class")
        return score

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # Optuna refuses a changed grid under an old name, so the name follows all that is tried.
    identity = digest(grid, study.tune.models, [job(point).key for point in points])[:12]
    place: dict[str, Any] = {
        "study_name": f"{prepared.name}/{name}/{identity}",
        "storage": f"sqlite:///{database}",
    }
    sampler = optuna.samplers.GridSampler(grid, seed=0)
    search = optuna.create_study(
        **place, sampler=sampler, direction="maximize", load_if_exists=True
    )
    for killed in search.get_trials(states=[TrialState.RUNNING]):
        # Without the sampler, which would try to stop a search that has not begun.
        optuna.load_study(**place).tell(killed.number, state=TrialState.FAIL)
    if not sampler.is_exhausted(search):
        search.optimize(objective, n_trials=len(points))
    # The sampler counts a failed point as done, so those are queued by hand.
    for point in points:
        while _score(search, point) is None:
            if not search.get_trials(states=[TrialState.WAITING]):
                search.enqueue_trial(point)
            search.optimize(objective, n_trials=1)
    runner.complete([job(point) for point in points], f"tune {prepared.name} {name}")
    trials = [Trial(point=p, score=_score(search, p), stored=job(p).stored) for p in points]
    return Tuning(dataset=prepared.name, learner=name, level=level, metric=metric, trials=trials)


def _score(search: optuna.Study, point: dict[str, Any]) -> Any:
    done = search.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
    return next((trial.value for trial in done if trial.params == point), None)
