"""The parts of a calibration's summary.json."""

from dataclasses import dataclass
from typing import Any

from fairgain.privacy.guarantee import Claimed
from fairgain.studies.usefulness import Utility
from fairgain.summaries import inline


@dataclass(frozen=True)
class Risks:
    risk_estimate_high: float
    """The census puts the highest end of anybody's interval here."""
    risk_certified: float | None
    """It is None where no games were played."""


@dataclass(frozen=True, kw_only=True)
class Level:
    """One level of noise was measured with these results."""

    level: float | None
    claimed: Claimed = inline()
    utility: Utility = inline()
    risks: Risks | None = inline(default=None)
    """Only a target on risk has them."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    """The tuner tried these settings, at the level that gives them the common guarantee."""

    settings: dict[str, Any]
    measured: Level = inline()
    score: float
    chosen: bool = False


@dataclass(frozen=True)
class ConfirmingGames:
    games: int
    users: int
    certified_ceiling: float


@dataclass(frozen=True, kw_only=True)
class CalibrationEntry:
    dataset: str
    learner: str
    method: str | None
    level_name: str | None
    chosen: Level = inline()
    delta: float
    confidence: float
    max_advantage: float | None
    max_risk: float | None
    epsilon_unit: str
    epsilon_scope: str
    train_size: int
    rows: int
    baseline: Utility | None
    """The learner reaches this without privacy."""
    majority_accuracy: float | None
    levels: list[Level]
    trials: list[Trial]
    settings: dict[str, Any]
    train_keywords: dict[str, Any]
    train_command: str
    confirming: ConfirmingGames | None = inline()
