"""Optuna grids over learners' settings, scored on validation data."""

import json
import math
from pathlib import Path

from fairgain.errors import InputError
from fairgain.files import digest
from fairgain.game.designs import MultiSample
from fairgain.shards.job import Job, Recipe
from fairgain.shards.runner import Runner
from fairgain.studies.audit.manifest import TriedPoint, Tuning
from fairgain.studies.audit.study import Study
from fairgain.studies.learners import fitting
from fairgain.studies.prepare import Prepared
from fairgain.studies.tuning import Point, points_of, search


def tune(prepared: Prepared, name: str, study: Study, runner: Runner, database: Path) -> Tuning:
    """Try every point of the learner's grid at its first level. Finished points are kept."""
    grid = study.tune.grids[name]
    data = prepared.job_data(test=prepared.split.validation)
    metric = "auc" if data.training.classes == 2 else "accuracy"
    if data.training.schema.target:
        metric = "minus_rmse"
    level = study.learners[name].at_levels(name, {}, prepared, study.audit)[0].level
    engine = {"engine": "opacus"} if study.learner(name, {}).takes_steps else {}
    points = points_of(grid)

    def job(point: Point) -> Job:
        learner = fitting(prepared, name, study.learner(name, {**point, **engine}, level))
        learner = learner.with_joint_level()
        recipe = Recipe(learner, MultiSample(), "tune", study.seed, runner.device_type(learner))
        return Job(data, recipe, study.tune.models)

    def score(point: Point) -> float:
        runner.complete([job(point)], f"tune {prepared.name} {name} {json.dumps(point)}")
        models, target = runner.store.load(job(point).stored), data.training.schema.target
        scores = -target.unit * models.observed["rmse"] if target else getattr(models, metric)
        if math.isnan(mean := float(scores.mean())):
            raise InputError(f"cannot tune on {prepared.name}: its validation rows hold one class")
        return mean

    # Optuna refuses a changed grid under an old name, so the name follows all that is tried.
    identity = digest(grid, study.tune.models, [job(point).key for point in points])[:12]
    place = {"study_name": f"{prepared.name}/{name}/{identity}", "storage": f"sqlite:///{database}"}
    search(grid, score, points, len(points), 0, **place)
    trials = [TriedPoint(point=p, score=score(p), stored=job(p).stored) for p in points]
    return Tuning(dataset=prepared.name, learner=name, level=level, metric=metric, trials=trials)
