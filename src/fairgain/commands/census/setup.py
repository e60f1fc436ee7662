"""What a census will train, from its options."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairgain.commands.audit.learners import learners_for
from fairgain.commands.audit.play import game_data, game_job
from fairgain.commands.audit.study import Study, read_study
from fairgain.commands.census.config import CensusConfig
from fairgain.commands.census.screen import screening_data, screening_job
from fairgain.commands.learners import fitting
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

_REMEDIES = {"boundary", "global-adapt", "weights"}
_NOISIER = ((2, 0.7), (4, 2.0))
"""Each control has so many times the noise, and at least that σ."""


@dataclass(frozen=True)
class Subject:
    """One learner, level and method."""

    name: str
    learner: Learner
    weights: tuple[float, ...] = ()
    """For each screened row, if it trains with weights."""

    @property
    def method(self) -> str | None:
        return "weights" if self.weights else self.learner.method_name

    @property
    def level(self) -> float | None:
        """Without noise, all levels are one."""
        return self.learner.level if getattr(self.learner, "adds_noise", True) else None

    @property
    def title(self) -> str:
        """Its name where there is no column for the method."""
        return self.name if self.method in (None, "dpsgd") else f"{self.name} ({self.method})"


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
    controls: Sequence[Subject] = ()
    """Screened only to be compared with."""
    purpose: str = "screen"

    @cached_property
    def firsts(self) -> Rows:
        """A row of each person."""
        rows = self.prepared.split.base
        return rows[np.unique(self.prepared.dataset.users[rows], return_index=True)[1]]

    def sized(self, models: int, games: int) -> "Census":
        study = self.study.model_copy(update={"game": GameConfig(games=games)})
        return replace(self, models=models, study=study)

    def screening_jobs(self, runner: Runner) -> list[Job]:
        """The subjects', and then the controls'."""
        return [self.screening_job(each, runner) for each in (*self.subjects, *self.controls)]

    def screening_job(self, subject: Subject, runner: Runner) -> Job:
        data, seed = self.data, self.study.seed
        if subject.weights:
            data = replace(data, training=replace(data.training, weights=subject.weights))
        job = screening_job(data, subject.learner, self.models, seed, runner, self.purpose)
        return replace(job, title=subject.title)

    def confirming_job(self, subject: Subject, rows: Rows, runner: Runner) -> Job:
        """The paper's game on those records, with everyone else in."""
        data = game_data(self.prepared, rows)
        job = game_job(data, subject.learner, self.study.game, "confirm", self.study, runner)
        return replace(job, title=subject.name)


def read_census(config: CensusConfig, progress: Progress) -> Census:
    name, dataset, study = read_study(config, progress)
    study = study.model_copy(update={"users": UserConfig(select="exposed", unit=config.unit)})
    split = sample_people(dataset, study.data[name], generator(config.seed, "split"))
    prepared = checked(Prepared.of(name, dataset, split, config, config.user), study.data[name])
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
    for each in subjects:
        fitting(prepared, each.title, each.learner)
    plain = [Subject(*each) for each in learners]
    census = Census(prepared, study, subjects, screening_data(prepared), config.models, 0)
    controls = controls_for(plain, subjects) if config.compares else []
    confirm = min(config.confirm, len(prepared.without_repeats(census.firsts)) // 2)
    return replace(census, confirm=confirm, controls=controls)


def controls_for(plain: list[Subject], subjects: list[Subject]) -> list[Subject]:
    """What a comparison needs besides: plain DP-SGD, and more noise if a remedy has one level."""
    wanted = []
    for name in dict.fromkeys(each.name for each in plain if each.method == "dpsgd"):
        wanted += (own := [each for each in plain if each.name == name])
        methods = {each.method for each in subjects if each.name == name}
        if len(own) == 1 and (methods & _REMEDIES or methods == {"dpsgd"}):
            levels = (
                min(max(times * (own[0].level or 0), least), 1e4) for times, least in _NOISIER
            )
            wanted += [Subject(name, own[0].learner.at_level(level)) for level in levels]
    known = {(each.title, each.level) for each in subjects}
    return [each for each in wanted if (each.title, each.level) not in known]
