"""Phrases and number formats that the terminal and the page share."""

from collections.abc import Mapping, Sequence
from typing import Any

NOT_PRIVATE = "These results come from raw data and are not differentially private."
NO_LEAK = "Where no leak is detected, the risks are noise and the unfairness means nothing."


def about_rows(facts: Mapping[str, Any]) -> str:
    return (
        f"{facts['dataset']}: models train on {facts['train_size']:,} of {facts['rows']:,} rows; "
        f"{facts['rows_left_out']:,} are left out. Risk and ε describe this training size."
    )


def number(value: float | None, decimals: int = 2) -> str:
    return "–" if value is None else f"{value:z,.{decimals}f}"


def with_interval(value: float | None, interval: Sequence[float] | None) -> str:
    if value is None:
        return "undefined"
    if interval is None:
        return f"{number(value)} [no interval]"
    return f"{number(value)} [{number(interval[0])}, {number(interval[1])}]"


def pair(entry: Mapping[str, Any]) -> str:
    return f"{entry['learner']} on {entry['dataset']}" if entry["learner"] else entry["dataset"]


def level(entry: Mapping[str, Any]) -> str:
    if entry["level"] is None:
        return "no ε claimed"
    name = "σ" if entry["level_name"] == "sigma" else entry["level_name"]
    return f"{name} = {entry['level']:g}"
