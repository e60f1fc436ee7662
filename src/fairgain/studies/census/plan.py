"""What a census tells its user before it trains, and how it fits its limits and its time."""

import math
from pathlib import Path

from fairgain.audit.census.contrasts import BLOCK
from fairgain.errors import InputError
from fairgain.files import digest, write_json
from fairgain.outputs import read_own_json
from fairgain.progress import Progress
from fairgain.report.census.wording import about_census
from fairgain.shards.runner import Runner
from fairgain.studies.audit.estimate import OUTCOME_BYTES, analysis_seconds
from fairgain.studies.audit.plan import (
    certified_ceiling,
    describe_claims,
    describe_limit,
    evidence_of,
    limit_of,
)
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.describe import census_facts
from fairgain.studies.census.setup import Census, read_census
from fairgain.studies.config import MODELS
from fairgain.studies.costs import describe_costs, rehearse_training, rehearsing
from fairgain.studies.limits import Evidence, Limit, refuse_unreachable_unfairness
from fairgain.studies.setting import Setting

_STEP = 20
"""Models and games are chosen in twenties, which fill whole shards."""
_SCREENING_SHARE, _MOST_MODELS, _MOST_GAMES = 0.2, 200, 5000
_SECONDS_PER_ROW, _SECONDS_BESIDES = 1e-4, 15
"""Of analysis and output, for each setting and defense; and of the pages and MLflow."""
_LOGGED_BYTES = 6
"""For each model and row, in the compressed table of outcomes."""


def describe_census(census: Census) -> list[str]:
    study, settings, facts = census.study, len(census.settings), census_facts(census)
    models = math.ceil(census.models / BLOCK) * BLOCK
    lines = [
        about_census(facts),
        *(f"Note: {note}." for note in facts["notes"]),
        f"Screening: {models:,} models for each of {settings} setting(s) estimate everyone's risk.",
    ]
    if controls := [f"{each.name} at σ = {each.level:g}" for each in census.controls]:
        lines.append(f"To compare with, plain DP-SGD is screened too: {', '.join(controls)}.")
    if census.attributes:
        lines.append(census.attributes.plan(models))
    provable = math.inf
    if census.confirm:
        evidence = _evidence(census)
        provable = certified_ceiling(study, evidence.users, settings, guessing=True)
        lines += [
            f"Confirming: the {census.confirm:,} worst off then play {study.game.games:,} games "
            f"for each setting, which can certify a risk of about {provable:.2f} at most.",
            "--confirm 0 skips those games, and --minutes N fits the census into that time.",
            *describe_limit(_limit(census), evidence, study.game.games),
        ]
    titled = [Setting(each.title, each.learner) for each in census.settings]
    return [*lines, *describe_claims(census.prepared, titled, study.audit, provable)]


def plan_census(config: CensusConfig, progress: Progress) -> list[str]:
    """Return the plan, with its costs.

    Nothing is written. Who will be confirmed is not known yet, so all of their games count as still
    to train.
    """
    return plan_of(read_census(config, progress), config, progress)


def plan_of(census: Census, config: CensusConfig, progress: Progress) -> list[str]:
    with rehearsing(config, progress) as runner:
        census = sized_census(census, config, runner, save=False)
        jobs, study = census.screening_jobs(runner), census.study
        logged = _LOGGED_BYTES * len(census.prepared.split.base) * sum(job.models for job in jobs)
        jobs += census.attribute_jobs(runner)
        if census.confirm:
            rows = census.prepared.without_repeats(census.firsts)[: census.confirm]
            jobs += [census.confirming_job(each, rows, runner) for each in census.settings]
            logged += OUTCOME_BYTES * len(census.settings) * study.game.games * census.confirm
        costs = describe_costs(config, runner.missing(jobs), runner, _other_seconds(census), logged)
    return [*describe_census(census), *costs]


def sized_census(census: Census, config: CensusConfig, runner: Runner, *, save: bool) -> Census:
    """Return the census that fits --minutes, with enough games to test its limits."""
    if not census.confirm or not (limit := _limit(census)):
        return _within_minutes(census, config, runner, save=save)
    evidence = _evidence(census)
    refuse_unreachable_unfairness(census.study.audit, evidence.users)
    census = _within_minutes(census, config, runner, save=save)
    fixed = "games" in config.model_fields_set or config.minutes is not None
    games = evidence.enough_games(limit, census.study.game.games, fixed=fixed)
    return census.sized(census.models, games)


def _limit(census: Census) -> Limit | None:
    return limit_of(census.study, [(census.prepared, each.learner) for each in census.settings])


def _evidence(census: Census) -> Evidence:
    users = census.confirm + len(census.prepared.canaries)
    return evidence_of(census.study, users, len(census.settings), guessing=True)


def _within_minutes(census: Census, config: CensusConfig, runner: Runner, *, save: bool) -> Census:
    """Return the census that fits --minutes.

    The choice is kept in the folder: timed again, a resumed run would confirm other people.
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
        orders = [(job, number) for job in jobs for number in range(job.fits)]
        training = rehearse_training(orders, runner)
        spent = training.start_seconds + _other_seconds(census)
        if further:
            spent += rehearse_training(
                [(j, n) for j in further for n in range(j.fits)], runner
            ).seconds
        known[key] = _divide(
            config, 60 * config.minutes - spent, training.seconds / MODELS, bool(census.confirm)
        )
        if save and config.out:
            write_json(path, known)
    return census.sized(**known[key])


def _divide(
    config: CensusConfig, seconds: float, per_model: float, confirms: bool
) -> dict[str, int]:
    """Return the numbers of models and games that fit the time.

    Of the training time, the screening gets a fifth, but its usual models first.
    """
    per_game = per_model * BLOCK / (BLOCK - 1) if confirms else 0
    models, games, given = config.models, config.games, config.model_fields_set
    if "models" not in given:
        for_games = per_game * games if "games" in given else 0
        room = (seconds - for_games) / per_model
        if confirms and "games" not in given:
            room = max(_SCREENING_SHARE * room, min(MODELS, room / 2))
        models = min(max(int(room / _STEP), 1) * _STEP, _MOST_MODELS)
    if confirms and "games" not in given:
        room = (seconds - models * per_model) / per_game
        games = min(max(int(room / _STEP), 1) * _STEP, _MOST_GAMES)
    if (over := models * per_model + games * per_game - seconds) > 0:
        least = math.ceil((config.minutes or 0) + over / 60)
        raise InputError(
            f"this census needs about {least} minute(s) at least; raise --minutes, or lower "
            "--train-size, --epochs or the number of settings"
        )
    return {"models": models, "games": games}


def _other_seconds(census: Census) -> float:
    study, settings = census.study, len(census.settings)
    rows = len(census.prepared.split.base) * settings * len(study.audit.defenses)
    confirming = analysis_seconds(study, census.confirm, settings) if census.confirm else 0
    entries = settings * len(study.audit.defenses)
    inferring = census.attributes.seconds(entries) if census.attributes else 0
    return _SECONDS_BESIDES + _SECONDS_PER_ROW * rows + confirming + inferring
