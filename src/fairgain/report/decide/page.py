"""The report of `fairgain decide`."""

import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgain.report import wording
from fairgain.report.decide import wording as decision_wording
from fairgain.report.decide.wording import amount, ranged, release_name
from fairgain.report.grid import Column, Grid, names, numbers, tabulate
from fairgain.report.plotting import GREY, Figure, axis, bars, figure, literal, marker, rounded
from fairgain.report.rendering import render
from fairgain.report.wording import Entry, small

_SPREAD, _EXTREME, _LISTED = 200, 50, 10
_EPSILON = numbers("ε", "epsilon", "{:g}".format)


def write_decision_page(summary: Mapping[str, Any], tables: list[pd.DataFrame], path: Path) -> None:
    """`tables` has the entities of each of the summary's results."""
    entries, [facts], allot = summary["results"], summary["data"], summary["decision"] == "allot"
    scatters: dict[float, dict[str, Figure]] = {}
    for entry, table in zip(entries, tables, strict=True):
        scatters.setdefault(entry["epsilon"], {})[release_name(entry)] = _scatter(table, allot)
    scopes: dict[str, list[str]] = {}
    for entry in entries:
        scopes.setdefault(entry["epsilon_scope"], []).append(release_name(entry))
    render(
        "decisions.html",
        path,
        summary=summary,
        facts=facts,
        allot=allot,
        decisions=decision_wording,
        results=_allotments(entries) if allot else _decisions(entries),
        scopes=scopes,
        scatters=scatters,
        thinned=facts["entities"] > _SPREAD,
        worst=_losers(entries, tables) if allot else _likeliest_wrong(tables),
    )


def _allotments(entries: list[Entry]) -> Grid:
    columns = [
        names("Method", "method"),
        _EPSILON,
        numbers("True ε", "epsilon_upper", partial(wording.upper, decimals=3)),
        Column("Disparity bound", partial(ranged, key="disparity")),
        numbers("Predicted", "disparity_predicted", small),
        numbers("Clear losers", "losers", "{:,}".format),
        numbers("Clear winners", "winners", "{:,}".format),
        Column("Shortfall", partial(ranged, key="shortfall"))
        if entries[0]["cost"] is None
        else Column("Cost", partial(ranged, key="cost", form=amount)),
    ]
    return tabulate(entries, columns)


def _decisions(entries: list[Entry]) -> Grid:
    columns = [
        _EPSILON,
        numbers("Noise scale", "noise_scale", amount),
        numbers("Wrongly denied", "wrongly_denied", amount),
        numbers("Wrongly granted", "wrongly_granted", amount),
        numbers("Worst chance", "max_error", wording.share),
        Column("Disparity bound", partial(ranged, key="disparity")),
    ]
    return tabulate(entries, columns)


def _losers(entries: list[Entry], tables: list[pd.DataFrame]) -> Grid:
    """Clear ones only: among many entities, chance alone would fill the list."""
    clear = (
        table.loc[(table["bias"] / table["bias_se"]).nsmallest(entry["losers"]).index]
        for entry, table in zip(entries, tables, strict=True)
    )
    rows = pd.concat(table.nsmallest(_LISTED, "bias") for table in clear).sort_values("bias")
    columns = [
        names("Entity", "entity"),
        names("Method", "method"),
        _EPSILON,
        numbers("Count", "count", "{:,.15g}".format),
        numbers("Bias", "bias", small),
        numbers("Standard error", "bias_se", small),
        numbers("Taylor", "taylor_bias", small),
        numbers("Predicted", "predicted_bias", small),
        Column("Money", lambda row: amount(row.get("money_bias"))),
    ]
    return tabulate(rows.to_dict("records"), columns)


def _likeliest_wrong(tables: list[pd.DataFrame]) -> Grid:
    rows = pd.concat(table.nlargest(_LISTED, "error") for table in tables)
    rows = rows.sort_values("error", ascending=False, kind="stable")
    counts = [name for name in rows if name.startswith("count:")]
    columns = [
        names("Entity", "entity"),
        _EPSILON,
        *(numbers(name.removeprefix("count:"), name, "{:,.15g}".format) for name in counts),
        Column("Qualifies", lambda row: "yes" if row["decision"] else "no", "name"),
        numbers("Chance of a wrong decision", "error", wording.share),
        numbers("Standard error", "error_se", wording.share),
    ]
    return tabulate(rows.to_dict("records"), columns)


def _thinned(table: pd.DataFrame) -> pd.DataFrame:
    """Entities spread over the sizes, and those with the most bias either way."""
    by_size, by_bias = (np.argsort(table[key].to_numpy()) for key in ("count", "bias"))
    spread = by_size[np.linspace(0, len(table) - 1, _SPREAD).round().astype(int)]
    return table.iloc[np.unique([*spread, *by_bias[:_EXTREME], *by_bias[-_EXTREME:]])]


def _scatter(table: pd.DataFrame, allot: bool) -> Figure:
    table = _thinned(table)
    bias, margin = table["bias"], 2 * table["bias_se" if allot else "error_se"]
    # A logarithmic axis has no 0.
    shared: dict[str, Any] = {"mode": "markers", "x": rounded(table["count"].clip(lower=1))}
    look: dict[str, Any] = marker(0) | {"size": 5}
    found = shared | {
        "name": "bias, ± 2 standard errors" if margin.any() else "bias",
        "y": rounded(bias),
        "error_y": bars(bias, bias - margin, bias + margin, look["color"]),
        "text": list(map(literal, table["entity"])),
        "hovertemplate": "%{text}: %{y:.3g}<extra></extra>",
        "marker": look,
    }
    traces: list[dict[str, Any]] = [found]
    if allot and table["predicted_bias"].notna().all():
        ring = {"color": GREY, "symbol": "circle-open", "size": 8}
        predicted = {"name": "predicted", "y": rounded(table["predicted_bias"]), "marker": ring}
        traces.insert(0, shared | predicted | {"hoverinfo": "skip"})
    decades = np.ptp(np.log10(shared["x"]))  # A narrow panel has room for three labels.
    x = axis(
        "count" if allot else "largest count of the rule",
        type="log",
        tickangle=0,
        dtick=math.ceil(decades / 3) if decades > 1 else None,
    )
    y = axis("bias of the share" if allot else "bias of the decision", exponentformat="e")
    return figure(traces, x, y, 280)
