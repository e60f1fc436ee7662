"""Optuna's search for the settings that do best under one guarantee."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fairgain.learners.protocol import Learner
from fairgain.privacy.guarantee import Claimed
from fairgain.studies.calibrate.calibration import Calibration
from fairgain.studies.calibrate.config import CalibrateConfig
from fairgain.studies.calibrate.summary import Level, Trial
from fairgain.studies.tuning import Point, search


def search_space(start: Learner, config: CalibrateConfig) -> dict[str, list[Any]]:
    """Return the values to try for each setting. It is empty if nothing is to be tuned."""
    if config.trials < 2:
        return {}
    own = start.model_dump()
    return {
        name: sorted({*values, own[name]})
        for name, values in start.tunable.items()
        if name not in config.stated
    }


def tune(
    calibration: Calibration, start: Learner, solved: Callable[[Learner], Learner]
) -> tuple[Learner, list[Trial]]:
    """Return the best learner, and the trials.

    `solved` gives each its own level, as epochs and batches change what a level guarantees. The
    sampler is seeded, so a resumed search finds its models.
    """
    own, config = start.model_dump(), calibration.config
    if not (space := search_space(start, config)):
        return solved(start), []
    binary = calibration.census.data.training.classes == 2
    tried: dict[tuple[Any, ...], tuple[Learner, Trial]] = {}

    def score(point: Point) -> float:
        if (key := tuple(point.values())) not in tried:
            learner = solved(start.model_copy(update=point))
            [utility] = calibration.utilities([learner], "tune")
            claimed = Claimed.of(calibration.claim(learner))
            measured = Level(level=learner.level, claimed=claimed, utility=utility)
            found = utility.auc if binary and utility.auc else utility.accuracy
            assert found is not None
            tried[key] = learner, Trial(settings=point, measured=measured, score=found)
        return tried[key][1].score

    search(space, score, [{name: own[name] for name in space}], config.trials, config.seed)
    best, _ = max(tried.values(), key=lambda each: each[1].score)
    return best, [replace(trial, chosen=learner is best) for learner, trial in tried.values()]
