"""The time, memory and disk that an audit will take, from a rehearsal of each of its parts."""

import time
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

from fairgain.audit.analysis import analyze
from fairgain.audit.outcomes import Outcomes
from fairgain.commands.audit.config import AuditConfig
from fairgain.commands.audit.plan import describe_plan
from fairgain.commands.audit.play import game_job, play_jobs
from fairgain.commands.audit.select import ranking_job, select_users
from fairgain.commands.audit.study import Study, read_study
from fairgain.commands.prepare import Prepared
from fairgain.progress import Progress
from fairgain.shards.job import Job
from fairgain.shards.rehearsal import rehearse
from fairgain.shards.runner import Runner, count_models, open_workers
from fairgain.shards.store import Store, shard_bytes
from fairgain.shards.workers import Order
from fairgain.tracking.store import opening_seconds

_ANALYSED_CELLS = 100_000
_OUTCOME_BYTES = 60
"""One line of the table of outcomes in MLflow."""


@dataclass(frozen=True)
class _Training:
    seconds: float = 0
    worker_bytes: int = 0
    workers: int = 0


def plan_audit(config: AuditConfig, progress: Progress) -> list[str]:
    """The plan, with its costs. Nothing is written, and stored games are not counted."""
    prepared, study = read_study(config, progress)
    lines = describe_plan(prepared, study, [])
    before_training = time.time() - psutil.Process().create_time()
    with TemporaryDirectory() as empty, open_workers(study.compute, progress) as workers:
        runner = Runner(Store(Path(config.out or empty, "shards")), progress, workers)
        ranking, games = _jobs(prepared, study, runner)
        orders = runner.missing(ranking) + runner.missing(games)
        training = _rehearse(orders, runner)
    seconds = before_training + training.seconds + _analysis_seconds(study, len(games))
    disk = sum(shard_bytes(job) for job, _ in orders)
    if config.track:
        seconds += opening_seconds()
        disk += _OUTCOME_BYTES * len(games) * study.game.games * study.users.count
    memory = f"{training.worker_bytes / 1e9:.1f} GB in each of {training.workers} worker(s)"
    return [
        *lines,
        f"Models to train: {count_models(orders):,}, with those that choose the users",
        f"Time: about {timedelta(seconds=round(seconds))}",
        *([f"Memory: about {memory}"] if orders else []),
        f"Disk: about {disk / 1e6:,.1f} MB, and 5 MB for the report",
    ]


def _jobs(prepared: Prepared, study: Study, runner: Runner) -> tuple[list[Job], list[Job]]:
    ranking = ranking_job(prepared, study, [], runner)
    if ranking and runner.missing([ranking]):  # The users are not known yet; any cost the same.
        rows = prepared.split.candidates[: study.users.count]
    else:
        quiet = Runner(runner.store, Progress(quiet=True), runner.workers)
        rows = np.array(select_users(prepared, study, [], quiet).rows)
    games = []
    for job in play_jobs(prepared, rows, study, [], runner):
        games.append(job)
        if study.rebalance.learners:  # The weights are not known yet; any cost the same.
            more = sum(study.rebalance.rounds(study.game.games).values())
            game = study.game_of(job.title).model_copy(update={"games": more})
            games.append(game_job(job.data, job.recipe.learner, game, "verify", study, runner))
    return [ranking] if ranking else [], games


def _rehearse(orders: list[Order], runner: Runner) -> _Training:
    """All workers rehearse at once, so that they slow each other as they will in the run."""
    seconds, peak, most = 0.0, 0, 0
    groups = [list(group) for _, group in groupby(orders, _cost_class)]
    with runner.progress.task("timing", len(groups)) as advance:
        for group in groups:
            count = min(runner.workers.count(group[0][0].recipe.device_type), len(group))
            start = time.perf_counter()
            found = [each for _, each in runner.workers.run(rehearse, group[:count])]
            outside = time.perf_counter() - start - max(each.own_seconds for each in found)
            seconds += outside + max(each.warm_up_seconds for each in found)
            seconds += -(-len(group) // count) * float(np.mean([e.shard_seconds for e in found]))
            peak, most = max(peak, *(each.peak_bytes for each in found)), max(most, count)
            advance(1)
    return _Training(seconds, peak, most)


def _cost_class(order: Order) -> tuple[str, dict[str, Any]]:
    """A learner costs the same at every level."""
    recipe = order[0].recipe
    return recipe.purpose, recipe.learner.identity() | {str(recipe.learner.level_name): None}


def _analysis_seconds(study: Study, settings: int) -> float:
    users = study.users.count
    games = min(study.game.games, max(_ANALYSED_CELLS // users, 20))
    rng = np.random.default_rng(0)
    member, score = rng.random((games, users)) < 0.5, rng.normal(size=(games, users))
    times = []
    for _ in range(2):
        start = time.perf_counter()
        analyze(Outcomes(member, score + member, score > 0), study.audit, seed=0)
        times.append(time.perf_counter() - start)
    analyses = settings * len(study.audit.defenses) * len(study.audit.attacks)
    return max(times[0] - times[1], 0) + times[1] * analyses * study.game.games / games
