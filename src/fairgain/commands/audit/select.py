"""Ranking the candidates with a few shadow models, and choosing the audited users."""

import numpy as np

from fairgain.commands.audit.learners import ranking_learner
from fairgain.commands.audit.manifest import Selection, Tuning
from fairgain.commands.audit.study import Study
from fairgain.commands.prepare import Prepared, generator
from fairgain.game.designs import MultiSample
from fairgain.game.select import choose_users
from fairgain.shards.job import Job, Recipe
from fairgain.shards.runner import Runner

_MODELS = 10  # The paper's appendix B.


def ranking_job(
    prepared: Prepared, study: Study, tunings: list[Tuning], runner: Runner
) -> Job | None:
    """None if neither the users nor their records are chosen by accuracy."""
    rows = prepared.split.candidates
    by_rank = study.users.select == "spread" and not study.users.ids
    if not by_rank and len(np.unique(prepared.dataset.users[rows])) == len(rows):
        return None
    learner = ranking_learner(prepared, study, tunings)
    recipe = Recipe(learner, MultiSample(), "select", study.seed, runner.device_type(learner))
    return Job(prepared.job_data(reference=rows, test=prepared.split.test), recipe, _MODELS)


def select_users(
    prepared: Prepared, study: Study, tunings: list[Tuning], runner: Runner
) -> Selection:
    """Every learner and level of a data set audits the same users."""
    rows = prepared.split.candidates
    users, labels = prepared.dataset.users[rows], prepared.dataset.labels[rows]
    accuracy, stored = np.zeros(len(rows)), None
    if job := ranking_job(prepared, study, tunings, runner):
        runner.complete([job], f"select {prepared.name}")
        stored = job.stored
        scores = runner.store.load(stored).reference_scores
        accuracy = job.data.training.task.correct(scores, labels).mean(axis=0)
    chosen = choose_users(users, accuracy, study.users, generator(study.seed, "select"))
    worst = len(chosen) - 1 - int(accuracy[chosen][::-1].argmin())
    return Selection(
        dataset=prepared.name, rows=rows[chosen].tolist(), least_accurate=worst, stored=stored
    )
