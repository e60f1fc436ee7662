"""What summary.json says of a model for use. The ledger covers all of it."""

from dataclasses import dataclass
from typing import Any

from fairgain.release.ledger import Entry
from fairgain.summaries import if_known, inline


@dataclass(frozen=True, kw_only=True)
class TrainEntry:
    learner: str
    method: str | None
    defense: str
    level: float | None
    level_name: str | None
    epsilon_upper: float | None
    epsilon_scope: str
    advantage_upper: float | None
    tpr_at_1pct_upper: float | None
    delta: float
    epsilon_unit: str
    train_size: int | None
    held_out_rows: int | None
    quality: dict[str, Any] = inline()
    """As model.json stores it."""
    stopped_after: int | None = if_known()
    settings: dict[str, Any]
    ledger: list[Entry]
