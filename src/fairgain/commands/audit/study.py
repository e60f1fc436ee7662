"""A whole study as one settings object, whether it came from params.yaml, flags or Python."""

import re
from collections.abc import Collection
from typing import Any, Self

from pydantic import Field, PositiveFloat, model_validator

from fairgain.audit.config import AnalysisConfig
from fairgain.config import Config, Several
from fairgain.data.sources import DataConfig
from fairgain.errors import InputError, not_found
from fairgain.game.designs import GameConfig, GameKind
from fairgain.game.select import UserConfig
from fairgain.learners.networks.learner import Network
from fairgain.learners.protocol import Learner
from fairgain.learners.registry import learner_type, make_learner
from fairgain.shards.compute import ComputeConfig

Calls = dict[str, dict[str, Any]]
"""By name, the options of each call of a command."""


class LearnerEntry(Config):
    kind: str | None = None
    """By default, the entry's name."""
    data: Several[str] = ()
    """The data sets that it learns; by default, all."""
    levels: Several[float] = ()
    epsilons: Several[PositiveFloat] = ()
    """Further levels, given by the ε that they should guarantee."""
    game: GameKind | None = None
    """In place of the study's."""
    settings: dict[str, Any] = Field(default_factory=dict)


class TuneConfig(Config):
    grids: dict[str, dict[str, Several[Any]]] = Field(default_factory=dict)
    """For each learner, the values to try for some of its settings."""
    models: int = Field(2, ge=1)
    """Trained for each point of a grid."""
    use_winner: bool = False


class Reweighing(Config):
    learners: Several[str] = ()
    levels: Several[float] = ()
    """By default, all of theirs."""
    passes: int = Field(2, ge=0, le=20)
    keep_gain: float = Field(0.87, gt=0, le=1)
    reward_budget: float | None = Field(None, ge=0)

    def covers(self, learner: str, level: float | None) -> bool:
        return learner in self.learners and (not self.levels or level in self.levels)

    def rounds(self, games: int) -> dict[str, int]:
        """The purpose of each round after an audit, and its games. No two share a random stream."""
        return {f"fit{n + 1}": max(games // 2, 2) for n in range(self.passes)} | {"verify": games}


class Narrowing(Config):
    """The part of the study to run. An empty list means all."""

    data: Several[str] = ()
    learners: Several[str] = ()


class Study(Config):
    seed: int = Field(0, ge=0)
    only: Narrowing = Narrowing()
    data: dict[str, DataConfig] = Field(min_length=1)
    learners: dict[str, LearnerEntry] = Field(min_length=1)
    tune: TuneConfig = TuneConfig()
    users: UserConfig = UserConfig()
    game: GameConfig = GameConfig()
    compare: Several[str] = ()
    """The learners whose least accurate user also plays the one-sample game."""
    audit: AnalysisConfig = AnalysisConfig()
    rebalance: Reweighing = Reweighing()
    groups: Calls = Field(default_factory=dict)
    federated: Calls = Field(default_factory=dict)
    allot: Calls = Field(default_factory=dict)
    threshold: Calls = Field(default_factory=dict)
    compute: ComputeConfig = ComputeConfig()

    @property
    def datasets(self) -> list[str]:
        """The data sets that are run."""
        wanted = self.only.data or self.data
        return [name for name in self.data if name in wanted and self.learners_of(name)]

    def learners_of(self, dataset: str, *, narrowed: bool = True) -> list[str]:
        wanted = (narrowed and self.only.learners) or self.learners
        return [
            name
            for name, entry in self.learners.items()
            if name in wanted and dataset in (entry.data or self.data)
        ]

    def kind(self, learner: str) -> str:
        return self.learners[learner].kind or learner

    def game_of(self, learner: str) -> GameConfig:
        return self.game.model_copy(update={"kind": self.learners[learner].game or self.game.kind})

    def learner(self, name: str, changes: dict[str, Any], level: float | None = None) -> Learner:
        """An entry's learner with some settings changed; at its default level if none is given."""
        options = {**self.learners[name].settings, **changes}
        if level is not None:
            options[str(learner_type(self.kind(name)).level_name)] = level
        return make_learner(self.kind(name), options, name)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for name in (*self.data, *self.groups, *self.federated, *self.allot, *self.threshold):
            if not re.fullmatch(r"\w[\w.\- ]*", name):
                raise InputError(f"the name {name!r} must be usable as a folder's name")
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
        for name in self.compare:
            if self.game_of(name).kind != "multi-sample":
                raise InputError(f"compare: {name} must play the multi-sample game to be compared")
        return self

    @model_validator(mode="after")
    def _check_learners(self) -> Self:
        """Build each learner in all its forms, so that a mistake shows before any training."""
        for name, entry in self.learners.items():
            level_name = learner_type(self.kind(name)).level_name
            grid = self.tune.grids.get(name, {})
            if level_name is None and (entry.levels or entry.epsilons):
                raise InputError(f"{name} has no levels")
            if name in self.rebalance.learners:
                if not issubclass(learner_type(self.kind(name)), Network):
                    raise InputError(f"{name} cannot be rebalanced: only networks take weights")
                if entry.settings.get("method", "dpsgd") != "dpsgd":
                    raise InputError(f"{name} cannot be rebalanced: only dpsgd takes weights")
            if level_name in (*entry.settings, *grid):
                raise InputError(f"{name}: {level_name} is its level, and cannot be set here")
            for level in entry.levels or [None]:
                self.learner(name, {}, level)
            for setting, values in grid.items():
                if not values:
                    raise InputError(f"{name}: the grid has no values for {setting!r}")
                for value in values:
                    self.learner(name, {setting: value})
        return self
