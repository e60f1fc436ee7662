"""What a census will train, from its options."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairgain.data.dataset import Rows
from fairgain.data.split import sample_people
from fairgain.errors import InputError
from fairgain.game.config import GameConfig, UserConfig
from fairgain.learners.methods import METHODS, PLAIN
from fairgain.progress import Progress
from fairgain.shards.job import Job, JobData
from fairgain.shards.runner import Runner
from fairgain.studies.audit.learners import settings_for
from fairgain.studies.audit.play import game_data, game_job
from fairgain.studies.audit.study import Choose, Study, read_study
from fairgain.studies.census.attributes import AttributeAttack
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.held_out import with_held_out
from fairgain.studies.census.learners import census_learners
from fairgain.studies.config import FEWEST_MODELS
from fairgain.studies.learners import fitting
from fairgain.studies.prepare import Prepared, checked, generator
from fairgain.studies.screening.screen import screening_data, screening_job
from fairgain.studies.setting import Setting

FEW_GAMES = 4
"""They certify the worst off as a group."""
_NOISIER = ((2, 0.7), (4, 2.0))
"""Each control has so many times the noise, and at least that σ."""


@dataclass(frozen=True)
class Census:
    prepared: Prepared
    study: Study
    settings: list[Setting]
    data: JobData
    """For the screening."""
    models: int
    confirm: int
    """How many people play the confirming games, of which `study` has the number."""
    controls: Sequence[Setting] = ()
    """Screened only to be compared with."""
    purpose: str = "screen"
    attributes: AttributeAttack | None = None

    @cached_property
    def firsts(self) -> Rows:
        """A row of each person."""
        rows = self.prepared.split.base
        return rows[np.unique(self.prepared.dataset.users[rows], return_index=True)[1]]

    def sized(self, models: int, games: int) -> "Census":
        study = self.study.model_copy(update={"game": GameConfig(games=games)})
        return replace(self, models=models, study=study)

    def screening_jobs(self, runner: Runner) -> list[Job]:
        """Return the settings' jobs, and then the controls'."""
        return [self.screening_job(each, runner) for each in (*self.settings, *self.controls)]

    def attribute_jobs(self, runner: Runner) -> list[Job]:
        if not self.attributes:
            return []
        return [self.attributes.job(self.screening_job(each, runner)) for each in self.settings]

    def screening_job(self, setting: Setting, runner: Runner) -> Job:
        data, seed = self.data, self.study.seed
        if setting.weights:
            data = replace(data, training=replace(data.training, weights=setting.weights))
        job = screening_job(data, setting.learner, self.models, seed, runner, self.purpose)
        return replace(job, title=setting.title)

    def stand_in_jobs(self, runner: Runner) -> list[Job]:
        """Return jobs that cost what the confirming games will, whose players are not yet known.

        Each setting has players of its own, as it will then.
        """
        if not self.confirm:
            return []
        rows = self.prepared.without_repeats(self.firsts)
        return [
            self.confirming_job(setting, np.roll(rows, -number)[: self.confirm], runner)
            for number, setting in enumerate(self.settings)
        ]

    def confirming_job(self, setting: Setting, rows: Rows, runner: Runner) -> Job:
        """Return the paper's game on those records, with everyone else in."""
        data = game_data(self.prepared, rows)
        job = game_job(data, setting.learner, self.study.game, "confirm", self.study, runner)
        return replace(job, title=setting.name)


def read_census(
    config: CensusConfig, progress: Progress, choose: Choose = census_learners
) -> Census:
    name, dataset, study = read_study(config, progress, choose)
    study = study.model_copy(update={"users": UserConfig(select="exposed", unit=config.unit)})
    split = sample_people(dataset, study.data[name], generator(config.seed, "split"))
    prepared = checked(Prepared.of(name, dataset, split, config, config.user), study.data[name])
    if dataset.schema.tokens and (config.model or config.sensitive):
        raise InputError("--model and --sensitive are for tables, and not for a language model")
    prepared = prepared.with_canaries(config.canaries, config.seed)
    prepared = replace(
        prepared, split=replace(split, base=np.append(split.base, prepared.canaries))
    )
    if config.held_out is not None:
        prepared = with_held_out(prepared, config, progress)
    plain = settings_for(prepared, study, [])
    if config.method and not any(each.learner.takes_steps for each in plain):
        raise InputError("--method is for networks, and none of these learners is one")
    settings = [
        Setting(setting.name, each)
        for setting in plain
        for each in setting.learner.by_methods(tuple(dict.fromkeys(config.method)))
    ]
    settings = list({(each.title, each.level): each for each in settings}.values())
    for each in settings:
        fitting(prepared, each.title, each.learner)
    census = Census(prepared, study, settings, screening_data(prepared), config.models, 0)
    if any(each.learner.is_costly for each in settings):
        given = config.model_fields_set
        models = config.models if "models" in given else FEWEST_MODELS
        census = census.sized(models, config.games if "games" in given else FEW_GAMES)
    controls = controls_for(plain, settings) if config.compares else []
    confirm = min(config.confirm, len(prepared.without_repeats(census.firsts)) // 2)
    attributes = AttributeAttack.of(config.sensitive, config, prepared, progress)
    return replace(census, confirm=confirm, controls=controls, attributes=attributes)


def controls_for(plain: list[Setting], settings: list[Setting]) -> list[Setting]:
    """Return what a comparison needs besides: plain DP-SGD, and more noise if a remedy has one
    level."""
    wanted = []
    for name in dict.fromkeys(each.name for each in plain if each.method == PLAIN.name):
        wanted += (own := [each for each in plain if each.name == name])
        methods = {each.method for each in settings if each.name == name}
        remedies = {"weights", *(each.name for each in METHODS.values() if each.is_remedy)}
        if len(own) == 1 and (methods & remedies or methods == {PLAIN.name}):
            levels = (
                min(max(times * (own[0].level or 0), least), 1e4) for times, least in _NOISIER
            )
            wanted += [Setting(name, own[0].learner.at_level(level)) for level in levels]
    known = {(each.title, each.level) for each in settings}
    return [each for each in wanted if (each.title, each.level) not in known]
