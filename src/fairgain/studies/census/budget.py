"""How many models and games fit into --minutes.

The screen gets its usual 60 models if they fit into half of the time, or a fifth of the time if
that buys more. The rest goes to confirming. The least is 4 models and 2 games, or 12 models for a
learner that cannot be watched. A resumed run keeps that division.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fairgain.audit.census.contrasts import BLOCK, FEWEST_PAIRED
from fairgain.errors import InputError
from fairgain.files import digest, write_json
from fairgain.outputs import read_own_json
from fairgain.shards.job import Job
from fairgain.shards.runner import Runner
from fairgain.shards.workers import Order
from fairgain.studies.audit.estimate import analysis_seconds
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.setup import Census
from fairgain.studies.config import FEWEST_MODELS, MODELS
from fairgain.studies.costs import models_in_turn, rehearse_training

_MODELS = (4, 8, 12, 16, *range(20, 201, 20))
_GAMES = (2, 4, 6, 8, 12, 16, *range(20, 5001, 20))
"""The numbers to choose from. Twenties fill whole shards."""
_SCREENING_SHARE = 0.2
_SECONDS_PER_ROW, _SECONDS_BESIDES = 1e-4, 15
"""Of analysis and output, for each setting and defense; and of the pages and MLflow."""


@dataclass(frozen=True)
class _Stage:
    """The screening or the confirming games, which train a job for each setting."""

    jobs: list[Job]
    runner: Runner
    seconds_per_model: float

    def seconds(self, models: int) -> float:
        jobs = [replace(job, models=models) for job in self.jobs]
        return self.seconds_per_model * models_in_turn(_orders(jobs), self.runner)


def fewest_models(census: Census) -> int:
    """Return the fewest screening models that give useful estimates for all of its learners."""
    if all(each.learner.shows_insides for each in census.settings):
        return FEWEST_MODELS
    return FEWEST_PAIRED


def other_seconds(census: Census) -> float:
    """Return the time of all but the training."""
    study, settings = census.study, len(census.settings)
    entries = settings * len(study.audit.defenses)
    screening = _SECONDS_PER_ROW * len(census.prepared.split.base) * entries
    confirming = analysis_seconds(study, census.confirm, settings) if census.confirm else 0
    inferring = census.attributes.seconds(entries) if census.attributes else 0
    return _SECONDS_BESIDES + screening + confirming + inferring


def within_minutes(census: Census, config: CensusConfig, runner: Runner, *, save: bool) -> Census:
    """Return the census that fits --minutes.

    The choice is kept in the folder: timed again, a resumed run would confirm other people. It is
    made before any game, as the bounds need a number of games that no outcome affects.
    """
    if config.minutes is None:
        return census
    jobs = census.sized(MODELS, 2).screening_jobs(runner)
    given = config.model_dump(include={"minutes", "models", "games", "confirm"}, exclude_unset=True)
    further = census.attribute_jobs(runner)
    key = digest(given, [job.key for job in jobs + further])
    path = Path(config.out or "", "budget.json")
    known = read_own_json(path, "[0-9a-f]{64}") if config.out and path.exists() else {}
    if key not in known:
        training = rehearse_training(_orders(jobs), runner)
        spent = training.start_seconds + other_seconds(census)
        if further:
            spent += rehearse_training(_orders(further), runner).seconds
        per_model = training.seconds / models_in_turn(_orders(jobs), runner)
        screening = _Stage(jobs, runner, per_model)
        confirming = _Stage(census.stand_in_jobs(runner), runner, per_model * BLOCK / (BLOCK - 1))
        known[key] = _divide(census, config, 60 * config.minutes - spent, screening, confirming)
        if save and config.out:
            write_json(path, known)
    return census.sized(**known[key])


def _divide(
    census: Census, config: CensusConfig, seconds: float, screening: _Stage, confirming: _Stage
) -> dict[str, int]:
    """Return the numbers of models and games that fit the time.

    Of the training time, the screening gets a fifth. Up to its usual models, it may take half.
    """
    models, games, given = config.models, config.games, config.model_fields_set
    chooses_games = bool(census.confirm) and "games" not in given
    if "models" not in given:
        room = seconds - confirming.seconds(_GAMES[0] if chooses_games else games)
        if chooses_games:
            usual = min(screening.seconds(MODELS), seconds / 2)
            room = min(room, max(_SCREENING_SHARE * seconds, usual))
        models = max(_most(_MODELS, screening.seconds, room), fewest_models(census))
    left = seconds - screening.seconds(math.ceil(models / BLOCK) * BLOCK)
    if chooses_games:
        games = _most(_GAMES, confirming.seconds, left)
    if (over := confirming.seconds(games) - left) > 0:
        least = math.ceil((config.minutes or 0) + over / 60)
        raise InputError(
            f"this census needs about {least} minute(s) at least; raise --minutes, or lower "
            "--train-size, --epochs or the number of settings"
        )
    return {"models": models, "games": games}


def _most(choices: Sequence[int], seconds_of: Callable[[int], float], seconds: float) -> int:
    """Return the largest of the choices that fits the time, or else the smallest."""
    return choices[max(bisect_right(choices, seconds, key=seconds_of) - 1, 0)]


def _orders(jobs: Sequence[Job]) -> list[Order]:
    return [(job, fit) for job in jobs for fit in range(job.fits)]
