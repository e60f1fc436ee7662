"""What the top of the page may say, and no more than the statistics support."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp
from typing import Any

from fairgain.learners.methods import PLAIN
from fairgain.report.entries import (
    NO_GAIN,
    NO_RISK,
    SETTING,
    RankedEntry,
    grouped,
    nearest_to_claim,
    out_of_reach,
    strongest,
)
from fairgain.report.wording import Entry


@dataclass(frozen=True)
class Verdict:
    focus: Entry
    """The entry with the strongest evidence, which the page opens on."""
    contradictions: list[Entry]
    """For each setting whose claimed ε is exceeded, the entry that exceeds it most."""
    at_risk: list[dict[str, Any]]
    """The focus's users with a bound above 0 that holds for all of them at once, largest first."""
    without_gain: list[dict[str, Any]]
    """Those of them whose gain may be 0 or less, worst deal first."""
    worst_deal: dict[str, Any]
    tests: int
    detections: int
    claims: int
    claims_out_of_reach: int

    @property
    def certified(self) -> bool:
        """Whether somebody's risk stands even though the whole audit was searched for it."""
        return self.focus["max_risk_overall"] > 0

    @property
    def odds(self) -> float:
        return exp(self.focus["max_risk_overall"])

    def next_steps(self, *, trained_here: bool, has_census: bool) -> list[str]:
        """The most useful first."""
        if self.contradictions:
            return [
                "Check the clipping, the noise and the accounting before you use this training."
            ]
        census = []
        if trained_here and not has_census:
            census = ["Run “fairgain census” to see everyone, and not only the audited users."]
        if not self.certified:
            return ["Play more games: a small risk needs many.", *census]
        if not trained_here:
            return ["Train with more noise, and play the games again."]
        steps = ["Run “fairgain calibrate” to find the noise that meets a target.", *census]
        is_plain = self.focus.get("method") in (None, PLAIN.name)
        if self.without_gain and self.focus["level_name"] == "sigma" and is_plain:
            steps.append(
                "Try --method boundary, which protects those who risk much and gain little."
            )
        return steps


def with_doubts(entries: Sequence[Entry]) -> list[Entry]:
    """Each is `doubted` if its leak might be a false alarm among so many tests (Bonferroni)."""

    def doubted(entry: Entry) -> bool:
        chance = entry["leak_p_value"] * len(entries) > 1 - entry["confidence"] + 1e-9
        return entry["leak_detected"] and chance and not entry["max_risk_overall"]

    return [{**entry, "doubted": doubted(entry)} for entry in entries]


def judge(results: Sequence[RankedEntry]) -> Verdict:
    focus = max(results, key=lambda result: _evidence(result.entry))
    entries, users = [result.entry for result in results], focus.users
    settings = [strongest(own) for own in grouped(entries, *SETTING)]
    claims = [entry for entry in settings if entry["epsilon_upper"] is not None]
    at_risk = users[users["finding"] != NO_RISK]
    return Verdict(
        focus=focus.entry,
        contradictions=[
            {**entry, "nearest": nearest_to_claim(entry)}
            for entry in settings
            if entry["exceeds_claim"]
        ],
        at_risk=at_risk.sort_values("risk_simultaneous", ascending=False).to_dict("records"),
        without_gain=users[users["finding"] == NO_GAIN].to_dict("records"),
        worst_deal=users.iloc[0].to_dict(),
        tests=len(entries),
        detections=sum(entry["leak_detected"] for entry in entries),
        claims=len(claims),
        claims_out_of_reach=sum(map(out_of_reach, claims)),
    )


def _evidence(entry: Entry) -> tuple[float, ...]:
    """A defense is only a what-if, so the model as it is goes first among equal findings."""
    certified = entry["max_risk_overall"]
    return (
        entry["exceeds_claim"],
        certified > 0,
        certified > 0 or entry["leak_detected"],
        entry["defense"] == "none",
        certified,
        entry["mean_risk"],
    )
