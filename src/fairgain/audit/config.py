"""The options of the analysis. Changing one of them never trains anything."""

from typing import Literal

from pydantic import Field, PositiveFloat, field_validator

from fairgain.config import Several, as_tuple
from fairgain.options import Options


class Bounds(Options):
    panel = "Analysis"

    delta: float = Field(default=1e-5, gt=0, lt=1)
    """The δ of DP."""
    confidence: float = Field(default=0.95, gt=0, lt=1)
    """The confidence of bounds and intervals."""

    @property
    def alpha(self) -> float:
        return round(1 - self.confidence, 12)


class Accounting(Bounds):
    accountant: Literal["pld", "rdp"] = "pld"
    """What gives DP-SGD's ε: pld is tight, and rdp is the paper's. A folder whose noise was solved
    with rdp stays with it."""


class Attacking(Bounds):
    attacks: Several[str] = Field(default=as_tuple("loss"), min_length=1, alias="attack")
    """Such as loss, lira or rmia."""
    fail_above_risk: float | None = Field(default=None, ge=0)
    """Fail, with exit code 3, if a certified risk is above this."""
    fail_above_unfairness: float | None = Field(default=None, ge=0)
    """Fail if, with a leak, unfairness is above this."""

    @field_validator("confidence")
    @classmethod
    def _testable(cls, confidence: float) -> float:
        if not 0.5 <= confidence <= 0.9999:
            raise ValueError(f"should be from 0.5 to 0.9999, but is {confidence}")
        return confidence

    @field_validator("attacks")
    @classmethod
    def _known_and_once(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        from fairgain.audit.attacks import ATTACKS

        *others, last = map(repr, ATTACKS)
        for name in (names := dict.fromkeys(each.strip().lower() for each in given)):
            if name not in ATTACKS:
                raise ValueError(f"should be {', '.join(others)} or {last}, but is {name!r}")
        return tuple(names)


class AnalysisConfig(Attacking, Accounting):
    defenses: Several[str] = Field(default=as_tuple("none"), alias="defense")
    """Such as top1, round2, temp5, label or flip5."""

    tolerance: PositiveFloat | None = None
    """In a regression, a prediction is right within this; by default, within the median error on
    held-out rows."""

    @field_validator("defenses")
    @classmethod
    def _none_first(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        from fairgain.audit.defenses import Defense

        return tuple(dict.fromkeys(Defense.parse(name).name for name in ("none", *names)))
