"""Figures 2, 5 and 6, from the result of `fairgain.audit.synthetic.validate`."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from fairgain.report.paper.drawing import D_LABEL, GUIDE, histograms, look, panels


def validation(synthetic: Mapping[str, Any]) -> Figure:
    """Figure 2."""
    figure = Figure((10, 8), layout="constrained")
    kinds = [
        ("correlated", "correlation of risk and gain, c", "ab"),
        ("mixed", "share of unfair users, a", "cd"),
    ]
    for (left, right), (key, name, letters) in zip(figure.subplots(2, 2), kinds, strict=True):
        values, means, sds, samples = (
            [case[column] for case in synthetic[key]] for column in ("value", "mean", "sd", "d")
        )
        left.errorbar(values, means, sds, capsize=2, markersize=4, clip_on=False, **look(0))
        left.set(xlabel=name, ylabel="unfairness δ̂", xticks=values, ylim=(0, None))
        left.set_title(f"({letters[0]}) mean ± sd over {synthetic['repeats']:,} repeats")
        histograms(right, samples, [_signed(value) for value in values], [True] * len(values))
        right.set(xlabel=D_LABEL, ylabel=name)
        right.set_title(f"({letters[1]}) the {synthetic['users']} users of one repeat")
    return figure


def examples(cases: Sequence[Mapping[str, Any]], symbol: str) -> Figure:
    """Figures 5 and 6: one repeat for each value of the parameter named `symbol`."""
    figure, grid = panels(len(cases), (2.2, 2.2), "risk", "gain")
    reach = 1.08 * max(abs(value) for case in cases for value in case["risk"] + case["gain"])
    for axes, case in zip(grid, cases, strict=True):
        axes.plot(case["risk"], case["gain"], linestyle="", markersize=3, alpha=0.7, **look(0))
        axes.axline((0, 0), slope=1, color=GUIDE, linewidth=0.6, linestyle="--", zorder=0)
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach), xticks=[-2, 0, 2], yticks=[-2, 0, 2])
        axes.set_title(f"{symbol} = {_signed(case['value'])}, δ̂ = {max(map(abs, case['d'])):.2f}")
    return figure


def _signed(value: float) -> str:
    return f"{value:.1f}".replace("-", "−")
