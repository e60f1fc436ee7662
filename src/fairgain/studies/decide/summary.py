"""The parts of a decision's summary.json."""

from dataclasses import dataclass
from typing import Any

from fairgain.privacy.guarantee import NoiseKind
from fairgain.summaries import if_known, inline


@dataclass(frozen=True)
class CountFacts:
    dataset: str
    entities: int
    hash: str
    notes: list[str]


@dataclass(frozen=True)
class Privacy:
    """The released counts have this noise, and this guarantee."""

    epsilon_upper: float
    delta: float
    epsilon_scope: str
    noise: NoiseKind
    noise_scale: float
    counts_per_person: int


@dataclass(frozen=True)
class Disparity:
    disparity: float
    disparity_interval: list[float]
    disparity_sampling_error: float


@dataclass(frozen=True)
class Harmed:
    entity: str
    harm: float


@dataclass(frozen=True, kw_only=True)
class DecisionEntry:
    """An entry is one method at one ε."""

    method: str
    epsilon: float
    privacy: Privacy = inline()
    draws: int | None
    """It is None where a closed form gives the figures."""
    disparity: Disparity = inline()


@dataclass(frozen=True, kw_only=True)
class AllotmentEntry(DecisionEntry):
    disparity_predicted: float | None
    stable: bool
    temperature: float | None
    losers: int
    worst: Harmed | None
    winners: int
    shortfall: float
    shortfall_interval: list[float]
    cost: float | None
    cost_interval: list[float] | None


@dataclass(frozen=True, kw_only=True)
class ThresholdEntry(DecisionEntry):
    qualified: int
    max_error: float
    worst: Harmed | None
    wrongly_denied: float
    wrongly_granted: float


@dataclass(frozen=True, kw_only=True)
class DecisionSummary:
    decision: str
    rule: str | None = if_known()
    settings: dict[str, Any]
    data: list[CountFacts]
    results: list[DecisionEntry]
