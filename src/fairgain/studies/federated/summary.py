"""The parts of a federated study's summary.json."""

from dataclasses import dataclass
from typing import Any

from fairgain.privacy.guarantee import Claimed
from fairgain.summaries import inline


@dataclass(frozen=True)
class Leaning:
    """The most frequent words hold these shares of a text."""

    share_top_10: float
    share_by_rank: list[float]


@dataclass(frozen=True, kw_only=True)
class CorpusFacts:
    dataset: str
    notes: list[str]
    leaning: Leaning = inline()
    users: int
    cohort: int
    train_words: int
    test_words: int
    model_words: int
    share_unknown: float
    variety_sample: int
    ranks: list[int]


@dataclass(frozen=True)
class Updates:
    """These figures are over all the users' updates of one training."""

    updates: int
    updates_not_finite: int
    update_norm: float | None
    share_clipped: float | None


@dataclass(frozen=True, kw_only=True)
class FederatedEntry:
    """An entry is one training. Its accuracies and its cost are means over the users."""

    method: str
    level: float | None
    claimed: Claimed = inline()
    delta: float
    epsilon_scope: str
    accuracy: float
    accuracy_known: float
    privacy_cost: float
    correlations: dict[str, float | list[float] | None] = inline()
    """Each is under its name, and its interval under that name with `_interval`."""
    words_predicted: int
    leaning: Leaning = inline()
    updates: Updates = inline()
    key: str
    by_round: dict[Any, list[float]]


@dataclass(frozen=True)
class FederatedSummary:
    settings: dict[str, Any]
    data: list[CorpusFacts]
    results: list[FederatedEntry]
