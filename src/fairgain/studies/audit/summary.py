"""The parts of an audit's summary.json."""

from dataclasses import dataclass
from typing import Any

from fairgain.privacy.guarantee import NO_GUARANTEE, Claimed
from fairgain.studies.audit.claims import Copies
from fairgain.studies.usefulness import Utility
from fairgain.summaries import inline

Interval = tuple[float, float]


@dataclass(frozen=True)
class Names:
    """These tell an entry from the others of its audit."""

    dataset: str
    learner: str | None
    level: float | None
    defense: str
    attack: str


@dataclass(frozen=True, kw_only=True)
class PlayedFacts:
    """These are known of fairgain's own games before they are attacked."""

    level_name: str | None
    method: str | None
    game: str
    games: int
    users: int
    train_size: int
    mean_train_size: int | None
    delta: float
    confidence: float
    claimed: Claimed = inline()
    weighted: bool
    epsilon_unit: str | None
    epsilon_scope: str
    risk_ceiling: float
    utility: Utility = inline()
    epsilon_declared: bool
    key: str


@dataclass(frozen=True, kw_only=True)
class ImportedFacts:
    """These are known of games that were played elsewhere, whose training is unknown."""

    level_name: None = None
    game: None = None
    train_size: None = None
    mean_train_size: None = None
    claimed: Claimed = inline(default=Claimed())
    epsilon_unit: None = None
    key: None = None
    utility: Utility = inline(default=Utility())
    games: int
    users: int
    delta: float
    confidence: float
    weighted: bool = False
    epsilon_scope: str = NO_GUARANTEE
    risk_ceiling: float


Facts = PlayedFacts | ImportedFacts


@dataclass(frozen=True)
class OneRun:
    """The first game alone gives this bound."""

    epsilon_one_run: float | None = None
    one_run_guesses: int | None = None
    one_run_correct: int | None = None


@dataclass(frozen=True)
class GroupMeans:
    """These figures are over the audited users who share a value of a group column."""

    column: str
    value: str
    users: int
    mean_risk: float
    max_risk: float
    mean_gain: float
    mean_d: float | None
    min_d: float | None


@dataclass(frozen=True, kw_only=True)
class AuditEntry:
    """An entry is one setting under one defense and attack. Changes are against no defense."""

    names: Names = inline()
    facts: Facts = inline()
    unfairness: float | None
    unfairness_interval: Interval | None
    unfairness_by_chance: Interval | None
    unfairness_undefined: str | None
    leak_detected: bool
    leak_p_value: float
    mean_risk: float
    mean_risk_interval: Interval | None
    sd_risk: float
    max_risk_simultaneous: float
    mean_gain: float
    mean_gain_interval: Interval | None
    sd_gain: float
    unfairness_change: float | None
    unfairness_change_interval: Interval | None
    mean_risk_change: float
    sd_risk_change: float
    one_sided_users: int
    max_risk_overall: float
    max_risk_overall_user: str | None
    certified_ceiling: float
    exceeds_claim: bool
    copies: Copies | None
    tpr_at_1pct: float | None
    tpr_at_01pct: float | None
    one_run: OneRun = inline()
    groups: list[GroupMeans]
    roc: dict[str, list[float]]


@dataclass(frozen=True)
class AuditedLearner:
    dataset: str
    learner: str
    settings: dict[str, Any]
    """They leave out the level."""


@dataclass(frozen=True)
class Gate:
    gate: str
    limit: float
    value: float | None
    failed: bool
    tested: bool
    """It is false if these games could not have failed the gate."""


@dataclass(frozen=True)
class AuditSummary:
    data: list[dict[str, Any]]
    learners: list[AuditedLearner]
    notes: list[str]
    gates: list[Gate]
    results: list[AuditEntry]
