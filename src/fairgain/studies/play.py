"""Playing the games of every setting of a data set."""

import numpy as np

from fairgain.runs.job import Job, Recipe
from fairgain.runs.runner import Runner
from fairgain.studies.learners import learners_for
from fairgain.studies.manifest import DataFacts, Selection, Setting, Tuning
from fairgain.studies.prepare import Prepared
from fairgain.studies.study import Study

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
        notes=list(dataset.notes),
    )


def play(
    prepared: Prepared, selection: Selection, study: Study, tunings: list[Tuning], runner: Runner
) -> list[Setting]:
    rows, split = np.array(selection.rows), prepared.split
    data = prepared.job_data(
        users=rows, reference=split.validation[:_REFERENCE_RECORDS], test=split.test
    )
    jobs, settings = [], []
    for name, learner in learners_for(prepared, study, tunings):
        game = study.game_of(name)
        recipe = Recipe(learner, game.membership, "audit", study.seed, study.compute.device_type)
        jobs.append(Job(data, recipe, game.membership.models(game.games, len(rows))))
        settings.append(
            Setting(
                data=data_facts(prepared, study),
                name=name,
                kind=study.kind(name),
                options=learner.model_dump(),
                game=game,
                users=prepared.dataset.users[rows].tolist(),
                labels=prepared.dataset.labels[rows].tolist(),
                stored=jobs[-1].stored,
            )
        )
    runner.complete(jobs, f"play {prepared.name}")
    return settings
