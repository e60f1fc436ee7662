"""Optuna's search for the settings that do best under one guarantee."""

from collections.abc import Callable
from typing import Any

import optuna

from fairgain.commands.calibrate.bench import Bench
from fairgain.commands.calibrate.config import CalibrateConfig
from fairgain.learners.protocol import Learner
from fairgain.privacy.guarantee import figures_of

_RANDOM_TRIALS = 4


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
    bench: Bench, start: Learner, solved: Callable[[Learner], Learner]
) -> tuple[Learner, list[dict[str, Any]]]:
    """The best learner, and the trials. `solved` gives each its own level, as epochs and batches
    change what a level guarantees. The sampler is seeded, so a resumed search finds its models."""
    own, config = start.model_dump(), bench.config
    if not (space := search_space(start, config)):
        return solved(start), []
    metric = "auc" if bench.census.data.training.classes == 2 else "accuracy"
    tried: dict[tuple[Any, ...], tuple[Learner, dict[str, Any]]] = {}

    def objective(trial: optuna.Trial) -> float:
        point = {name: trial.suggest_categorical(name, values) for name, values in space.items()}
        if (key := tuple(point.values())) not in tried:
            learner = solved(start.model_copy(update=point))
            [found] = bench.utilities([learner], "tune")
            about = {"settings": point, "level": learner.level, **figures_of(bench.claim(learner))}
            tried[key] = learner, about | found | {"score": found[metric] or found["accuracy"]}
        return float(tried[key][1]["score"])

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=config.seed % 2**32)
    search = optuna.create_study(sampler=sampler, direction="maximize")
    search.enqueue_trial({name: own[name] for name in space})
    search.optimize(objective, n_trials=config.trials)
    best, _ = max(tried.values(), key=lambda each: each[1]["score"])
    return best, [trial | {"chosen": learner is best} for learner, trial in tried.values()]
