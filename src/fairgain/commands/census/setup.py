"""What a census will train, from its options."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairgain.commands.audit.learners import learners_for
from fairgain.commands.audit.play import game_data, game_job
from fairgain.commands.audit.study import Study, read_study
from fairgain.commands.census.config import CensusConfig
from fairgain.commands.census.screen import screening_data, screening_job
from fairgain.commands.model.held_out import with_held_out
from fairgain.commands.prepare import Prepared, checked, generator
from fairgain.data.dataset import Rows
from fairgain.data.split import sample_people
from fairgain.errors import InputError
from fairgain.game.config import GameConfig, UserConfig
from fairgain.learners.protocol import Learner
from fairgain.progress import Progress
from fairgain.shards.job import Job, JobData
from fairgain.shards.runner import Runner


@dataclass(frozen=True)
class Subject:
    """One learner, level and method."""

    name: str
    learner: Learner

    @property
    def level(self) -> float | None:
        """Without noise, all levels are one."""
        return self.learner.level if getattr(self.learner, "adds_noise", True) else None

    @property
    def title(self) -> str:
        """Its name where there is no column for the method."""
        method = self.learner.method_name
        return self.name if method in (None, "dpsgd") else f"{self.name} ({method})"


@dataclass(frozen=True)
class Census:
    prepared: Prepared
    study: Study
    subjects: list[Subject]
    data: JobData
    """For the screening."""
    models: int
    confirm: int
    """How many people play the confirming games, of which `study` has the number."""

    @cached_property
    def firsts(self) -> Rows:
        """A row of each person."""
        rows = self.prepared.split.base
        return rows[np.unique(self.prepared.dataset.users[rows], return_index=True)[1]]

    def sized(self, models: int, games: int) -> "Census":
        study = self.study.model_copy(update={"game": GameConfig(games=games)})
        return replace(self, models=models, study=study)

    def screening_jobs(self, runner: Runner) -> list[Job]:
        jobs = (
            screening_job(self.data, each.learner, self.models, self.study.seed, runner)
            for each in self.subjects
        )
        return [
            replace(job, title=each.title) for job, each in zip(jobs, self.subjects, strict=True)
        ]

    def confirming_job(self, subject: Subject, rows: Rows, runner: Runner) -> Job:
        """The paper's game on those records, with everyone else in."""
        data = game_data(self.prepared, rows)
        job = game_job(data, subject.learner, self.study.game, "confirm", self.study, runner)
        return replace(job, title=subject.name)


def read_census(config: CensusConfig, progress: Progress) -> Census:
    name, dataset, study = read_study(config, progress)
    study = study.model_copy(update={"users": UserConfig(select="exposed", unit=config.unit)})
    split = sample_people(dataset, study.data[name], generator(config.seed, "split"))
    prepared = checked(Prepared(name, dataset, split, config.unit), study.data[name])
    prepared = prepared.with_canaries(config.canaries, config.seed)
    prepared = replace(
        prepared, split=replace(split, base=np.append(split.base, prepared.canaries))
    )
    if config.held_out is not None:
        prepared = with_held_out(prepared, config, progress)
    learners = learners_for(prepared, study, [])
    if config.method and not any(learner.takes_steps for _, learner in learners):
        raise InputError("--method is for networks, and none of these learners is one")
    subjects = [
        Subject(title, each)
        for title, learner in learners
        for each in learner.by_methods(tuple(dict.fromkeys(config.method)))
    ]
    subjects = list({(each.title, each.level): each for each in subjects}.values())
    census = Census(prepared, study, subjects, screening_data(prepared), config.models, 0)
    return replace(census, confirm=min(config.confirm, len(census.firsts) // 2))
