"""The report of the federated study."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.report import wording
from fairgain.report.federated.wording import (
    cautions,
    correlation,
    finding,
    headline,
    training_name,
)
from fairgain.report.grid import Column, Grid, names, numbers, tabulate
from fairgain.report.plotting import GREY, Figure, axis, figure, literal, marker, rounded
from fairgain.report.rendering import render
from fairgain.report.wording import Entry

_MOST_USERS = 1000
_TRAINING = Column("Training", training_name, "name")


def write_federated_page(summary: Mapping[str, Any], users: pd.DataFrame, path: Path) -> None:
    entries, [facts] = summary["results"], summary["data"]
    tables = [table for _, table in users.groupby("level", sort=False, dropna=False)]
    scored = tables[0].reset_index(drop=True).dropna(subset="accuracy").sort_values("vocabulary")
    rows = scored.index[:: -(-len(scored) // _MOST_USERS)]
    shown = {training_name(e): table.iloc[rows] for e, table in zip(entries, tables, strict=True)}
    render(
        "federated.html",
        path,
        summary=summary,
        facts=facts,
        headline=headline(summary),
        findings=list(map(finding, entries)),
        cautions=cautions(summary),
        trainings=_trainings(entries),
        correlations={size: _correlations(entries, size) for size in ("vocabulary", "variety")},
        scatters={
            "All targets": _scatter(shown, "accuracy"),
            "Without <unk> targets": _scatter(shown, "accuracy_known"),
        },
        drift=_drift(entries, facts),
        users=_users(shown),
    )


def _trainings(entries: list[Entry]) -> Grid:
    columns = [
        _TRAINING,
        numbers("Claimed ε", "epsilon_upper", wording.upper),
        numbers("Accuracy", "accuracy", wording.share),
        numbers("Without <unk>", "accuracy_known", wording.share),
        numbers("Cost (points)", "privacy_cost", wording.points),
        numbers("Words predicted", "words_predicted", "{:,}".format),
        numbers("In the top 10", "share_top_10", wording.share),
        numbers("Update norm", "update_norm"),
        numbers("Above the clip", "share_clipped", wording.share),
    ]
    return tabulate(entries, columns)


def _correlations(entries: list[Entry], size: str) -> Grid:
    headers = {"accuracy": "Accuracy", "accuracy_known": "Without <unk>", "cost": "Cost"}
    columns = [
        Column(f"{header} against {size}", partial(correlation, key=f"{name}_against_{size}"))
        for name, header in headers.items()
    ]
    return tabulate(entries, [_TRAINING, *columns])


def _scatter(shown: dict[str, pd.DataFrame], column: str) -> Figure:
    traces = []
    for index, (name, table) in enumerate(shown.items()):
        table = table.dropna(subset=column)
        traces.append(
            {
                "mode": "markers",
                "name": name,
                "x": table["vocabulary"].tolist(),
                "y": rounded(100 * table[column]),
                "text": list(map(literal, table["user"])),
                "hovertemplate": "%{text}: %{x:,} words, %{y:.1f}%<extra></extra>",
                "marker": marker(index) | {"size": 6},
            }
        )
    x, y = axis("distinct words"), axis("accuracy, %", rangemode="tozero")
    return figure(traces, x, y, 300)


def _drift(entries: list[Entry], facts: Mapping[str, Any]) -> Figure:
    series = [(training_name(entry), entry, marker(index)) for index, entry in enumerate(entries)]
    series.append(("the held-out text", facts, {"color": GREY, "symbol": "circle-open"}))
    traces = [
        {
            "mode": "lines+markers",
            "name": name,
            "x": facts["ranks"],
            "y": rounded(100 * share for share in source["share_by_rank"]),
            "hovertemplate": "top %{x}: %{y:.1f}%<extra></extra>",
            "marker": look | {"size": 5},
        }
        for name, source, look in series
    ]
    x = axis("the k most frequent words", type="log", dtick=1)
    return figure(traces, x, axis("share, %", rangemode="tozero"), 300)


def _users(shown: dict[str, pd.DataFrame]) -> Grid:
    accuracies = {name: table["accuracy"].to_numpy() for name, table in shown.items()}
    columns = [
        names("User", "user"),
        numbers("Training words", "train_words", "{:,}".format),
        numbers("Vocabulary", "vocabulary", "{:,}".format),
        numbers("Variety", "variety", partial(wording.number, decimals=1)),
        *(numbers(f"Accuracy, {name}", name, wording.share) for name in shown),
    ]
    return tabulate(next(iter(shown.values())).assign(**accuracies).to_dict("records"), columns)
