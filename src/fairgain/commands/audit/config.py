"""The options of `fairgain audit`."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from fairgain.audit.config import AnalysisConfig
from fairgain.commands.options import Given, Tracked, Training
from fairgain.data.config import Sampling, TableConfig
from fairgain.errors import InputError
from fairgain.game.config import GameConfig, UserConfig
from fairgain.options import Flag, Seeded
from fairgain.shards.compute import ComputeConfig


class OwnSystem(Training):
    panel = "Your own model"

    inputs: Literal["auto", "raw", "encoded"] | None = None
    """Whether an estimator gets the raw table or fairgain's encoded rows. By default it gets the
    raw table if it selects or encodes columns itself."""
    model: Annotated[Any, Flag("SOURCE")] = None
    """Attack this trained model too: a .joblib, .pkl or .skops file, module:loader, an MLflow
    model's URI or a folder of `train`. DATA is what it trained on. Loading a pickle (.joblib or
    .pkl) runs code, so give only one that you trust."""
    held_out: Annotated[Given, Flag("DATA")] = None
    """Rows of the same kind that --model did not train on."""

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.model is None) != (self.held_out is None):
            raise ValueError("--model and --held-out go together")
        return self


class StudyConfig(Tracked, Seeded, Sampling, TableConfig, OwnSystem, AnalysisConfig, ComputeConfig):
    """What every command takes that plays games."""

    @model_validator(mode="before")
    @classmethod
    def _as_the_model_was_trained(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("model") is None:
            return values
        from fairgain.commands.model.recipe import with_recipe

        return with_recipe(values)

    @property
    def gives_raw(self) -> bool:
        """To a trained model, which was hardly trained on fairgain's encoding."""
        return self.model is not None and self.inputs != "encoded"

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
        from fairgain.commands.model.loading import load_trained
        from fairgain.progress import Progress

        return load_trained(self.model, Progress(quiet=not self.progress))

    @cached_property
    def kinds(self) -> dict[str, str]:
        """A trained estimator or booster is its own learner, unless another is named."""
        from fairgain.commands.learners import learner_kinds
        from fairgain.learners.retraining import can_retrain

        own = self.model is not None and not self.learner and can_retrain(self.trained_model)
        return learner_kinds([self.trained_model] if own else self.learner)


class AuditConfig(StudyConfig, GameConfig, UserConfig):
    """Measure each user's privacy risk and gain, and how unfairly the two are matched."""

    name = "audit"
    function = "fairgain.commands.audit.run:run_audit"
    estimator = "fairgain.commands.audit.estimate:plan_audit"
    panel = "Training"

    method: Literal["dpsgd", "boundary"] | None = None
    """Train the networks this way; by default, by dpsgd."""

    @property
    def stated(self) -> dict[str, Any]:
        if self.method and "method" in self.settings:
            raise InputError("give the method once, with --method")
        return super().stated | self.model_dump(include={"method"}, exclude_none=True)
