"""The page's charts, as Plotly figures in plain dictionaries."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import pandas as pd

from fairgain.report import wording

Entry = Mapping[str, Any]
Figure = dict[str, Any]

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "star")


def risk_against_gain(entries: Sequence[Entry], users: pd.DataFrame) -> Figure:
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": wording.level(entry),
            "x": rows["risk"].tolist(),
            "y": rows["gain"].tolist(),
            # Plotly reads tags in its labels.
            "text": [escape(user, quote=False) for user in rows["user"]],
            "hovertemplate": "user %{text}<br>risk %{x:.2f}<br>gain %{y:.3f}",
            "marker": _marker(index) | {"opacity": 0.75},
        }
        for index, (entry, rows) in enumerate(_undefended(entries, users))
    ]
    return _figure(traces, "risk (lower bound on ε)", "gain")


def mismatch_distribution(entries: Sequence[Entry], users: pd.DataFrame) -> Figure:
    traces = [
        {
            "type": "histogram",
            "name": wording.level(entry),
            "x": rows["d"].dropna().tolist(),
            "xbins": {"start": -100, "size": 0.5},
            "marker": {"color": _marker(index)["color"]},
        }
        for index, (entry, rows) in enumerate(_undefended(entries, users))
    ]
    return _figure(traces, "d (standardised gain less standardised risk)", "users")


def unfairness_by_level(entries: Sequence[Entry]) -> Figure:
    """A marker is hollow where no leak is detected."""
    traces = []
    for index, defense in enumerate(dict.fromkeys(entry["defense"] for entry in entries)):
        own = [entry for entry in entries if entry["defense"] == defense]
        marker = _marker(index)
        symbols = [marker["symbol"] + ("" if each["leak_detected"] else "-open") for each in own]
        down, up = zip(*map(_reach, own), strict=True)
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": defense,
                "offsetgroup": defense,
                "x": [wording.level(entry) for entry in own],
                "y": [entry["unfairness"] for entry in own],
                "error_y": {
                    "array": up,
                    "arrayminus": down,
                    "color": marker["color"],
                    "thickness": 1,
                },
                "marker": marker | {"symbol": symbols},
            }
        )
    figure = _figure(traces, "level", "unfairness")
    figure["layout"] |= {"scattermode": "group", "scattergap": 0.4}
    figure["layout"]["yaxis"]["rangemode"] = "tozero"
    return figure


def _reach(entry: Entry) -> tuple[float, float]:
    if entry["unfairness_interval"] is None:
        return 0, 0
    low, high = entry["unfairness_interval"]
    return entry["unfairness"] - low, high - entry["unfairness"]


def _undefended(entries: Sequence[Entry], users: pd.DataFrame) -> list[tuple[Entry, pd.DataFrame]]:
    users = users[users["defense"] == "none"]
    return [
        (entry, users[users["level"] == entry["level"]] if entry["level"] else users)
        for entry in entries
        if entry["defense"] == "none"
    ]


def _marker(index: int) -> dict[str, Any]:
    colour, symbol = COLOURS[index % len(COLOURS)], _SYMBOLS[index % len(_SYMBOLS)]
    return {"color": colour, "symbol": symbol, "size": 8}


def _figure(traces: list[dict[str, Any]], x: str, y: str) -> Figure:
    layout = {
        "xaxis": {"title": {"text": x}, "zerolinecolor": "#bbb"},
        "yaxis": {"title": {"text": y}, "zerolinecolor": "#bbb"},
        "margin": {"l": 55, "r": 10, "t": 10, "b": 45},
        "showlegend": True,
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        "font": {"family": "system-ui, sans-serif"},
    }
    return {"data": traces, "layout": layout}
