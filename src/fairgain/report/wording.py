"""Phrases and number formats that the terminal and the page share."""

from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal, localcontext
from math import isfinite, isnan
from typing import Any

from fairgain.learners.methods import PLAIN

Entry = Mapping[str, Any]
"""One of the results in summary.json."""

MISSING = "–"
NO_MEANING = "no meaning"
NOT_PRIVATE = "These results come from raw data and are not differentially private."
_NO_LIMIT = 0.99
NO_LEAK = "Where no leak is detected, the risks are noise and the unfairness means nothing."
SMALL_GROUP = 10
_BETTER = 0.005
"""By so much a model must beat the commonest class."""


def is_weak(accuracy: float | None, majority: float | None) -> bool:
    return accuracy is not None and majority is not None and accuracy < majority + _BETTER


def about_rows(facts: Mapping[str, Any]) -> str:
    size = facts.get("mean_train_size") or facts["train_size"]
    about = "about " if size != facts["train_size"] else ""
    return (
        f"{facts['dataset']}: models train on {about}{size:,} of {facts['rows']:,} rows; "
        f"{facts['rows'] - size:,} are left out. The results describe this training size."
    )


def claimed_for(user: Entry) -> str:
    """Return a user's own ε, with their rows if copies leave with them."""
    if user["rows"] == 1:
        return upper(user["epsilon"])
    return f"{upper(user['epsilon'])} for {user['rows']} equal rows"


def number(value: float | None, decimals: int = 2) -> str:
    return MISSING if value is None or isnan(value) else f"{value:z,.{decimals}f}"


def small(value: float | None) -> str:
    """For biases and losses, which span many orders of magnitude."""
    return MISSING if value is None or isnan(value) else f"{value:z.3g}"


def quantity(value: float | None) -> str:
    """In a label's own units."""
    return number(value, 0) if value and value >= 100 else small(value)


def upper(value: float | None, decimals: int = 2) -> str:
    """An upper bound on ε, which rounding must not lower."""
    return _rounded(value, ROUND_CEILING, decimals)


def lower(value: float | None) -> str:
    """A lower bound on ε, which rounding must not raise."""
    return _rounded(value, ROUND_FLOOR)


def _rounded(value: float | None, way: str, decimals: int = 2) -> str:
    """One that is above 0 never reads as 0."""
    if value is None or not isfinite(value):
        return number(value)
    exact = Decimal(f"{value:.13g}")  # Without the last bits, by which 0.1 + 0.2 exceeds 0.3.
    with localcontext(rounding=way):
        return f"{exact:,.{max(decimals, -exact.adjusted() if exact else 0)}f}"


def gate(found: Mapping[str, Any]) -> str:
    """The value that counts against a gate."""
    return (lower if found["gate"] == "risk" else number)(found["value"])


def at_most(share: float) -> str:
    return f"{_rounded(100 * share, ROUND_CEILING, 1)}%"


def meaning(entry: Entry) -> str:
    """What a claim says about any attacker. A released format's results may lack the figures."""
    if (advantage := entry.get("advantage_upper")) is None:
        return ""
    if advantage > _NO_LIMIT:
        return "That puts next to no limit on an attack."
    return (
        f"No attack has an advantage above {at_most(advantage)}, or finds more than "
        f"{at_most(entry['tpr_at_1pct_upper'])} of members at 1% false positives."
    )


def points(share: float) -> str:
    """A difference of shares, in percentage points."""
    return number(100 * share, 1)


def percent(share: float | None, digits: int = 4) -> str:
    return MISSING if share is None else f"{100 * share:.{digits}g}%"


def share(value: float | None) -> str:
    return percent(value, 3)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def text(value: Any) -> str:
    """Any value of a table or a setting."""
    if isinstance(value, float):
        return MISSING if isnan(value) else f"{value:.15g}"
    return MISSING if value is None else str(value)


def utility(entry: Entry) -> str:
    if "tolerance" in entry:
        rmse, tolerance = quantity(entry["rmse"]), quantity(entry["tolerance"])
        return f"RMSE {rmse}; a prediction is right within {tolerance}"
    if "perplexity" in entry:
        predicted = f"{share(entry['accuracy'])} of tokens predicted"
        return f"perplexity {quantity(entry['perplexity'])}, {predicted}"
    return f"accuracy {number(entry['accuracy'], 3)}, model AUC {number(entry['auc'], 3)}"


def gain(user: Mapping[str, Any]) -> str:
    return f"{points(user['gain'])} [{points(user['gain_low'])}, {points(user['gain_high'])}]"


def with_interval(value: float | None, interval: Sequence[float] | None) -> str:
    if value is None:
        return "undefined"
    if interval is None:
        return f"{number(value)} [no interval]"
    return f"{number(value)} [{number(interval[0])}, {number(interval[1])}]"


def unfairness(entry: Entry) -> str:
    if entry["unfairness"] is not None and not entry["leak_detected"]:
        return NO_MEANING
    if "unfairness_interval" not in entry:
        return number(entry["unfairness"])
    return with_interval(entry["unfairness"], entry["unfairness_interval"])


def rebalanced(entry: Entry) -> str:
    """The verdict on one result of a rebalancing."""
    before, after = entry["before"], entry["after"]
    if not entry["success"]:
        verdict = f"FAILED: {'; '.join(entry['failures'])}."
    elif entry["beyond_chance"]:
        verdict = "Fairer overall." if entry["risk_rose"] else "Fairer."
    else:
        verdict = "Fairer in these games, but by no more than chance could give."
    verdict = " ".join([verdict, *who_lost(entry)])
    figures = [
        f"Mean risk {number(before['mean_risk'])} → {number(after['mean_risk'])}",
        f"mean gain {points(before['mean_gain'])} → {points(after['mean_gain'])} points",
    ]
    for name, key in (("accuracy", "accuracy"), ("model AUC", "auc")):
        if before[key] is not None:
            figures.append(f"{name} {number(before[key], 3)} → {number(after[key], 3)}")
    if before["leak_detected"] and before["unfairness"] is not None:
        verdict += f" Unfairness {unfairness(before)} → {unfairness(after)}."
    return f"{verdict} {', '.join(figures)}."


def who_lost(entry: Entry) -> list[str]:
    """In a rebalancing."""
    lines = []
    for key, what, form in (
        ("risk_rose", "BUT risk clearly rose", number),
        ("gain_fell", "Gain clearly fell, in points,", points),
    ):
        named = [
            f"{each['user']!r} ({form(each['before'])} → {form(each['after'])})"
            for each in entry[key]
        ]
        more = f" and {len(named) - 3:,} more" if len(named) > 3 else ""
        if named:
            lines.append(f"{what} for {', '.join(named[:3])}{more}.")
    return lines


def pair(entry: Entry) -> str:
    return f"{entry['learner']} on {entry['dataset']}" if entry["learner"] else entry["dataset"]


def level_name(entry: Entry) -> str:
    name: str = entry["level_name"]
    return {"sigma": "σ", "epsilon": "ε"}.get(name, name)


def level(entry: Entry) -> str:
    if entry["level"] is None:
        return "no ε claimed"
    return f"{level_name(entry)} = {entry['level']:g}"


def plain_level(entry: Entry) -> str:
    """Return the level for a first screen or a statement, where σ has not been explained."""
    if entry["level"] is not None and entry["level_name"] == "sigma":
        return f"noise level {entry['level']:g}"
    return level(entry)


def setting(entry: Entry) -> str:
    return ", ".join(filter(None, [pair(entry), entry["level"] and level(entry), _method(entry)]))


def plain_setting(entry: Entry) -> str:
    parts = [pair(entry), entry["level"] and plain_level(entry), _method(entry)]
    return ", ".join(filter(None, parts))


def _method(entry: Entry) -> str | None:
    """Return the method, unless it is the usual one or the learner's name already has it."""
    method = entry.get("method")
    if method == PLAIN.name or f"({method})" in (entry["learner"] or ""):
        return None
    return method


def result(entry: Entry) -> str:
    defense = "no defense" if entry["defense"] == "none" else f"defense {entry['defense']}"
    return f"{setting(entry)}, {entry['attack']} attack, {defense}"


def plain_result(entry: Entry) -> str:
    """Return a result without its attack, whose name means nothing to most readers."""
    defense = "" if entry["defense"] == "none" else f", defense {entry['defense']}"
    return plain_setting(entry) + defense
