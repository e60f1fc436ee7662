"""What a group audit takes beyond the options of an audit."""

from typing import Any, Literal, Self, get_args

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from fairgain.config import Config, Several
from fairgain.learners.networks.settings import Method
from fairgain.learners.registry import setting_names

EARLY_STOPPING = "early-stopping"
FairMethod = Literal["fair-exponential", "fair-no-regret", "fair-no-regret-linear"]
FAIR_METHODS = get_args(FairMethod)
FAIR_SETTINGS = ("criterion", "alpha", "penalty", "rounds")
"""Those that `--set` hands to the fair classifiers, and not to the network."""


class Sweeps(Config):
    """Each varies one setting, and leaves the others as they are."""

    clip: Several[PositiveFloat] = ()
    sigma: Several[PositiveFloat] = ()
    epsilon: Several[PositiveFloat] = ()
    batch_size: Several[PositiveInt] = ()
    epochs: Several[PositiveInt] = ()
    minority_size: Several[PositiveInt] = ()

    @property
    def points(self) -> list[tuple[str, float]]:
        return [(name, value) for name, values in self for value in sorted(set(values))]


class GroupsConfig(Config):
    method: Several[Literal[Method, FairMethod, "early-stopping"]] = (
        "dpsgd",
        "dpsgd-f",
        "global-adapt",
    )
    runs: int = Field(5, ge=1)
    learning_rate: Several[PositiveFloat] = ()
    """Each method takes the one with the best validation accuracy."""
    minority: str | None = None
    """The group that `minority_size` cuts; by default, the smallest."""
    minority_size: PositiveInt | None = None
    sweep: Sweeps = Sweeps()
    stop_tolerance: float = Field(0.01, ge=0, le=1)
    stop_epsilon: PositiveFloat | None = None
    """What early stopping may spend. Without it, the validation rows count as public."""
    fair: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _all_have_an_effect(self) -> Self:
        if self.minority and not (self.minority_size or self.sweep.minority_size):
            raise ValueError("say how many training rows the minority keeps with --minority-size")
        if {"stop_tolerance", "stop_epsilon"} & self.model_fields_set and not self.stops_early:
            raise ValueError(f"the stop options need --method {EARLY_STOPPING}")
        if self.stop_epsilon and "stop_tolerance" in self.model_fields_set:
            raise ValueError("--stop-epsilon chooses by gap plus error, and has no tolerance")
        for key in self.fair:
            if not any(key in setting_names(each) for each in self.method if each in FAIR_METHODS):
                raise ValueError(f"none of these methods has the setting {key!r}")
        return self

    @property
    def stops_early(self) -> bool:
        return EARLY_STOPPING in self.method

    @property
    def trained(self) -> list[Any]:
        """Early stopping trains nothing of its own: it chooses among the epochs of dpsgd."""
        methods = ("dpsgd" if each == EARLY_STOPPING else each for each in self.method)
        return list(dict.fromkeys(("non-private", *methods)))
