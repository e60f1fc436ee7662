"""The settings of the analysis. Changing one of them never trains anything."""

from pydantic import Field, field_validator

from fairgain.audit.attacks import AttackName
from fairgain.audit.defenses import Defense
from fairgain.config import Config, Several


class AnalysisConfig(Config):
    defenses: Several[str] = ("none",)
    attacks: Several[AttackName] = Field(("loss",), min_length=1)
    delta: float = Field(1e-5, gt=0, lt=1)
    confidence: float = Field(0.95, ge=0.5, le=0.9999)
    fail_above_risk: float | None = Field(None, ge=0)
    fail_above_unfairness: float | None = Field(None, ge=0)

    @property
    def alpha(self) -> float:
        return round(1 - self.confidence, 12)

    @field_validator("attacks")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names))

    @field_validator("defenses")
    @classmethod
    def _none_first(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(Defense.parse(name).name for name in ("none", *names)))
