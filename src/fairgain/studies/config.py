"""The options of every command that plays games."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from fairgain.audit.config import AnalysisConfig
from fairgain.config import EMPTY, Several, as_tuple
from fairgain.data.config import Sampling, TableConfig
from fairgain.options import Flag, Options, Seeded
from fairgain.shards.compute import ComputeConfig
from fairgain.studies.options import Given, Levels, Tracked

MODELS, FEWEST_MODELS = 60, 4
FEWEST_FOR_FITTING = 12
"""Weights and levels are fitted to differences between censuses, which fewer models blur."""


class OwnSystem(Levels):
    panel = "Your own model"

    inputs: Literal["auto", "raw", "encoded"] | None = None
    """Whether an estimator gets the raw table or fairgain's encoded rows. By default it gets the
    raw table if it selects or encodes columns itself."""
    model: Several[Annotated[Any, Flag("SOURCE")]] = EMPTY
    """Attack this trained model too: a .joblib, .pkl or .skops file, module:loader, an MLflow
    model's URI or a folder of `train`. DATA is what it trained on. Loading a pickle (.joblib or
    .pkl) runs code, so give only one that you trust."""
    held_out: Annotated[Given, Flag("DATA")] = None
    """Rows of the same kind that --model did not train on."""

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if bool(self.model) == (self.held_out is None):
            raise ValueError("--model and --held-out go together")
        return self


class StudyConfig(Tracked, Seeded, Sampling, TableConfig, OwnSystem, AnalysisConfig, ComputeConfig):
    """What every command takes that plays games."""

    @model_validator(mode="before")
    @classmethod
    def _as_the_model_was_trained(cls, values: Any) -> Any:
        if not isinstance(values, dict) or "model" not in values:
            return values
        models = tuple(each for each in as_tuple(values["model"]) if each is not None)
        values = values | {"model": models}
        if len(models) != 1:  # Each of several gets a config of its own.
            return values
        from fairgain.studies.model.recipe import with_recipe

        return with_recipe(values)

    @property
    def gives_raw(self) -> bool:
        """Whether a trained model gets the raw rows, as it was hardly trained on fairgain's
        encoding."""
        return bool(self.model) and self.inputs != "encoded"

    @property
    def stated(self) -> dict[str, Any]:
        from fairgain.learners.registry import setting_names

        own = any("inputs" in setting_names(kind) for kind in self.kinds.values())
        if self.gives_raw:
            return {"inputs": "raw"} | super().stated if own else super().stated
        asked = self.inputs == "raw" or (self.inputs and own)
        return super().stated | ({"inputs": self.inputs} if asked else {})

    @cached_property
    def trained_model(self) -> Any:
        """The one --model, loaded."""
        from fairgain.progress import Progress
        from fairgain.studies.model.loading import load_trained

        [source] = self.model
        return load_trained(source, Progress(quiet=not self.progress))

    @cached_property
    def kinds(self) -> dict[str, str]:
        """A trained estimator or booster is its own learner, unless another is named."""
        from fairgain.learners.factories import learner_kinds
        from fairgain.learners.retraining import can_retrain

        own = len(self.model) == 1 and not self.learner and can_retrain(self.trained_model)
        return learner_kinds([self.trained_model] if own else self.learner)


class Fitting(Options):
    panel = "Rebalancing"

    passes: int = Field(default=2, ge=0, le=20)
    """Rounds of games that correct the weights."""
    keep_gain: float = Field(default=0.87, gt=0, le=1)
    """The share of the mean gain to aim for."""
    reward_budget: float | None = Field(default=None, ge=0)
    """Also share out this much gain, as the rewards that would repair the first audit."""
