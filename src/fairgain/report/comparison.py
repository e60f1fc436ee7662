"""The chart of all the runs of an MLflow experiment, against their levels."""

from collections.abc import Sequence
from pathlib import Path

from fairgain.report import wording
from fairgain.report.entries import grouped, protection
from fairgain.report.plotting import (
    Figure,
    Trace,
    axis,
    bars,
    category_axis,
    figure,
    literal,
    marker,
    rounded,
)
from fairgain.report.rendering import render
from fairgain.report.wording import Entry

_TITLES = {"unfairness": "Unfairness δ̂", "mean_risk": "Mean risk", "accuracy": "Accuracy"}


def write_comparison(experiment: str, points: Sequence[Entry], path: Path) -> None:
    """Write the page, which names nobody. A point is a run's figures, series and colour."""
    series = list(dict.fromkeys(point["series"] for point in points))
    sections = {}
    for own in grouped(points, "dataset", "learner", "attack"):
        attack = f", {own[0]['attack']} attack" if own[0]["attack"] else ""
        charts = {title: _chart(own, key, series) for key, title in _TITLES.items()}
        drawn = {title: chart for title, chart in charts.items() if chart["data"]}
        sections[wording.pair(own[0]) + attack] = drawn
    render("comparison.html", path, private=False, experiment=experiment, sections=sections)


def _chart(points: Sequence[Entry], key: str, series: list[str]) -> Figure:
    ordered = sorted(points, key=lambda point: (point["level"] is not None, protection(point)))
    levels = list(dict.fromkeys(map(_level, ordered)))
    groups = grouped(points, "series")
    traces = []
    for place, group in enumerate(groups):
        if shown := [point for point in group if point.get(key) is not None]:
            shift = 0.5 * ((place + 0.5) / len(groups) - 0.5)  # Or one would hide another.
            x = [levels.index(_level(point)) + shift for point in shown]
            traces.append(_trace(shown, x, key, series.index(group[0]["series"])))
    y = axis(rangemode="tozero")
    if key == "accuracy":
        y = axis(autorangeoptions={"clipmin": 0, "clipmax": 1})
    names = dict.fromkeys(wording.level_name(point) for point in ordered if point["level"])
    labels = [f"{level:g}" if level else "no ε" for _, level in levels]
    return figure(traces, category_axis(" or ".join(names), labels), y, 240)


def _level(point: Entry) -> tuple[str, float] | tuple[None, None]:
    return (point["level_name"], point["level"]) if point["level"] else (None, None)


def _trace(points: Sequence[Entry], x: list[float], key: str, number: int) -> Trace:
    colour, y = points[0]["colour"], [point[key] for point in points]
    low, high = ([p.get(f"{key}_{end}", p[key]) for p in points] for end in ("low", "high"))
    return {
        "mode": "markers",
        "name": points[0]["series"],
        "x": rounded(x),
        "y": rounded(y),
        "error_y": bars(y, low, high, colour),
        "text": [literal(point["name"]) for point in points],
        "hovertemplate": "%{text}<br>%{y:.3f}<extra></extra>",
        "marker": marker(number) | {"color": colour},
        "cliponaxis": False,
    }
