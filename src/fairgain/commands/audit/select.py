"""Ranking the candidates with a few shadow models, and choosing the audited users."""

import numpy as np

from fairgain.audit.config import Bounds
from fairgain.audit.defenses import Defense
from fairgain.commands.audit.learners import ranking_learner, tuned_levels
from fairgain.commands.audit.manifest import Selection, Tuning
from fairgain.commands.audit.study import Study
from fairgain.commands.census.config import MODELS
from fairgain.commands.census.screen import Screening, screening_data, screening_job
from fairgain.commands.prepare import Prepared, generator
from fairgain.data.dataset import Rows
from fairgain.errors import InputError
from fairgain.game.designs import MultiSample
from fairgain.game.select import choose_users
from fairgain.shards.job import Job, Recipe
from fairgain.shards.runner import Runner

_MODELS = 10  # The paper's appendix B.


def ranking_job(
    prepared: Prepared, study: Study, tunings: list[Tuning], runner: Runner
) -> Job | None:
    """None if neither the users nor their records are chosen by accuracy."""
    if study.users.from_census:
        name = study.learners_of(prepared.name, narrowed=False)[0]
        learner, *_ = tuned_levels(prepared, study, tunings, name)
        return screening_job(screening_data(prepared), learner, MODELS, study.seed, runner)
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
    if study.users.from_census:
        return _most_exposed(prepared, study, tunings, runner)
    rows = prepared.split.candidates
    users, labels = prepared.dataset.users[rows], prepared.dataset.labels[rows]
    accuracy, stored = np.zeros(len(rows)), None
    if job := ranking_job(prepared, study, tunings, runner):
        runner.complete([job], f"select {prepared.name}")
        stored = job.stored
        scores = runner.store.load(stored).reference_scores
        accuracy = (
            job.data.training.task.judged_by(scores, labels).correct(scores, labels).mean(axis=0)
        )
    chosen = choose_users(users, accuracy, study.users, generator(study.seed, "select"))
    worst = len(chosen) - 1 - int(accuracy[chosen][::-1].argmin())
    return Selection(
        dataset=prepared.name,
        rows=[*rows[chosen].tolist(), *prepared.canaries.tolist()],
        least_accurate=worst,
        stored=stored,
    )


def stand_ins(prepared: Prepared, study: Study) -> Rows:
    """As many users as will be chosen, for a plan that is made before they are."""
    pool = prepared.split.base if study.users.from_census else prepared.split.candidates
    firsts = np.sort(np.unique(prepared.dataset.users[pool], return_index=True)[1])
    if study.users.from_census and study.users.count > len(firsts) // 2:
        raise InputError(
            f"cannot audit the {study.users.count} most exposed of {len(firsts):,} people who "
            f"train; pass --users {len(firsts) // 2} or fewer"
        )
    return np.append(pool[firsts[: study.users.count]], prepared.canaries)


def _most_exposed(
    prepared: Prepared, study: Study, tunings: list[Tuning], runner: Runner
) -> Selection:
    """Under the study's first learner, at its first level."""
    count = len(stand_ins(prepared, study)) - len(prepared.canaries)
    job = ranking_job(prepared, study, tunings, runner)
    assert job
    runner.complete([job], f"screen {prepared.name}")
    [people] = Screening(prepared, job.data).estimate(job, runner.store, [Defense()], Bounds())
    rows = people.table["row"][:count].tolist() + prepared.canaries.tolist()
    return Selection(dataset=prepared.name, rows=rows, least_accurate=0, stored=job.stored)
