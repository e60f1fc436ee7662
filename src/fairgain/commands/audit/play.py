"""Playing the games of every setting of a data set."""

from dataclasses import replace

import numpy as np

from fairgain.commands.audit.entry import GROUP, VALUE
from fairgain.commands.audit.manifest import DataFacts, Selection, Setting, Tuning
from fairgain.commands.audit.study import Study
from fairgain.commands.learners import learners_for
from fairgain.commands.prepare import Prepared
from fairgain.data.dataset import Rows
from fairgain.game.designs import GameConfig
from fairgain.learners.protocol import Learner
from fairgain.shards.job import Job, JobData, Recipe
from fairgain.shards.runner import Runner

_REFERENCE_RECORDS = 500


def data_facts(prepared: Prepared, study: Study) -> DataFacts:
    dataset, split = prepared.dataset, prepared.split
    return DataFacts(
        dataset=prepared.name,
        kind="table" if dataset.features.ndim == 2 else "image",
        sha256=dataset.digest,
        rows=len(dataset),
        train_size=len(split.base),
        rows_left_out=len(dataset) - len(split.base),
        classes=list(dataset.classes),
        select="named" if study.users.ids else study.users.select,
        unit=study.users.unit,
        rows_per_unit=prepared.rows_per_unit(study),
        most_rows=prepared.most_rows,
        min_records=study.data[prepared.name].min_records,
        notes=list(dataset.notes),
    )


def game_data(prepared: Prepared, users: Rows, study: Study) -> JobData:
    split = prepared.split
    reference = split.validation[:_REFERENCE_RECORDS]
    return prepared.job_data(
        users=users, unit=study.users.unit, reference=reference, test=split.test
    )


def game_job(
    data: JobData, learner: Learner, game: GameConfig, purpose: str, study: Study, runner: Runner
) -> Job:
    recipe = Recipe(learner, game.membership, purpose, study.seed, runner.device_type(learner))
    return Job(data, recipe, game.membership.models(game.games, len(data.training.users)))


def play_jobs(
    prepared: Prepared, users: Rows, study: Study, tunings: list[Tuning], runner: Runner
) -> list[Job]:
    """A job for each setting, with its learner's name as the title."""
    data = game_data(prepared, users, study)
    return [
        replace(game_job(data, learner, study.game_of(name), "audit", study, runner), title=name)
        for name, learner in learners_for(prepared, study, tunings)
    ]


def play(
    prepared: Prepared, selection: Selection, study: Study, tunings: list[Tuning], runner: Runner
) -> list[Setting]:
    rows = np.array(selection.rows)
    jobs = play_jobs(prepared, rows, study, tunings, runner)
    runner.complete(jobs, f"play {prepared.name}")
    dataset = prepared.dataset
    about = {
        prefix + name: column[rows].tolist()
        for prefix, columns in ((GROUP, dataset.groups), (VALUE, dataset.values))
        for name, column in columns.items()
    }
    return [
        Setting(
            data=data_facts(prepared, study),
            name=job.title,
            kind=study.kind(job.title),
            options=job.recipe.learner.model_dump(),
            game=study.game_of(job.title),
            users=dataset.users[rows].tolist(),
            labels=dataset.labels[rows].tolist(),
            about=about,
            reference_labels=job.data.reference.labels.tolist(),
            stored=job.stored,
        )
        for job in jobs
    ]
