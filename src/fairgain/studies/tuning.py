"""Optuna's search for a learner's best settings. Models are stored, so a search resumes."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import optuna
from optuna.trial import TrialState

Point = dict[str, Any]
Space = Mapping[str, Sequence[Any]]
_RANDOM_TRIALS = 4


def points_of(space: Space) -> list[Point]:
    return [dict(zip(space, values, strict=True)) for values in itertools.product(*space.values())]


def search(
    space: Space,
    score: Callable[[Point], float],
    first: Sequence[Point],
    trials: int,
    seed: int = 0,
    **place: str,
) -> None:
    """Score the `first` points, and then those that Optuna's TPE picks, until `trials` are done.

    A grid lists all of its points first. `place` has a `study_name` and a `storage` to keep it in.
    """

    def objective(trial: optuna.Trial) -> float:
        return score({name: trial.suggest_categorical(name, own) for name, own in space.items()})

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed % 2**32)
    study = optuna.create_study(sampler=sampler, direction="maximize", load_if_exists=True, **place)  # type: ignore[arg-type]
    for killed in study.get_trials(states=[TrialState.RUNNING]):
        study.tell(killed.number, state=TrialState.FAIL)
    done = [each.params for each in study.get_trials(states=[TrialState.COMPLETE])]
    waiting = study.get_trials(states=[TrialState.WAITING])
    for point in first:
        if point not in done and point not in [
            each.system_attrs["fixed_params"] for each in waiting
        ]:
            study.enqueue_trial(point)
    study.optimize(objective, n_trials=trials - sum(point in done for point in first))
