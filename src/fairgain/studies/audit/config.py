"""The options of `fairgain audit`."""

from typing import Any

from pydantic import field_validator

from fairgain.errors import InputError
from fairgain.game.config import GameConfig, UserConfig
from fairgain.learners.methods import AuditMethod
from fairgain.studies.config import StudyConfig


class AuditConfig(StudyConfig, GameConfig, UserConfig):
    """Measure each user's privacy risk and gain, and how unfairly the two are matched."""

    name = "audit"
    panel = "Training"

    method: AuditMethod | None = None
    """Train the networks this way; by default, by dpsgd."""

    @field_validator("model")
    @classmethod
    def _one_model(cls, models: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(models) > 1:
            raise ValueError("give one; `fairgain census` compares several")
        return models

    @property
    def stated(self) -> dict[str, Any]:
        if self.method and "method" in self.settings:
            raise InputError("give the method once, with --method")
        return super().stated | self.model_dump(include={"method"}, exclude_none=True)
