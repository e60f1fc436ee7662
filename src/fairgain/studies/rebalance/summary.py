"""An entry of a rebalancing's summary.json."""

from dataclasses import dataclass

from fairgain.audit.verdict import Verdict
from fairgain.report.wording import Entry
from fairgain.studies.rebalance.losers import Losers
from fairgain.summaries import inline


@dataclass(frozen=True)
class Rewarded:
    unfairness_rewarded: float | None
    """Rewards in place of weights would leave this. It is None if none are shared out."""


@dataclass(frozen=True, kw_only=True)
class RebalanceEntry:
    """An entry compares one setting with and without its weights."""

    dataset: str
    learner: str
    level: float | None
    level_name: str | None
    verdict: Verdict = inline()
    losers: Losers = inline()
    rewarded: Rewarded | None = inline()
    """A census plays no games, so it has no rewards."""
    before: Entry
    after: Entry
    """Both are entries of an audit or of a census, as it wrote them."""

    @classmethod
    def of(
        cls,
        before: Entry,
        after: Entry,
        verdict: Verdict,
        losers: Losers,
        rewarded: Rewarded | None = None,
    ) -> "RebalanceEntry":
        return cls(
            dataset=before["dataset"],
            learner=before["learner"],
            level=before["level"],
            level_name=before["level_name"],
            verdict=verdict,
            losers=losers,
            rewarded=rewarded,
            before=before,
            after=after,
        )
