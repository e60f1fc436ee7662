"""The report of a group audit."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from fairgain.report import wording
from fairgain.report.grid import Column, Grid, names, numbers, tabulate
from fairgain.report.plotting import Figure, axis, figure, literal, marker
from fairgain.report.rendering import render
from fairgain.report.wording import Entry

_MOST_LINES = 8
_share = partial(wording.percent, digits=3)


def write_groups_page(summary: Mapping[str, Any], path: Path) -> None:
    entries = summary["results"]
    sections = [
        {"entry": entry, "groups": _groups(entry), "training": _training(entry)}
        for entry in entries
    ]
    render(
        "groups.html",
        path,
        summary=summary,
        sections=sections,
        methods=_methods(entries),
        trade_off=_trade_off(entries),
    )


def _methods(entries: list[Entry]) -> Grid:
    columns = [
        names("Method", "method"),
        numbers("Claimed ε", "epsilon_upper", wording.bound),
        Column("Learning rate", lambda entry: wording.text(entry["settings"]["learning_rate"])),
        numbers("Accuracy", "accuracy", _share),
        numbers("Gap (points)", "gap", wording.points),
        numbers("Cost against accuracy", "cost_against_accuracy"),
        numbers("Cost against size", "cost_against_size"),
    ]
    return tabulate(entries, columns)


def _trade_off(entries: list[Entry]) -> Figure:
    traces = [
        {
            "mode": "markers",
            "name": entry["method"],
            "x": [100 * entry["gap"]],
            "y": [100 * entry["accuracy"]],
            "hovertemplate": "gap %{x:.1f} points, accuracy %{y:.1f}%",
            "marker": marker(index) | {"size": 12},
        }
        for index, entry in enumerate(entries)
    ]
    return figure(traces, axis("gap between groups, in points →"), axis("accuracy, % →"), 300)


def _groups(entry: Entry) -> Grid:
    columns = [
        names("Group", "name"),
        Column("Test rows", lambda group: f"{group['size']:,}{' (small)' * group['small']}"),
        numbers("Accuracy", "accuracy", _share),
        Column("Cost (points)", wording.privacy_cost),
        numbers("True positives", "true_positive_rate", _share),
        numbers("False positives", "false_positive_rate", _share),
        numbers("Gradient norm", "gradient_norm"),
        numbers("Above the clip", "share_clipped", _share),
    ]
    return tabulate(wording.costliest_first(entry), columns)


def _training(entry: Entry) -> dict[str, Figure]:
    ranked = wording.costliest_first(entry)
    shown = ranked if len(ranked) <= _MOST_LINES else ranked[: _MOST_LINES - 1] + ranked[-1:]
    return {
        title: figure(
            [
                {
                    "mode": "lines+markers",
                    "name": group["name"],
                    "x0": 1,
                    "y": group[f"{key}_by_epoch"],
                    "hovertemplate": "%{meta}: %{y:.3g}<extra></extra>",
                    "meta": literal(group["name"]),
                    "marker": marker(index) | {"size": 5},
                }
                for index, group in enumerate(shown)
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
