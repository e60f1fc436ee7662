"""Playing the games of every setting of a data set."""

from dataclasses import replace

import numpy as np

from fairgain.data.dataset import Rows
from fairgain.errors import InputError
from fairgain.game.config import GameConfig
from fairgain.game.designs import GAMES
from fairgain.learners.protocol import Learner
from fairgain.shards.job import Job, JobData, Recipe
from fairgain.shards.runner import Runner
from fairgain.studies.audit.entry import GROUP, VALUE
from fairgain.studies.audit.learners import settings_for
from fairgain.studies.audit.manifest import PlayedSetting, Selection, Tuning
from fairgain.studies.audit.study import Study
from fairgain.studies.prepare import Prepared

_REFERENCE_RECORDS = 500


def game_data(prepared: Prepared, users: Rows) -> JobData:
    if len(prepared.without_repeats(users)) < len(users):
        raise InputError(
            f"some users of {prepared.name} are copies of each other, which leave together; "
            "select the users again, or choose the unit record"
        )
    split = prepared.split
    reference = split.validation[:_REFERENCE_RECORDS]
    if not len(reference):  # Records that every model has can stand in: any attack gives a bound.
        theirs = np.isin(prepared.dataset.users[split.base], prepared.dataset.users[users])
        others = split.base[~theirs & ~prepared.are_copies(split.base, of=users)]
        reference = others[:: len(others) // _REFERENCE_RECORDS + 1]
    return prepared.job_data(users=users, reference=reference, test=split.test)


def game_job(
    data: JobData, learner: Learner, game: GameConfig, purpose: str, study: Study, runner: Runner
) -> Job:
    design = GAMES[game.kind]
    recipe = Recipe(learner, design, purpose, study.seed, runner.device_type(learner))
    return Job(data, recipe, design.models(game.games, len(data.training.users)))


def play_jobs(
    prepared: Prepared, users: Rows, study: Study, tunings: list[Tuning], runner: Runner
) -> list[Job]:
    """Return a job for each setting, with its learner's name as the title."""
    data = game_data(prepared, users)
    return [
        replace(
            game_job(data, each.learner, study.game_of(each.name), "audit", study, runner),
            title=each.name,
        )
        for each in settings_for(prepared, study, tunings)
    ]


def play(
    prepared: Prepared, selection: Selection, study: Study, tunings: list[Tuning], runner: Runner
) -> list[PlayedSetting]:
    rows = np.array(selection.rows)
    jobs = play_jobs(prepared, rows, study, tunings, runner)
    runner.complete(jobs, f"play {prepared.name}")
    return played_settings(prepared, rows, jobs, study)


def played_settings(
    prepared: Prepared, rows: Rows, jobs: list[Job], study: Study
) -> list[PlayedSetting]:
    """Return where each job's games are.

    `rows` are the jobs' users, and a job's title names its learner.
    """
    dataset = prepared.dataset
    about = {
        prefix + name: column[rows].tolist()
        for prefix, columns in ((GROUP, dataset.groups), (VALUE, dataset.values))
        for name, column in columns.items()
    }
    return [
        PlayedSetting(
            data=study.facts(prepared, job.data.training, study.game_of(job.title)),
            name=job.title,
            kind=study.kind(job.title),
            options=job.recipe.learner.model_dump(),
            game=study.game_of(job.title),
            users=dataset.users[rows].tolist(),
            labels=dataset.labels[rows].tolist(),
            about=about,
            reference_labels=job.data.reference.labels.tolist(),
            stored=job.stored,
            rows=job.data.training.rows_per_user.tolist(),
        )
        for job in jobs
    ]
