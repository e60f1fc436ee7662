"""The plan of an audit, with its costs."""

import time

import numpy as np

from fairgain.audit.analysis import analyze
from fairgain.audit.outcomes import Outcomes
from fairgain.progress import Progress
from fairgain.shards.job import Job
from fairgain.shards.runner import Runner
from fairgain.studies.audit.config import AuditConfig
from fairgain.studies.audit.plan import describe_plan, read_audit
from fairgain.studies.audit.play import game_job, play_jobs
from fairgain.studies.audit.select import ranking_job, select_users, stand_ins
from fairgain.studies.audit.study import Study
from fairgain.studies.costs import describe_costs, rehearsing
from fairgain.studies.prepare import Prepared

_ANALYSED_CELLS = 100_000
OUTCOME_BYTES = 60
"""One line of the table of outcomes in MLflow."""


def plan_audit(config: AuditConfig, progress: Progress) -> list[str]:
    """Return the plan, with its costs. Nothing is written, and stored games are not counted."""
    prepared, study = read_audit(config, progress)
    lines = describe_plan(prepared, study, [])
    with rehearsing(config, progress) as runner:
        ranking, games = _jobs(prepared, study, runner)
        orders = runner.missing(ranking) + runner.missing(games)
        analysis = analysis_seconds(study, study.users.count, len(games))
        logged = OUTCOME_BYTES * len(games) * study.game.games * study.users.count
        return [*lines, *describe_costs(config, orders, runner, analysis, logged)]


def _jobs(prepared: Prepared, study: Study, runner: Runner) -> tuple[list[Job], list[Job]]:
    ranking = ranking_job(prepared, study, [], runner)
    if ranking and runner.missing([ranking]):  # The users are not known yet; any cost the same.
        rows = stand_ins(prepared, study)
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


def analysis_seconds(study: Study, users: int, settings: int) -> float:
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
