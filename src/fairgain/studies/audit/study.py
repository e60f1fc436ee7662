"""A whole study as one settings object, whether it came from params.yaml, flags or Python."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any, Self

from pydantic import Field, model_validator

from fairgain.audit.config import AnalysisConfig
from fairgain.audit.defenses import Defense
from fairgain.config import EMPTY, Config, Several, Values
from fairgain.data.config import DataConfig
from fairgain.data.dataset import Dataset
from fairgain.data.given import load_given, name_of
from fairgain.data.tables.raw import with_frame
from fairgain.errors import InputError, not_found
from fairgain.game.config import MOST_OUTCOMES, GameConfig, UserConfig
from fairgain.game.designs import GAMES
from fairgain.learners.protocol import Learner, TrainingSet
from fairgain.learners.registry import tokenizer_of
from fairgain.options import Seeded
from fairgain.progress import Progress
from fairgain.shards.compute import ComputeConfig
from fairgain.studies.config import Fitting, StudyConfig
from fairgain.studies.learners import DEFAULTS, LearnerEntry, default_learner, learner_entries
from fairgain.studies.prepare import DataFacts, Prepared, data_config, prepare


class TuneConfig(Config):
    grids: dict[str, dict[str, Values[Any]]] = Field(default_factory=dict)
    """For each learner, the values to try for some of its settings."""
    models: int = Field(default=2, ge=1)
    """Trained for each point of a grid."""
    use_winner: bool = False


class Reweighing(Fitting):
    learners: Several[str] = EMPTY
    levels: Several[float] = EMPTY
    """By default, all of theirs."""

    def covers(self, learner: str, level: float | None) -> bool:
        return learner in self.learners and (not self.levels or level in self.levels)

    def rounds(self, games: int) -> dict[str, int]:
        """Return the purpose of each round after an audit, and its games.

        No two share a random stream.
        """
        return {f"fit{n + 1}": max(games // 2, 2) for n in range(self.passes)} | {"verify": games}


class Narrowing(Config):
    """The part of the study to run. An empty list means all."""

    data: Several[str] = EMPTY
    learners: Several[str] = EMPTY


class Study(Seeded):
    only: Narrowing = Narrowing()
    data: dict[str, DataConfig] = Field(min_length=1)
    learners: dict[str, LearnerEntry] = Field(min_length=1)
    tune: TuneConfig = TuneConfig()
    users: UserConfig = UserConfig()
    game: GameConfig = GameConfig()
    compare: Several[str] = EMPTY
    """The learners whose least accurate user also plays the one-sample game."""
    audit: AnalysisConfig = AnalysisConfig()
    rebalance: Reweighing = Reweighing()
    compute: ComputeConfig = ComputeConfig()

    @property
    def datasets(self) -> list[str]:
        """The data sets that are run."""
        wanted = self.only.data or self.data
        return [name for name in self.data if name in wanted and self.learners_of(name)]

    @property
    def solves_levels(self) -> bool:
        return any(entry.epsilons for entry in self.learners.values())

    @property
    def show_values(self) -> bool:
        return any(each.show_values for each in self.data.values())

    def learners_of(self, dataset: str, *, narrowed: bool = True) -> list[str]:
        wanted = (narrowed and self.only.learners) or self.learners
        return [
            name
            for name, entry in self.learners.items()
            if name in wanted and dataset in (entry.data or self.data)
        ]

    def facts(self, prepared: Prepared, data: TrainingSet, game: GameConfig) -> DataFacts:
        """Return the data's facts for that game on that training set."""
        select = "named" if self.users.ids else self.users.select
        facts = prepared.facts(select=select, min_records=self.data[prepared.name].min_records)
        share = GAMES[game.kind].share(len(data.users))
        mean = round(data.base_size + share * (len(data.records) - data.base_size))
        return facts.model_copy(update={"mean_train_size": mean})

    def reading(self, name: str) -> DataConfig:
        """Return how that data set is read for its learners."""
        kinds = [(self.kind(each), self.learners[each].settings) for each in self.learners_of(name)]
        return self.data[name].model_copy(update={"tokenizer": tokenizer_of(kinds)})

    def as_needed(self, name: str, dataset: Dataset, *, raw: bool = False) -> Dataset:
        """Return the data with its raw rows if a learner takes them, and without its text."""
        if raw or any(self.learner(each, {}).takes_raw for each in self.learners_of(name)):
            dataset = with_frame(dataset, self.data[name])
        return replace(dataset, table=None)

    def kind(self, learner: str) -> str:
        return self.learners[learner].kind or learner

    def game_of(self, learner: str) -> GameConfig:
        return self.game.model_copy(update={"kind": self.learners[learner].game or self.game.kind})

    def learner(self, name: str, changes: dict[str, Any], level: float | None = None) -> Learner:
        return self.learners[name].build(name, changes, level)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        check_folder_names(self.data)
        references: list[tuple[str, Collection[str], Collection[str]]] = [
            ("only.data: data set", self.only.data, self.data),
            ("only.learners: learner", self.only.learners, self.learners),
            ("tune.grids: learner", self.tune.grids, self.learners),
            ("compare: learner", self.compare, self.learners),
            ("rebalance.learners: learner", self.rebalance.learners, self.learners),
            *((f"{name}: data set", each.data, self.data) for name, each in self.learners.items()),
        ]
        for what, names, known in references:
            for name in names:
                if name not in known:
                    raise not_found(what, name, known)
        if not self.datasets:
            raise InputError("only: none of these learners learns any of these data sets")
        if (outcomes := self.game.games * self.users.count) > MOST_OUTCOMES:
            raise InputError(
                f"games × users is {outcomes:,}, over the limit of {MOST_OUTCOMES:,}; play fewer"
            )
        for name in self.compare:
            if self.game_of(name).kind != "multi-sample":
                raise InputError(f"compare: {name} must play the multi-sample game to be compared")
        return self

    @model_validator(mode="after")
    def _check_learners(self) -> Self:
        for name, entry in self.learners.items():
            entry.check(name, self.tune.grids.get(name, {}))
        if self.rebalance.learners and self.users.canaries:
            raise InputError("rebalancing takes no canaries: they would get weights as people do")
        for name in self.rebalance.learners:
            if obstacle := self.learner(name, {}).obstacle_to_weights():
                raise InputError(f"{name} cannot be rebalanced: {obstacle}")
        return self


def check_folder_names(names: Iterable[str]) -> None:
    for name in names:
        if not re.fullmatch(r"\w[\w.\- ]*", name):
            raise InputError(f"the name {name!r} must be usable as a folder's name")


Choose = Callable[[StudyConfig, Dataset | None], dict[str, LearnerEntry]]
"""Gives a command's learners for its data. Before that is read, it gives all that may be."""


def stated_learners(
    config: StudyConfig, dataset: Dataset | None, for_tables: str = "small-fc"
) -> dict[str, LearnerEntry]:
    """Return the learners that the options name, or else the default one."""
    defaults = DEFAULTS | {for_tables: for_tables}
    if dataset is not None:
        defaults = {name: name for name in [default_learner(dataset, for_tables)]}
    levels = config.model_dump(include={"sigma", "budget", "epsilon"})
    group = next(iter(config.groups), None)
    return learner_entries(config.kinds or defaults, levels, config.stated, group)


def read_prepared(config: StudyConfig, progress: Progress) -> tuple[Prepared, Study]:
    name, dataset, study = read_study(config, progress)
    return prepare(name, dataset, study.data[name], study.seed, study.users), study


def read_study(
    config: StudyConfig, progress: Progress, choose: Choose = stated_learners
) -> tuple[str, Dataset, Study]:
    """Return a command's options as a study of one data set, and that data."""
    data = data_config(config)
    name = name_of(data.source)

    def study_of(learners: dict[str, LearnerEntry]) -> Study:
        rebalanced = [*learners] if isinstance(config, Fitting) else []
        return Study.parse(
            {
                "seed": config.seed,
                "data": {name: data},
                "learners": learners,
                "users": config.part(UserConfig),
                "game": config.part(GameConfig),
                "audit": config.part(AnalysisConfig),
                "rebalance": config.part(Reweighing, learners=rebalanced),
                "compute": config.part(ComputeConfig),
            }
        )

    study_of(choose(config, None))  # The options are checked before a long read.
    dataset = load_given(config.data, data, progress, keep_table=True)
    study = study_of(choose(config, dataset))
    dataset = study.as_needed(name, dataset, raw=config.gives_raw)
    if config.tolerance and not dataset.schema.target:
        raise InputError("--tolerance is for a regression, and this label is read as classes")
    for each in config.defenses:
        if obstacle := Defense.parse(each).obstacle(dataset.outputs):
            raise InputError(obstacle)
    return name, dataset, study
