"""What a model knows of its own quality."""

from dataclasses import dataclass, field
from typing import Any, Literal

from fairgain.privacy.figures import CONFIDENCE, Estimate

Verdict = Literal[
    "better than guessing",
    "only ranks",
    "no better than guessing",
    "better than pretrained",
    "no better than pretrained",
    "too few rows",
]


@dataclass(frozen=True)
class Figures:
    """Of all the measuring rows, or of one group's."""

    rows: float
    """With noise."""
    estimates: dict[str, Estimate]
    recall: dict[str, Estimate] = field(default_factory=dict)
    """By class."""

    def as_json(self) -> dict[str, Any]:
        found: dict[str, Any] = {"measured_rows": max(round(self.rows), 0)}
        for name, estimate in self.estimates.items():
            found |= _flat(name, estimate)
        if self.recall:
            found["classes"] = [
                {"class": name, **_flat("recall", each)} for name, each in self.recall.items()
            ]
        return found


@dataclass(frozen=True)
class Quality:
    everyone: Figures
    groups: dict[tuple[str, str], Figures]
    """By column and value."""
    verdict: Verdict

    def as_json(self) -> dict[str, Any]:
        groups = [
            {"column": column, "value": value, **figures.as_json()}
            for (column, value), figures in self.groups.items()
        ]
        overall = {"verdict": self.verdict, "confidence": CONFIDENCE}
        return self.everyone.as_json() | overall | {"groups": groups}


def _flat(name: str, estimate: Estimate) -> dict[str, Any]:
    return {name: estimate.value, f"{name}_interval": [estimate.low, estimate.high]}
