"""The report of a rebalancing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgain.report import wording
from fairgain.report.census import remedies as census_remedies
from fairgain.report.entries import SETTING, names_of
from fairgain.report.grid import Column, Grid, names, numbers, tabulate
from fairgain.report.plotting import BLUE, GREY, Figure, axis, figure, literal, rounded
from fairgain.report.rendering import render
from fairgain.report.wording import Entry

_STAGES = {"before": (GREY, "circle-open"), "after": (BLUE, "circle")}


@dataclass(frozen=True)
class Section:
    """The page shows this of a setting whose audited users have weights."""

    entry: Entry
    movement: Figure
    remedies: Grid
    users: Grid
    lowered: int
    unused: int


@dataclass(frozen=True)
class Lowered:
    """The page shows this of a setting in which everyone has a weight."""

    share: float


def write_rebalance_page(
    summary: Mapping[str, Any], sections: Sequence[Section | Lowered], path: Path
) -> None:
    """Write the page of either kind of rebalancing. Each result has one of the `sections`."""
    render("rebalance.html", path, summary=summary, sections=sections, remedies=census_remedies)


def audited_sections(
    summary: Mapping[str, Any], audited: Sequence[Entry], users: pd.DataFrame, weights: pd.DataFrame
) -> list[Section]:
    """Return a section for each result.

    `audited` are all the entries of the first audit, and `users` has a column `stage`.
    """
    sections = []
    for entry in summary["results"]:
        attack, own = entry["before"]["attack"], {name: entry[name] for name in SETTING}
        joined = _matching(weights, own)
        for stage in _STAGES:
            found = _matching(users, own | {"attack": attack, "defense": "none", "stage": stage})
            joined = joined.assign(
                **{f"{k}_{stage}": found[k].to_numpy() for k in ("risk", "gain", "d")}
            )
        remedies = [
            (each["defense"].replace("none", "nothing"), each)
            for each in audited
            if names_of(each, *SETTING, "attack") == (*own.values(), attack)
        ]
        sections.append(
            Section(
                entry=entry,
                movement=_movement(joined),
                remedies=_remedies([*remedies, ("weights", entry["after"])]),
                users=_users(joined.sort_values("d_before")),
                lowered=int((joined["weight"] < 1).sum()),
                unused=int((joined["weight"] == 0).sum()),
            )
        )
    return sections


def _matching(table: pd.DataFrame, values: Mapping[str, Any]) -> pd.DataFrame:
    return table[(table[list(values)] == pd.Series(values)).all(axis=1)]


def _movement(users: pd.DataFrame) -> Figure:
    def paths(name: str, scale: float) -> list[float | None]:
        """Return each user's value before and after, and a gap that ends the line."""
        ends = (rounded(scale * users[f"{name}_{stage}"]) for stage in _STAGES)
        return [value for pair in zip(*ends, strict=True) for value in (*pair, None)]

    lines = {"mode": "lines", "x": paths("risk", 1), "y": paths("gain", 100), "hoverinfo": "skip"}
    points = [
        {
            "mode": "markers",
            "name": stage,
            "x": rounded(users[f"risk_{stage}"]),
            "y": rounded(100 * users[f"gain_{stage}"]),
            "text": [literal(user) for user in users["user"]],
            "customdata": np.round(users["weight"], 2).tolist(),
            "hovertemplate": f"<b>user %{{text}}</b>, weight %{{customdata}}<br>{stage}: "
            "risk %{x:.2f}, gain %{y:.1f} points<extra></extra>",
            "marker": {"color": colour, "symbol": symbol, "size": 8},
        }
        for stage, (colour, symbol) in _STAGES.items()
    ]
    traces = [lines | {"line": {"color": GREY + "66", "width": 1}}, *points]
    return figure(traces, axis("risk (how exposed) →"), axis("gain, in percentage points →"), 420)


def _remedies(remedies: list[tuple[str, Entry]]) -> Grid:
    three: Callable[[Any], str] = partial(wording.number, decimals=3)
    columns = [
        names("Remedy", "remedy"),
        Column("Mismatch δ̂", wording.unfairness),
        numbers("Mean risk", "mean_risk"),
        numbers("Mean gain (points)", "mean_gain", lambda gain: wording.number(100 * gain)),
        numbers("Accuracy", "accuracy", three),
        numbers("Model's AUC", "auc", three),
    ]
    return tabulate([{**entry, "remedy": name} for name, entry in remedies], columns)


def _users(users: pd.DataFrame) -> Grid:
    forms = {"risk": wording.number, "gain": wording.points, "d": wording.number}
    titles = {"risk": "Risk", "gain": "Gain", "d": "Deal d"}
    columns = [
        names("User", "user"),
        numbers("Weight", "weight"),
        numbers("Own ε, given the weights", "epsilon_upper", wording.upper),
        *(
            numbers(f"{titles[name]} {stage}", f"{name}_{stage}", form)  # type: ignore[arg-type]
            for name, form in forms.items()
            for stage in _STAGES
        ),
    ]
    if "reward" in users:
        columns.append(numbers("Or a reward of", "reward", partial(wording.number, decimals=3)))
    return tabulate(users.to_dict("records"), columns)
