"""Figures 3, 4 and 8: the audits of a study, without defenses."""

import math
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from fairgain.report import wording
from fairgain.report.paper.drawing import D_LABEL, GUIDE, histograms, literal, look, panels
from fairgain.report.paper.pairs import NON_PRIVATE, Pair, level_label, level_value
from fairgain.report.plotting import COLOURS
from fairgain.report.wording import Entry

_KINDS = {"image": "Image data", "table": "Tabular data"}
_UTILITIES = {"accuracy": "accuracy", "auc": "AUC"}


def by_level(pairs: Sequence[Pair]) -> Figure:
    """Figure 3: a row for each kind of data."""
    rows = {kind: own for kind in _KINDS if (own := [p for p in pairs if p.kind == kind])}
    heights = [3.4 + 0.2 * math.ceil((len(own) + 1) / 2) for own in rows.values()]
    figure = Figure((13, sum(heights)), layout="constrained")
    parts = figure.subfigures(len(rows), squeeze=False, height_ratios=heights)[:, 0]
    for row, (part, (kind, own)) in enumerate(zip(parts, rows.items(), strict=True)):
        part.suptitle(_KINDS[kind], fontweight="bold")
        _row(part, own, ascii_lowercase[4 * row : 4 * row + 4])
    return figure


def risk_against_gain(pairs: Sequence[Pair]) -> Figure:
    """Figure 4: each pair at its weakest level."""
    note = "A point is a user; the ringed one sets δ̂. On the dashed line d = 0."
    note += _caveat([pair.undefended[0] for pair in pairs])
    figure, grid = panels(len(pairs), (3.2, 3), "risk (lower bound on ε)", "gain", note)
    for axes, pair in zip(grid, pairs, strict=True):
        entry = pair.undefended[0]
        risk, gain, d = pair.users_at(entry)[["risk", "gain", "d"]].to_numpy(float).T
        colour, face = (COLOURS[0], None) if entry["leak_detected"] else (GUIDE, "none")
        axes.plot(risk, gain, "o", color=colour, markerfacecolor=face, markersize=4, alpha=0.7)
        if np.isfinite(d).all():
            worst = np.abs(d).argmax()
            axes.plot(risk[worst], gain[worst], "o", color=COLOURS[5], fillstyle="none", ms=10)
            centre, slope = (risk.mean(), gain.mean()), gain.std() / risk.std()
            axes.axline(centre, slope=slope, color=GUIDE, linewidth=0.8, linestyle="--")
        found = "δ̂ " + wording.with_interval(entry["unfairness"], entry["unfairness_interval"])
        lines = [pair.name, level_label(entry), found + _no_leak(entry, ", no leak detected")]
        axes.set_title("\n".join(literal(line, 40) for line in lines))
        axes.margins(0.08)
        axes.locator_params(nbins=5)
    return figure


def mismatch_distributions(pairs: Sequence[Pair]) -> Figure:
    """Figure 8: a panel for each pair, and in it a histogram for each level."""
    note = "Each histogram is scaled to its tallest bar; a tick is a user."
    note += _caveat([entry for pair in pairs for entry in pair.undefended])
    height = 1 + 0.55 * max(len(pair.undefended) for pair in pairs)
    figure, grid = panels(len(pairs), (3.4, height), D_LABEL, "level, weakest on top", note)
    for axes, pair in zip(grid, pairs, strict=True):
        entries = pair.undefended
        histograms(
            axes,
            [pair.users_at(entry)["d"] for entry in entries],
            [level_value(entry) + _no_leak(entry, "\nno leak\ndetected") for entry in entries],
            [entry["leak_detected"] for entry in entries],
        )
        axes.set_title(literal(pair.name, 32) + (f"\nby {pair.level_name}" if pair.private else ""))
    return figure


def _row(part: SubFigure, pairs: Sequence[Pair], letters: str) -> None:
    grid = part.subplots(1, 4)
    handles = []
    for index, pair in enumerate(pairs):
        entries = pair.undefended
        x = np.arange(len(entries)) + pair.private + 0.6 * ((index + 0.5) / len(pairs) - 0.5)
        intervals = np.array([e["unfairness_interval"] or [None] * 2 for e in entries], float)
        leaks = np.array([entry["leak_detected"] for entry in entries])
        series = [
            (_column(entries, "unfairness"), intervals.T, leaks),
            _spread(entries, "mean_risk", "sd_risk"),
            _spread(entries, "mean_gain", "sd_gain"),
            _spread(entries, pair.utility, f"sd_{pair.utility}"),
        ]
        style: dict[str, Any] = look(index) | {"markersize": 5, "linewidth": 1}
        for axes, (y, ends, solid) in zip(grid, series, strict=True):
            axes.plot(x, y, **style, markerfacecolor="white", zorder=3)
            axes.plot(x[solid], y[solid], **style, linestyle="", zorder=4)
            axes.vlines(x, *ends, color=style["color"], linewidth=0.8)
            if not pair.private and np.isfinite(y[0]):
                axes.axhline(y[0], color=style["color"], linewidth=0.8, linestyle=":")
        style |= {"linestyle": "-" if pair.private else ":", "label": _legend(pair)}
        handles.append(Line2D([], [], **style))
    hollow = "hollow: no leak detected, so δ̂ means nothing; no marker: δ̂ is undefined"
    handles.append(Line2D([], [], color=GUIDE, marker="o", mfc="white", ls="", label=hollow))
    part.legend(handles=handles, loc="outside lower center", ncols=2)
    _label(grid, pairs, letters)


def _label(grid: Sequence[Axes], pairs: Sequence[Pair], letters: str) -> None:
    utility = " or ".join(sorted({_UTILITIES[pair.utility] for pair in pairs}, key=str.lower))
    titles = [
        "unfairness δ̂, with its interval",
        "risk, mean ± sd over users",
        "gain, mean ± sd over users",
        f"held-out {utility}, mean ± sd",
    ]
    first = int(all(pair.private for pair in pairs))
    ticks = range(first, max(len(pair.undefended) * pair.private for pair in pairs) + 1)
    for axes, letter, title in zip(grid, letters, titles, strict=True):
        axes.set_title(f"({letter}) {title}")
        axes.set_xticks(ticks, [str(tick or NON_PRIVATE.replace("-", "-\n")) for tick in ticks])
        axes.set(xlabel="protection level (1 is weakest)", xlim=(first - 0.5, ticks[-1] + 0.5))
    grid[0].set_ylim(0, 1.05 * max(grid[0].get_ylim()[1], 1))


def _legend(pair: Pair) -> str:
    values = ", ".join(map(level_value, pair.undefended))
    levels = f"{pair.level_name} = {values}" if pair.private else values
    return literal(f"{pair.name} ({_UTILITIES[pair.utility]}): {levels}", 85)


def _column(entries: Sequence[Entry], key: str) -> NDArray[np.float64]:
    return np.array([entry[key] for entry in entries], dtype=np.float64)


def _spread(
    entries: Sequence[Entry], mean: str, sd: str
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.bool_]]:
    """The means, the ends of their bars, and which markers are solid: all."""
    y = _column(entries, mean)
    return y, y + np.outer([-1, 1], _column(entries, sd)), np.ones(len(y), dtype=bool)


def _no_leak(entry: Entry, mark: str) -> str:
    return "" if entry["leak_detected"] else mark


def _caveat(entries: Sequence[Entry]) -> str:
    return "" if all(entry["leak_detected"] for entry in entries) else f" {wording.NO_LEAK}"
