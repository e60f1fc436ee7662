"""The groups of options that commands share. Those of one package are in its own `config`."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field, PositiveFloat, field_validator

from fairgain.config import EMPTY, Several
from fairgain.data.config import Tokenizer
from fairgain.options import Flag, Options

if TYPE_CHECKING:
    from fairgain.data.given import Given as Given
else:
    Given = Any  # Naming a DataFrame here would import pandas for `--help`.


class CommandConfig(Options):
    """The config of a command that writes a folder of results."""

    name: ClassVar[str]
    """What follows `fairgain`."""
    takes_over: ClassVar[tuple[str, ...]] = ()
    """The other commands whose folders it may write to."""
    stores_games: ClassVar[bool] = True
    data_help: ClassVar[str] = "A file, a folder or a data set's name."

    data: Given = Field(kw_only=False)
    out: Annotated[str | os.PathLike[str], Flag("DIR")] | None = None
    """The folder for the results. Give it again to resume."""
    progress: bool = True
    """Show the plan and the progress, on standard error."""

    @field_validator("data")
    @classmethod
    def _is_data(cls, data: Any) -> Any:
        from fairgain.data.given import source_of

        source_of(data)
        return data

    @property
    def solves_levels(self) -> bool:
        """Whether what it trains depends on the accountant."""
        return bool(getattr(self, "epsilon", None))

    @property
    def keywords(self) -> dict[str, Any]:
        """The arguments of its function that give this config."""
        given = (each for each in self.options() if each.name in self.model_fields_set)
        return {each.keyword: getattr(self, each.name) for each in given}


class Tracked(CommandConfig):
    track: bool = True
    """Log the results to MLflow, by default in ./mlruns."""
    track_people: bool = False
    """Also send ids, outcomes and reports to the store that MLFLOW_TRACKING_URI names."""

    @property
    def choices(self) -> dict[str, Any]:
        """The options that affect the results, as JSON values."""
        return self.model_dump(mode="json", exclude=set(Tracked.model_fields))


class Learning(Options):
    """Whatever is left unsaid is the learner's own default."""

    panel = "Training"

    epochs: int | None = None
    """Passes over the data."""
    batch_size: int | None = None
    """The largest mean batch."""
    clip: float | None = None
    """The bound on a gradient's norm; by default, 1."""
    engine: Literal["auto", "fleet", "opacus"] | None = None
    """What trains a network; by default, auto."""
    settings: Annotated[Mapping[str, Any], Flag("KEY=VALUE", "--set", dict)] = Field(default={})
    """Any other setting of the learners."""

    @property
    def stated(self) -> dict[str, Any]:
        """The learners' settings, whether they have a flag of their own or not."""
        own = self.model_dump(
            include=Learning.model_fields.keys() - {"settings"}, exclude_none=True
        )
        return {**self.settings, **own}


class Choosing(Learning):
    learner: Several[Annotated[Any, Flag("NAME")]] = EMPTY
    """dp-gbm (a table's default in census, train and calibrate), small-fc (elsewhere), fc, convnet
    (for images), probe (for pictures with --encoder), probe-ordinary, resnet18, dpboost, dpxgboost,
    xgboost, xgboost-default, output-perturbation, fair-exponential, fair-no-regret,
    fair-no-regret-linear, hf:MODEL or module:factory."""
    learning_rate: float | None = None
    """The step size."""

    @property
    def stated(self) -> dict[str, Any]:
        return super().stated | self.model_dump(include={"learning_rate"}, exclude_none=True)

    @cached_property
    def kinds(self) -> dict[str, str]:
        from fairgain.learners.factories import learner_kinds

        return learner_kinds(self.learner)

    @property
    def tokenizer(self) -> Tokenizer | None:
        """That of the language models among the learners."""
        from fairgain.learners.registry import tokenizer_of

        names = (each for each in self.learner if isinstance(each, str))
        return tokenizer_of([(name, self.stated) for name in names])


class Levels(Choosing):
    sigma: Several[float] = EMPTY
    """The noise multiplier of networks. Without a level, a network is tried at 0.1 and 0.7."""
    budget: Several[float] = EMPTY
    """The total_budget or dp_epsilon_per_tree of private trees."""
    epsilon: Several[PositiveFloat] = EMPTY
    """Solve for the noise that guarantees this ε."""


def table_learner(config: Choosing) -> str:
    """Return the default learner of a table's model for use. A network's option means a network."""
    # An encoder's vectors suit a network far better than trees.
    of_networks = (getattr(config, name, None) for name in ("sigma", "method", "encoder"))
    return "small-fc" if any(of_networks) or config.stated.keys() - {"paired"} else "dp-gbm"
