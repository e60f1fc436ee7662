"""The entries of a group audit's summary.json."""

from dataclasses import dataclass
from typing import Any

from fairgain.privacy.guarantee import Claimed
from fairgain.summaries import if_known, inline


@dataclass(frozen=True)
class Gradients:
    gradient_norm: float | None
    gradient_norm_by_epoch: list[float | None]
    share_clipped: float | None
    share_clipped_by_epoch: list[float | None]


@dataclass(frozen=True, kw_only=True)
class GroupFigures:
    """One group fares so under one method."""

    size: int
    train_size: int
    small: bool
    accuracy: float
    privacy_cost: float
    privacy_cost_low: float | None
    privacy_cost_high: float | None
    true_positive_rate: float | None
    false_positive_rate: float | None
    gradients: Gradients = inline()


@dataclass(frozen=True)
class TrainingFacts:
    key: str
    settings: dict[str, Any]
    seconds_by_run: list[float]
    stopped_after: list[int] | None = if_known()
    """Under early stopping, each run keeps so many epochs."""


@dataclass(frozen=True)
class Discrimination:
    """These gaps are between the values of the first group column, as means over the runs."""

    equal_opportunity_gap: float | None
    equal_opportunity_gap_interval: list[float] | None
    equalised_odds_gap: float | None
    equalised_odds_gap_interval: list[float] | None


@dataclass(frozen=True, kw_only=True)
class MethodEntry:
    method: str
    claimed: Claimed = inline()
    epsilon_unit: str | None
    epsilon_scope: str
    cautions: list[str]
    delta: float
    confidence: float
    runs: int
    train_size: int
    training: TrainingFacts = inline()
    accuracy: float
    accuracy_by_run: list[float]
    gap: float
    gap_without_small: float | None
    cost_against_accuracy: float | None
    cost_against_size: float | None
    discrimination: Discrimination = inline()
    groups: dict[str, GroupFigures]


@dataclass(frozen=True)
class SweptEntry:
    """This is a method's entry at one value of a swept setting."""

    setting: str
    value: float
    entry: MethodEntry = inline()
