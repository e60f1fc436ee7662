"""The remedies side by side, with more noise as the control."""

from collections.abc import Callable, Sequence
from functools import partial
from math import hypot
from typing import Any

from fairgain.learners.methods import PLAIN
from fairgain.report import wording
from fairgain.report.entries import grouped
from fairgain.report.grid import Column, Grid, numbers, tabulate
from fairgain.report.plotting import (
    BLUE,
    GREY,
    INK,
    VERMILION,
    Figure,
    axis,
    bars,
    category_axis,
    figure,
    literal,
)
from fairgain.report.wording import Entry

FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "accuracy": ("Accuracy", partial(wording.number, decimals=3)),
    "auc": ("Model's AUC", partial(wording.number, decimals=3)),
    "exposed": ("Exposed", partial(wording.number, decimals=0)),
    "bad_deals": ("Bad deals", partial(wording.number, decimals=0)),
    "unfairness_estimate": ("Mismatch δ̂", wording.number),
    "correlation": ("Risk with gain (r)", wording.number),
    "true_correlation": ("True correlation (ρ)", wording.number),
    "mean_risk": ("Mean risk", wording.number),
    "mean_gain": ("Mean gain (points)", wording.points),
}
_ROLES = {
    "plain": (INK, "square"),
    "control": (GREY, "circle-open"),
    "remedy": (BLUE, "circle"),
    "not private": (VERMILION, "x"),
}
_NAMES = {"control": "more noise (the control)"}
_NOTABLE_LOSS = 0.01
_UTILITIES = {"auc": "AUC", "accuracy": "accuracy"}


def name(row: Entry) -> str:
    parts = [row["method"] if row["method"] != PLAIN.name else None]
    parts += [row["defense"] if row["defense"] != "none" else None]
    level = "" if row["level"] is None else f", {wording.level(row)}"
    return (" + ".join(filter(None, parts)) or "plain") + level


def chart(rows: Sequence[Entry]) -> Figure:
    """One panel under another, so that the names have room on a phone too."""
    shown = [key for key in _CHARTED if any(row.get(key) is not None for row in rows)]
    labels = [literal(f"{name(row)}, {_claim(row)}") for row in rows]
    whole = figure([], {}, {}, len(shown) * (60 + 22 * len(rows)))
    gap = 52 / whole["layout"]["height"]
    for place, key in enumerate(shown):
        suffix, scale = (str(place + 1) if place else ""), 100 if key == "mean_gain" else 1
        top = 1 - place / len(shown)
        domain = [top - 1 / len(shown) + gap, top]
        whole["layout"] |= {
            f"xaxis{suffix}": axis(FIGURES[key][0], anchor=f"y{suffix}", nticks=5),
            f"yaxis{suffix}": category_axis("", labels, domain=domain, anchor=f"x{suffix}")
            | {"range": [len(rows) - 0.5, -0.5], "tickfont": {"size": 11}},
        }
        whole["data"] += [
            _point(row, key, scale) | {"y": [at], "xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
            for at, row in enumerate(rows)
            if row[key] is not None
        ]
    return whole


_CHARTED = [key for key in FIGURES if key not in ("correlation", "true_correlation")]


def _claim(row: Entry) -> str:
    if row["epsilon_upper"] is None:
        return "no ε"
    return f"ε {wording.upper(row['epsilon_upper'], 1)}" + (
        "*" if row["method"] == "weights" else ""
    )


def _reach(row: Entry, key: str) -> float:
    """Return half the width of the interval of a figure's change, or 0 if it has none."""
    low, high = row.get(f"{key}_change_interval") or (0, 0)
    return float(high - low) / 2


def _point(row: Entry, key: str, scale: float) -> dict[str, Any]:
    colour, symbol = _ROLES[row["role"]]
    value, reach = scale * row[key], scale * _reach(row, key)
    least = value - reach if key == "mean_gain" else max(value - reach, 0)
    return {
        "mode": "markers",
        "name": _NAMES.get(row["role"], row["role"]),
        "x": [value],
        "error_x": bars([value], [least], [value + reach], colour),
        "marker": {"color": colour, "symbol": symbol, "size": 8},
        "hovertemplate": f"{literal(name(row))}: %{{x:.4g}}<extra></extra>",
    }


def changes(rows: Sequence[Entry]) -> Grid:
    def cell(row: Entry, key: str) -> str:
        form = FIGURES[key][1]
        if row.get(key) is None:
            return wording.MISSING
        if not row[f"{key}_change_interval"]:
            return form(row[key])
        return f"{form(row[key])} ± {form(_reach(row, key))}"

    columns = [
        Column("Training", name, "name"),
        numbers("Claimed ε", "epsilon_upper", wording.upper),
    ]
    for key, (title, _) in FIGURES.items():
        columns.append(Column(title, partial(cell, key=key)))
        if key == "exposed":
            columns.append(Column("Newly exposed", _newly_exposed))
    return tabulate(rows, columns)


def _newly_exposed(row: Entry) -> str:
    return wording.number(row.get("newly_exposed"), decimals=0)


def advice(comparison: Sequence[Entry]) -> list[str]:
    """For each remedy, whether more noise would do as well."""
    lines = []
    for rows in grouped(comparison, "learner"):
        [plain] = [row for row in rows if row["role"] == "plain"]
        controls = [row for row in rows if row["role"] == "control"]
        for row in rows:
            if row["role"] == "remedy" and row["level"] == plain["level"]:
                lines.append(f"{row['learner']}, {name(row)}: {_judged(row, plain, controls)}")
    return lines


def _judged(row: Entry, plain: Entry, controls: list[Entry]) -> str:
    if not plain["bad_deals"]:
        return "plain training leaves no bad deal to repair."
    interval = row["bad_deals_change_interval"]
    found = f"{row['bad_deals']:,} bad deal(s) against {plain['bad_deals']:,}"
    found += "." if interval and interval[0] * interval[1] > 0 else ", which may be chance."
    if row.get("newly_exposed"):
        found += f" It exposes about {row['newly_exposed']:,} whom plain training does not."
    useful = "accuracy" if row["auc"] is None else "auc"
    if plain[useful] - row[useful] > _NOTABLE_LOSS:
        fall = f"from {plain[useful]:.3f} to {row[useful]:.3f}"
        found += f" It lowers the model's {_UTILITIES[useful]} {fall}."
    for control in controls:
        # A remedy must beat more noise by more than their margins of error.
        deals, quality = (hypot(_reach(row, k), _reach(control, k)) for k in ("bad_deals", useful))
        as_few = control["bad_deals"] <= row["bad_deals"] + deals
        if as_few and control[useful] >= row[useful] - quality:
            return (
                f"{found} Plain noise is the better choice: {wording.level(control)} leaves "
                f"{control['bad_deals']:,}, is not clearly worse in that or in its "
                f"{_UTILITIES[useful]}, and has a smaller ε."
            )
    others = (
        " No tried level of noise leaves as few with a model as good, but each has a smaller ε."
    )
    return found + (others if controls else "")
