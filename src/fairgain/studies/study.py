"""A whole study as one settings object, whether it came from params.yaml, flags or Python."""

import re
from typing import Any, Self

from pydantic import Field, PositiveFloat, model_validator

from fairgain.audit.settings import AuditSettings
from fairgain.data.sources import DataSettings
from fairgain.errors import InputError, not_found
from fairgain.game.membership import GameSettings
from fairgain.game.select import UserSettings
from fairgain.learners.protocol import Learner
from fairgain.learners.registry import learner_type, make_learner
from fairgain.runs.compute import ComputeSettings
from fairgain.settings import Settings, Several


class LearnerEntry(Settings):
    kind: str | None = None
    """By default, the entry's name."""
    levels: Several[float] = ()
    epsilons: Several[PositiveFloat] = ()
    """Further levels, given by the ε that they should guarantee."""
    settings: dict[str, Any] = Field(default_factory=dict)


class TuneSettings(Settings):
    grids: dict[str, dict[str, Several[Any]]] = Field(default_factory=dict)
    """For each learner, the values to try for some of its settings."""
    models: int = Field(2, ge=1)
    """Trained for each point of a grid."""
    use_winner: bool = False


class Study(Settings):
    seed: int = Field(0, ge=0)
    data: dict[str, DataSettings] = Field(min_length=1)
    learners: dict[str, LearnerEntry] = Field(min_length=1)
    tune: TuneSettings = TuneSettings()
    users: UserSettings = UserSettings()
    game: GameSettings = GameSettings()
    audit: AuditSettings = AuditSettings()
    compute: ComputeSettings = ComputeSettings()

    def kind(self, learner: str) -> str:
        return self.learners[learner].kind or learner

    def learner(self, name: str, changes: dict[str, Any], level: float | None = None) -> Learner:
        """An entry's learner with some settings changed; at its default level if none is given."""
        options = {**self.learners[name].settings, **changes}
        if level is not None:
            options[learner_type(self.kind(name)).level_name] = level
        return make_learner(self.kind(name), options, name)

    @model_validator(mode="after")
    def _check_before_any_training(self) -> Self:
        for name in self.data:
            if not re.fullmatch(r"\w[\w.\- ]*", name):
                raise InputError(f"data set name {name!r} must be usable as a folder's name")
        for name, entry in self.learners.items():
            level_name = learner_type(self.kind(name)).level_name
            grid = self.tune.grids.get(name, {})
            if level_name in (*entry.settings, *grid) or not (entry.levels or entry.epsilons):
                raise InputError(f"{name}: list {level_name} under 'levels', and only there")
            for level in entry.levels or [None]:
                self.learner(name, {}, level)
            for setting, values in grid.items():
                if not values:
                    raise InputError(f"{name}: the grid has no values for {setting!r}")
                for value in values:
                    self.learner(name, {setting: value})
        for name in self.tune.grids.keys() - self.learners.keys():
            raise not_found("tune.grids: learner", name, self.learners)
        return self
