"""Ranking the candidates with a few shadow models, and choosing the audited users."""

from dataclasses import replace

import numpy as np

from fairgain.audit.config import Bounds
from fairgain.audit.defenses import Defense
from fairgain.data.dataset import Rows
from fairgain.errors import InputError
from fairgain.game.config import UserConfig
from fairgain.game.designs import MultiSample
from fairgain.game.select import choose_users
from fairgain.shards.job import Job, Recipe
from fairgain.shards.runner import Runner
from fairgain.studies.audit.learners import ranking_learner, tuned_levels
from fairgain.studies.audit.manifest import Selection, Tuning
from fairgain.studies.audit.study import Study
from fairgain.studies.config import MODELS
from fairgain.studies.prepare import Prepared, generator
from fairgain.studies.screening.screen import Screening, screening_data, screening_job

_MODELS = 10  # The paper's appendix B.


def ranking_job(
    prepared: Prepared, study: Study, tunings: list[Tuning], runner: Runner
) -> Job | None:
    """Return the job that ranks the candidates, or None if nobody is chosen by accuracy."""
    if study.users.from_census:
        name = study.learners_of(prepared.name, narrowed=False)[0]
        learner, *_ = tuned_levels(prepared, study, tunings, name)
        return screening_job(screening_data(prepared), learner, MODELS, study.seed, runner)
    rows = candidates_of(prepared, study.users)
    by_rank = study.users.select == "spread" and not study.users.ids
    if not by_rank and len(np.unique(prepared.dataset.users[rows])) == len(rows):
        return None
    learner = ranking_learner(prepared, study, tunings)
    recipe = Recipe(learner, MultiSample(), "select", study.seed, runner.device_type(learner))
    data = _blind_to(rows, prepared).job_data(reference=rows, test=prepared.split.test)
    return Job(data, recipe, _MODELS)


def candidates_of(prepared: Prepared, users: UserConfig) -> Rows:
    """Return the rows that the users are chosen from, of which no two leave together as copies."""
    ids, held_out = prepared.dataset.users, prepared.split.candidates
    rows = prepared.without_repeats(held_out)
    if len(rows) == len(held_out):
        return rows
    # The named come first among the candidates, so one of them gives way only to another.
    if lost := sorted(set(users.ids) - set(ids[rows].tolist())):
        row = held_out[ids[held_out] == lost[0]][:1]
        [twin] = ids[rows[prepared.are_copies(rows, of=row)]].tolist()
        raise InputError(
            f"users {twin!r} and {lost[0]!r} are copies, which leave together; name one of them, "
            "or pass --unit record"
        )
    if (lacking := users.count - len(np.unique(ids[rows]))) <= 0:
        return rows
    others = prepared.without_repeats(np.append(rows, prepared.split.base))[len(rows) :]
    others = _one_each(prepared, others[~np.isin(ids[others], ids[rows])])
    if lacking > (spare := len(others) // 2):
        raise InputError(
            f"cannot audit {users.count} users of {prepared.name}, as its copies count as one; "
            f"pass --users {users.count - lacking + spare} or fewer, or --unit record"
        )
    return np.append(rows, others[:lacking])


def _one_each(prepared: Prepared, rows: Rows) -> Rows:
    """Return the first of each person's rows, in their order."""
    return rows[np.sort(np.unique(prepared.dataset.users[rows], return_index=True)[1])]


def _blind_to(rows: Rows, prepared: Prepared) -> Prepared:
    """Return it without those rows' copies in the base set, unless they are most of it.

    A model that has learnt an outlier's copy would rank that outlier as ordinary.
    """
    base = prepared.split.base
    others = base[~prepared.are_copies(base, of=rows)]
    if len(others) == len(base) or 2 * len(others) < len(base):
        return prepared
    return replace(prepared, split=replace(prepared.split, base=others))


def select_users(
    prepared: Prepared, study: Study, tunings: list[Tuning], runner: Runner
) -> Selection:
    """Return the audited users. Every learner and level of a data set audits the same users."""
    if study.users.from_census:
        return _most_exposed(prepared, study, tunings, runner)
    rows = candidates_of(prepared, study.users)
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
    """Return as many users as will be chosen, for a plan that is made before they are."""
    if study.users.from_census:
        firsts = _one_each(prepared, prepared.without_repeats(prepared.split.base))
    else:
        firsts = _one_each(prepared, candidates_of(prepared, study.users))
    if study.users.from_census and study.users.count > len(firsts) // 2:
        raise InputError(
            f"cannot audit the {study.users.count} most exposed of {len(firsts):,} people who "
            f"train; pass --users {len(firsts) // 2} or fewer"
        )
    return np.append(firsts[: study.users.count], prepared.canaries)


def _most_exposed(
    prepared: Prepared, study: Study, tunings: list[Tuning], runner: Runner
) -> Selection:
    """Return the most exposed under the study's first learner, at its first level."""
    count = len(stand_ins(prepared, study)) - len(prepared.canaries)
    job = ranking_job(prepared, study, tunings, runner)
    assert job
    runner.complete([job], f"screen {prepared.name}")
    [people] = Screening(prepared, job.data).estimate(job, runner.store, [Defense()], Bounds())
    ranked = prepared.without_repeats(people.table["row"].to_numpy())
    rows = ranked[:count].tolist() + prepared.canaries.tolist()
    return Selection(dataset=prepared.name, rows=rows, least_accurate=0, stored=job.stored)
