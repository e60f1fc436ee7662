"""Optuna's search for the settings that do best under one guarantee."""

from collections.abc import Callable
from typing import Any

from fairgain.learners.protocol import Learner
from fairgain.privacy.guarantee import figures_of
from fairgain.studies.calibrate.calibration import Calibration
from fairgain.studies.calibrate.config import CalibrateConfig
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
) -> tuple[Learner, list[dict[str, Any]]]:
    """Return the best learner, and the trials.

    `solved` gives each its own level, as epochs and batches change what a level guarantees. The
    sampler is seeded, so a resumed search finds its models.
    """
    own, config = start.model_dump(), calibration.config
    if not (space := search_space(start, config)):
        return solved(start), []
    metric = "auc" if calibration.census.data.training.classes == 2 else "accuracy"
    tried: dict[tuple[Any, ...], tuple[Learner, dict[str, Any]]] = {}

    def score(point: Point) -> float:
        if (key := tuple(point.values())) not in tried:
            learner = solved(start.model_copy(update=point))
            [found] = calibration.utilities([learner], "tune")
            about = {
                "settings": point,
                "level": learner.level,
                **figures_of(calibration.claim(learner)),
            }
            tried[key] = learner, about | found | {"score": found[metric] or found["accuracy"]}
        return float(tried[key][1]["score"])

    search(space, score, [{name: own[name] for name in space}], config.trials, config.seed)
    best, _ = max(tried.values(), key=lambda each: each[1]["score"])
    return best, [trial | {"chosen": learner is best} for learner, trial in tried.values()]
