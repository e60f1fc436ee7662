"""The charts of an audit's page."""

from collections.abc import Sequence
from math import log1p

import numpy as np
import pandas as pd

from fairgain.report import wording
from fairgain.report.entries import GAINS, NO_GAIN, NO_RISK, RankedEntry, grouped
from fairgain.report.plotting import (
    BLUE,
    GREY,
    INK,
    VERMILION,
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
from fairgain.report.wording import Entry

_FINDINGS = {
    NO_RISK: (GREY, "circle-open"),
    GAINS: (BLUE, "circle"),
    NO_GAIN: (VERMILION, "diamond"),
}
_UTILITIES = {"auc": "Model AUC", "accuracy": "Accuracy"}
_USER_HOVER = (
    "<b>user %{text}</b><br>estimated risk %{x:.2f}, certified %{customdata[0]:.2f}"
    "<br>gain %{y:.1f} [%{customdata[1]:.1f}, %{customdata[2]:.1f}] points<extra></extra>"
)


def risk_against_gain(result: RankedEntry) -> Figure:
    users = result.users
    traces = [
        _users_with(finding, rows, crowded=len(users) > 200)
        for finding in _FINDINGS
        if len(rows := users[users["finding"] == finding])
    ]
    # Without a width of its own, an axis of zeros would run into negative risks.
    widest = max(users["risk"].max(), 0.5)
    x = axis("risk (how exposed) →", range=[-0.04 * widest, 1.05 * widest])
    return figure(traces, x, axis("gain, in percentage points →"), 400)


def _users_with(finding: str, users: pd.DataFrame, *, crowded: bool) -> Trace:
    colour, symbol = _FINDINGS[finding]
    faint = colour + ("22" if crowded else "55")
    risk, certified = users["risk"].to_numpy(), users["risk_overall"].to_numpy()
    gain, low, high = 100 * users[["gain", "gain_low", "gain_high"]].to_numpy().T
    return {
        "mode": "markers",
        "name": f"{finding} ({len(users):,})",
        "x": rounded(risk),
        "y": rounded(gain),
        "error_x": bars(risk, certified, risk, faint),
        "error_y": bars(gain, low, high, faint),
        "text": [literal(user) for user in users["user"]],
        "customdata": np.column_stack([np.floor(100 * certified) / 100, low, high])
        .round(3)
        .tolist(),
        "hovertemplate": _USER_HOVER,
        "marker": {"color": colour, "symbol": symbol, "size": 5 if crowded else 8},
    }


def mismatch_distribution(result: RankedEntry) -> Figure:
    d = result.users["d"].to_numpy()
    starts, counts = np.unique(np.floor(2 * d) / 2, return_counts=True)
    trace = {
        "type": "bar",
        "x": rounded(starts + 0.25),
        "y": counts.tolist(),
        "width": 0.46,
        "hovertemplate": "%{y} users<extra></extra>",
        "marker": {"color": BLUE},
    }
    return figure([trace], axis("← worse deal · d · better deal →"), axis("users"), 180)


def across_levels(entries: Sequence[Entry]) -> dict[str, Figure]:
    """Charts by title, for one learner's undefended entries, ordered by protection."""
    utility = "auc" if all(entry["auc"] is not None for entry in entries) else "accuracy"
    attacks = grouped(entries, "attack")
    labels = [f"{entry['level']:g}" for entry in attacks[0]]
    x = category_axis(literal(wording.level_name(entries[0])), labels)
    charts = {
        "Unfairness δ̂": _compare(attacks, x, "unfairness"),
        "Mean risk": _compare(attacks, x, "mean_risk"),
        "Mean gain (points)": _compare(attacks[:1], x, "mean_gain", scale=100),
        _UTILITIES[utility]: _compare(attacks[:1], x, utility),
    }
    return {title: chart for title, chart in charts.items() if chart}


def across_defenses(entries: Sequence[Entry]) -> dict[str, Figure]:
    """Charts by title, for the entries of one setting and attack."""
    x = category_axis("", [literal(entry["defense"]) for entry in entries])
    charts = {
        "Mean risk": _compare([entries], x, "mean_risk", joined=False),
        "Unfairness δ̂": _compare([entries], x, "unfairness", joined=False),
    }
    return {title: chart for title, chart in charts.items() if chart}


def _compare(
    series: Sequence[Sequence[Entry]], x: Trace, key: str, *, scale: int = 1, joined: bool = True
) -> Figure | None:
    """δ̂ is drawn only where a leak is detected, and risk is hollow where none is."""
    traces = []
    for index, entries in enumerate(series):
        look, shift = marker(index), 0.12 * (index - (len(series) - 1) / 2)
        shown = {
            position + shift: entry
            for position, entry in enumerate(entries)
            if entry[key] is not None and (key != "unfairness" or entry["leak_detected"])
        }
        y = [scale * entry[key] for entry in shown.values()]
        trace: Trace = {
            "mode": "lines+markers" if joined and len(shown) == len(entries) else "markers",
            "x": list(shown),
            "y": rounded(y),
            "hovertemplate": "%{y:.3f}<extra></extra>",
            "line": {"width": 1},
            "marker": look,
            "cliponaxis": False,
        }
        if len(series) > 1:
            trace["name"] = f"{entries[0]['attack']} attack"
        elif key not in ("unfairness", "mean_risk"):
            look["color"] = INK  # These belong to no attack.
        if key == "unfairness":
            ends = [entry["unfairness_interval"] or [entry[key]] * 2 for entry in shown.values()]
            low, high = [end[0] for end in ends], [end[1] for end in ends]
            trace["error_y"] = bars(y, low, high, look["color"])
        traces.append(trace)
        if key == "mean_risk":
            noise = {at: each[key] for at, each in shown.items() if not each["leak_detected"]}
            traces.append(_hollow(noise, look))
    if not any(trace["y"] for trace in traces):
        return None
    return figure(traces, x, axis(rangemode="normal" if key in _UTILITIES else "tozero"), 200)


def _hollow(points: dict[float, float], look: Trace) -> Trace:
    """Covers the inside of markers."""
    return {
        "mode": "markers",
        "x": list(points),
        "y": rounded(points.values()),
        "hoverinfo": "skip",
        "marker": look | {"color": "#fff", "line": {"color": look["color"], "width": 1.5}},
        "cliponaxis": False,
    }


def bounds(entries: Sequence[Entry]) -> Figure:
    """A row for each entry. The axis is ln(1 + ε), as claims reach thousands and bounds 0."""

    def points(name: str, key: str, look: Trace, exceeds: Sequence[bool] = (False, True)) -> Trace:
        rows = {
            row: each[key]
            for row, each in enumerate(entries)
            if each[key] is not None and each["exceeds_claim"] in exceeds
        }
        return {
            "mode": "markers",
            "name": name,
            "x": rounded(map(log1p, rows.values())),
            "y": list(rows),
            "text": list(
                map(wording.upper if key == "epsilon_upper" else wording.lower, rows.values())
            ),
            "hovertemplate": f"{name}: %{{text}}<extra></extra>",
            "marker": {"size": 10} | look,
            "cliponaxis": False,
        }

    above = {"color": VERMILION, "symbol": "diamond", "size": 12}
    ceiling = {"color": GREY, "symbol": "line-ns-open", "size": 14}
    traces = [
        points("certified", "max_risk_overall", {"color": BLUE, "symbol": "circle"}, [False]),
        points("certified, above the claim", "max_risk_overall", above, [True]),
        points("ceiling", "certified_ceiling", ceiling),
        points("claimed", "epsilon_upper", {"color": INK, "symbol": "square-open"}),
    ]
    end = 1.05 * max(1, *(x for trace in traces for x in trace["x"]))
    ticks = [0, 1, 2, 5, 10, 20, 50] if end < 4.5 else [0, 2, 10, *(10**n for n in range(2, 10))]
    labels = [
        f"{tick:,}" if tick < 1000 else f"10<sup>{len(str(tick)) - 1}</sup>" for tick in ticks
    ]
    x = axis("ε", range=[-0.03 * end, end], tickvals=rounded(map(log1p, ticks)), ticktext=labels)
    rows = [f"{literal(wording.pair(e), 24)}<br>{literal(wording.level(e), 28)}" for e in entries]
    y = category_axis("", rows, range=[len(rows) - 0.5, -0.5])
    return figure([trace for trace in traces if trace["x"]], x, y, 70 + 38 * len(rows))


def roc(entries: Sequence[Entry]) -> Figure:
    """A curve for each attack. A rate of 0 has no place on a log axis."""
    traces: list[Trace] = []
    for index, entry in enumerate(entries):
        fpr, tpr = np.array([entry["roc"]["fpr"], entry["roc"]["tpr"]])
        traces.append(
            {
                "mode": "lines+markers",
                "name": f"{entry['attack']} attack",
                "x": rounded(fpr[tpr > 0]),
                "y": rounded(tpr[tpr > 0]),
                "marker": marker(index) | {"size": 6, "maxdisplayed": 8},
                "hovertemplate": "finds %{y:.2%} at %{x:.2%} false alarms<extra></extra>",
            }
        )
    ends = [min([0.01, *(x for trace in traces for x in trace["x"])]), 1]
    line = {"color": GREY, "dash": "dash", "width": 1}
    traces.append({"mode": "lines", "hoverinfo": "skip", "x": ends, "y": ends, "line": line})
    log = {"type": "log", "dtick": 1, "tickformat": ".3~%"}
    return figure(traces, axis("non-members accused", **log), axis("members found", **log), 320)
