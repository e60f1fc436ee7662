"""Playing the games of every setting of a data set."""

from typing import Any

import numpy as np

from fairgain.learners.protocol import Learner
from fairgain.runs.job import Job, Recipe
from fairgain.runs.runner import Runner
from fairgain.studies.manifest import DataFacts, Selection, Setting, Tuning
from fairgain.studies.prepare import Prepared
from fairgain.studies.study import Study

_REFERENCE_RECORDS = 500


def tuned(study: Study, tunings: list[Tuning], dataset: str, learner: str) -> dict[str, Any]:
    """The settings in which a learner departs from its stated ones."""
    for tuning in tunings:
        if study.tune.use_winner and (tuning.dataset, tuning.learner) == (dataset, learner):
            return tuning.winner.point
    return {}


def levels(study: Study, name: str, changes: dict[str, Any], base_size: int) -> list[Learner]:
    """A learner at each of its distinct levels, stated or solved from an ε."""
    entry = study.learners[name]
    learners = [study.learner(name, changes, level) for level in entry.levels] + [
        study.learner(name, changes).with_epsilon(epsilon, base_size, study.audit.delta)
        for epsilon in entry.epsilons
    ]
    return list({learner.level: learner for learner in learners}.values())


def learners_for(
    prepared: Prepared, study: Study, tunings: list[Tuning]
) -> list[tuple[str, Learner]]:
    return [
        (name, learner)
        for name in study.learners
        for learner in levels(
            study, name, tuned(study, tunings, prepared.name, name), len(prepared.split.base)
        )
    ]


def data_facts(prepared: Prepared, study: Study) -> DataFacts:
    dataset, split = prepared.dataset, prepared.split
    return DataFacts(
        dataset=prepared.name,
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
    membership = study.game.membership
    jobs, settings = [], []
    for name, learner in learners_for(prepared, study, tunings):
        recipe = Recipe(learner, membership, "audit", study.seed, study.compute.device_type)
        jobs.append(Job(data, recipe, membership.models(study.game.games, len(rows))))
        settings.append(
            Setting(
                data=data_facts(prepared, study),
                name=name,
                kind=study.kind(name),
                options=learner.model_dump(),
                game=study.game,
                users=prepared.dataset.users[rows].tolist(),
                labels=prepared.dataset.labels[rows].tolist(),
                stored=jobs[-1].stored,
            )
        )
    runner.complete(jobs, f"play {prepared.name}")
    return settings
