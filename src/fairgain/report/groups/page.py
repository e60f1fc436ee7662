"""The report of a group audit."""

from collections.abc import Mapping
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

from fairgain.learners.methods import NON_PRIVATE
from fairgain.report import wording
from fairgain.report.grid import Column, Grid, names, numbers, tabulate
from fairgain.report.groups import wording as group_wording
from fairgain.report.groups.explain import GROUP_NAMES, explanation_view
from fairgain.report.groups.wording import (
    costliest_first,
    group_name,
    group_title,
    privacy_cost,
    shown_gap,
)
from fairgain.report.plotting import Figure, axis, bars, category_axis, figure, literal, marker
from fairgain.report.rendering import render
from fairgain.report.wording import Entry

_MOST_LINES = 8
_GAP = Column("Gap (points)", lambda entry: wording.points(shown_gap(entry)))


def write_groups_page(summary: Mapping[str, Any], path: Path) -> None:
    entries = summary["results"]
    swept = dict.fromkeys(entry["setting"] for entry in summary["sweeps"])
    sections = [
        {"entry": entry, "groups": _groups(entry), "training": _training(entry)}
        for entry in entries
    ]
    render(
        "groups.html",
        path,
        summary=summary,
        group_wording=group_wording,
        sections=sections,
        explanation=explanation_view(summary),
        methods=methods_table(entries),
        sweeps={name: _sweep(name, summary["sweeps"]) for name in swept},
        trade_off=trade_off(entries),
    )


def methods_table(entries: list[Entry]) -> Grid:
    columns = [
        names("Method", "method"),
        numbers("Claimed ε", "epsilon_upper", wording.upper),
        Column("Learning rate", lambda entry: wording.text(entry["settings"].get("learning_rate"))),
        numbers("Accuracy", "accuracy", wording.share),
        _GAP,
        Column("Equal-opportunity gap", partial(_discrimination, "equal_opportunity_gap")),
        Column("Equalised-odds gap", partial(_discrimination, "equalised_odds_gap")),
        numbers("Cost against accuracy", "cost_against_accuracy"),
        numbers("Cost against size", "cost_against_size"),
    ]
    return tabulate(entries, columns)


def _discrimination(key: str, entry: Entry) -> str:
    if entry[key] is None:
        return wording.MISSING
    return wording.with_interval(entry[key], entry[f"{key}_interval"])


def trade_off(entries: list[Entry]) -> Figure:
    traces = [
        {
            "mode": "markers",
            "name": entry["method"],
            "x": [100 * shown_gap(entry)],
            "y": [100 * entry["accuracy"]],
            "hovertemplate": "gap %{x:.1f} points, accuracy %{y:.1f}%",
            "marker": marker(index) | {"size": 12},
        }
        for index, entry in enumerate(entries)
    ]
    return figure(traces, axis("gap between groups, in points →"), axis("accuracy, % →"), 300)


def _sweep(setting: str, entries: list[Entry]) -> dict[str, Any]:
    own = [entry for entry in entries if entry["setting"] == setting]
    methods = dict.fromkeys(entry["method"] for entry in own)
    by_method = {name: [entry for entry in own if entry["method"] == name] for name in methods}
    values = [f"{entry['value']:g}" for entry in by_method[NON_PRIVATE.name]]
    panels = {
        title: figure(
            [
                {
                    "mode": "lines+markers",
                    "name": method,
                    "y": [100 * value(entry) for entry in points],
                    "hovertemplate": f"{method}: %{{y:.1f}}<extra></extra>",
                    "marker": marker(index),
                }
                for index, (method, points) in enumerate(by_method.items())
            ],
            category_axis(setting, values),
            axis(),
            220,
        )
        for title, value in (
            ("Gap, in points", shown_gap),
            ("Accuracy, %", itemgetter("accuracy")),
        )
    }
    columns = [
        numbers(setting, "value", "{:g}".format),
        names("Method", "method"),
        Column("σ", _sigma),
        numbers("Claimed ε", "epsilon_upper", wording.upper),
        numbers("Accuracy", "accuracy", wording.share),
        _GAP,
        Column("Equal-opportunity gap", partial(_discrimination, "equal_opportunity_gap")),
        Column("Loses most", _costliest, "name"),
        Column("Caution", lambda entry: " ".join(entry["cautions"]) or wording.MISSING, "prose"),
    ]
    two_groups = own[0]["equal_opportunity_gap"] is not None
    return {
        "panels": panels,
        "paths": _paths(setting, by_method) if two_groups else None,
        "table": tabulate(own, columns),
    }


def _paths(setting: str, by_method: dict[str, list[Entry]]) -> Figure:
    traces = []
    for index, (method, points) in enumerate(by_method.items()):
        gaps, style = [entry["equal_opportunity_gap"] for entry in points], marker(index)
        low, high = zip(*(entry["equal_opportunity_gap_interval"] for entry in points), strict=True)
        traces.append(
            {
                "mode": "lines+markers+text",
                "name": method,
                "x": gaps,
                "y": [1 - entry["accuracy"] for entry in points],
                "error_x": bars(gaps, low, high, style["color"]),
                "text": [
                    f"{entry['value']:g}{('!' if entry['cautions'] else '')}" for entry in points
                ],
                "textposition": "top right",
                "hovertemplate": f"{method}, {setting} = %{{text}}<extra></extra>",
                "marker": style,
            }
        )
    return figure(traces, axis("equal-opportunity gap", rangemode="tozero"), axis("error"), 360)


def _sigma(entry: Entry) -> str:
    private = entry["epsilon_upper"] is not None
    return wording.number(entry["settings"].get("sigma") if private else None)


def _costliest(entry: Entry) -> str:
    group = costliest_first(entry)[0]
    if entry["method"] == NON_PRIVATE.name:
        return wording.MISSING
    return f"{group_name(group)}: {privacy_cost(group)}"


def _groups(entry: Entry) -> Grid:
    columns = [
        GROUP_NAMES,
        Column(
            "Test rows", lambda group: f"{group['size']:,}{(' (small)' if group['small'] else '')}"
        ),
        numbers("Accuracy", "accuracy", wording.share),
        Column("Cost (points)", privacy_cost),
        numbers("True positives", "true_positive_rate", wording.share),
        numbers("False positives", "false_positive_rate", wording.share),
        numbers("Gradient norm", "gradient_norm"),
        numbers("Above the clip", "share_clipped", wording.share),
    ]
    return tabulate(costliest_first(entry), columns)


def _training(entry: Entry) -> dict[str, Figure]:
    ranked = costliest_first(entry)
    shown = ranked if len(ranked) <= _MOST_LINES else ranked[: _MOST_LINES - 1] + ranked[-1:]
    if not shown[0]["gradient_norm_by_epoch"]:
        return {}
    return {
        title: figure(
            [
                {
                    "mode": "lines+markers",
                    "name": group_title(group["name"]),
                    "x0": 1,
                    "y": group[f"{key}_by_epoch"],
                    "hovertemplate": "%{meta}: %{y:.3g}<extra></extra>",
                    "meta": literal(group_title(group["name"])),
                    "marker": marker(index) | {"size": 5},
                }
                for index, group in enumerate(sorted(shown, key=itemgetter("name")))
            ],
            axis("epoch"),
            axis(rangemode="tozero"),
            220,
        )
        for title, key in (
            ("Mean gradient norm", "gradient_norm"),
            ("Share above the clip", "share_clipped"),
        )
    }
