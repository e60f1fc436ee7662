"""The options of `fairgain groups`."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from fairgain.audit.config import Accounting
from fairgain.config import EMPTY, Config, Several, Values, as_tuple
from fairgain.data.config import Roles, TrainSize
from fairgain.errors import InputError
from fairgain.game.config import Unit, UnitConfig
from fairgain.learners.methods import (
    EARLY_STOPPING,
    FAIR_METHODS,
    GLOBAL,
    NON_PRIVATE,
    PER_GROUP,
    PLAIN,
    GroupsMethod,
)
from fairgain.options import Column, Flag, Seeded
from fairgain.shards.compute import ComputeConfig
from fairgain.studies.options import Learning, Tracked

if TYPE_CHECKING:
    from fairgain.studies.learners import LearnerEntry

FAIR_SETTINGS = ("criterion", "alpha", "penalty", "rounds")
"""Those that `--set` hands to the fair classifiers, and not to the network."""


class Sweeps(Config):
    """Each varies one setting, and leaves the others as they are."""

    clip: Several[PositiveFloat] = EMPTY
    sigma: Several[PositiveFloat] = EMPTY
    epsilon: Several[PositiveFloat] = EMPTY
    batch_size: Several[PositiveInt] = EMPTY
    epochs: Several[PositiveInt] = EMPTY
    minority_size: Several[PositiveInt] = EMPTY

    @property
    def points(self) -> list[tuple[str, float]]:
        return [(name, value) for name, values in self for value in sorted(set(values))]


def _sweeps(pairs: list[tuple[str, str]]) -> dict[str, list[str]]:
    sweeps: dict[str, list[str]] = {}
    for key, values in pairs:
        sweeps.setdefault(key.replace("-", "_"), []).extend(values.split(","))
    return sweeps


def _one(value: Any) -> Any:
    """Return the one value that a list repeats."""
    values = [each for each in as_tuple(value) if each is not None]
    if any(each != values[0] for each in values):
        raise ValueError("a group audit takes one network, at one sigma or epsilon")
    return values[0] if values else None


class GroupsConfig(Tracked, Seeded, Roles, Learning, UnitConfig, Accounting, ComputeConfig):
    """Measure the accuracy that each group loses to privacy, with and without repairs."""

    name = "groups"
    panel = "Groups and methods"

    groups: Several[Column] = Field(alias="group")
    """Compare this column's values."""
    train_size: TrainSize = "all"
    minority: Annotated[str, Flag("GROUP")] | None = None
    """The group to cut, such as label=8; by default, the smallest."""
    minority_size: PositiveInt | None = None
    """Train on only this many of the minority's rows."""
    learner: Annotated[Any, BeforeValidator(_one), Flag("NAME")] = None
    """small-fc (the default for a table), fc, convnet (for images), resnet18, dp-gbm or
    module:factory."""
    method: Several[GroupsMethod] = as_tuple([PLAIN.name, PER_GROUP.name, GLOBAL.name])
    """What to compare with training without privacy."""
    runs: int = Field(default=5, ge=1, le=10_000)
    """Models for each method."""
    sigma: Annotated[float | None, BeforeValidator(_one)] = None
    """The noise multiplier; by default, 1."""
    epsilon: Annotated[PositiveFloat | None, BeforeValidator(_one)] = None
    """Solve for the noise that guarantees this."""
    unit: Unit | None = None
    """What each ε covers: one record, or all the rows of a person. By default it is the person
    with --user, and otherwise a record."""
    learning_rate: Several[PositiveFloat] = EMPTY
    """Of several, each method takes the one with the best validation accuracy."""
    sweep: Annotated[Mapping[str, Values[Any]], Flag("KEY=VALUES", from_pairs=_sweeps)] = Field(
        default={}
    )
    """Also try these values of clip, sigma, epsilon, batch_size, epochs or minority_size, as in
    clip=0.1,1,10."""
    stop_tolerance: float = Field(default=0.01, ge=0, le=1)
    """The accuracy that early stopping may give up."""
    stop_epsilon: PositiveFloat | None = None
    """What early stopping may spend. Without it, the validation rows count as public."""

    @model_validator(mode="after")
    def _all_have_an_effect(self) -> Self:
        from fairgain.learners.registry import setting_names
        from fairgain.studies.learners import DEFAULTS

        if not self.groups:
            raise ValueError("name the column whose groups to compare with --group")
        if not (self.sweeps.minority_size or self.minority_size) and self.minority:
            raise ValueError("say how many training rows the minority keeps with --minority-size")
        if {"stop_tolerance", "stop_epsilon"} & self.model_fields_set and not self.stops_early:
            raise ValueError(f"the stop options need --method {EARLY_STOPPING}")
        if self.stop_epsilon and "stop_tolerance" in self.model_fields_set:
            raise ValueError("--stop-epsilon chooses by gap plus error, and has no tolerance")
        if "method" in self.settings:
            raise ValueError("choose the methods with --method")
        if "count_sigma" in self.settings:
            raise ValueError("count_sigma follows from sigma here, so that all methods have one ε")
        for key in self.settings.keys() & FAIR_SETTINGS:
            if not any(key in setting_names(each) for each in self.method if each in FAIR_METHODS):
                raise ValueError(f"none of these methods has the setting {key!r}")
        of_networks = {name for name, _ in self.sweeps.points} - {"epsilon", "minority_size"}
        if "method" in self.model_fields_set:
            of_networks |= set(self.method) - set(FAIR_METHODS)
        if self._trees and (of_networks or self.learning_rate):
            option = min(of_networks, default="--learning-rate")
            raise ValueError(f"{option} is for networks, and {self._trees} is none")
        self.networks(DEFAULTS)
        return self

    def networks(self, defaults: Mapping[str, str]) -> "dict[str, LearnerEntry]":
        """Return the learner, or else those, with its level and its share of the settings."""
        from fairgain.learners.registry import learner_type
        from fairgain.studies.learners import learner_entries

        kinds = self._kinds or defaults
        if not (self._trees or all(learner_type(kind).takes_steps for kind in kinds.values())):
            raise InputError("a group audit takes one network, or dp-gbm, as its learner")
        levels = self.model_dump(include={"sigma", "epsilon"}, exclude_none=True)
        levels = levels or {"epsilon" if self._trees else "sigma": 1.0}
        own = {key: value for key, value in self.stated.items() if key not in FAIR_SETTINGS}
        entries = learner_entries(kinds, {flag: [each] for flag, each in levels.items()}, own)
        for name, entry in entries.items():
            entry.check(name, {})
        return entries

    @cached_property
    def _kinds(self) -> dict[str, str]:
        from fairgain.learners.factories import learner_kinds

        return learner_kinds([self.learner])

    @property
    def _trees(self) -> str | None:
        """The learner's name, if it is private trees. They are then the one method of their own."""
        from fairgain.learners.registry import learner_type

        return next((n for n, kind in self._kinds.items() if learner_type(kind).finds_cuts), None)

    @property
    def sweeps(self) -> Sweeps:
        return Sweeps.parse(self.sweep, "sweep")

    @property
    def solves_levels(self) -> bool:
        """A fair classifier's level is the network's ε."""
        return bool(self.epsilon or self.sweeps.epsilon or set(self.method) & set(FAIR_METHODS))

    @property
    def stops_early(self) -> bool:
        return EARLY_STOPPING in self.method

    @property
    def trained(self) -> list[Any]:
        """The methods that need models of their own.

        Early stopping trains nothing of its own: it chooses among the epochs of dpsgd.
        """
        if self._trees:
            return [NON_PRIVATE.name, self._trees, *(m for m in self.method if m in FAIR_METHODS)]
        methods = (PLAIN.name if each == EARLY_STOPPING else each for each in self.method)
        return list(dict.fromkeys((NON_PRIVATE.name, *methods)))
