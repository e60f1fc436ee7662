"""The part of a group audit's report that says why groups lose."""

from collections.abc import Mapping
from typing import Any

from fairgain.report import wording
from fairgain.report.grid import Column, Grid, names, numbers, tabulate
from fairgain.report.groups.wording import group_title
from fairgain.report.plotting import GREY, Figure, axis, figure, literal, marker, rounded
from fairgain.report.wording import small

Part = Mapping[str, Any]
GROUP_NAMES = Column("Group", lambda group: group_title(group["name"]), "name")


def explanation_view(summary: Mapping[str, Any]) -> dict[str, Any]:
    """What templates/explanation.html takes as `explanation`."""
    found = summary["explanation"]
    step, linear = found["step"], found["output_perturbation"]
    excess = {method: part for method, part in found["excess_risk"].items() if part}
    solved = not linear["skipped"]
    return {
        **found,
        "explains": bool(excess or step),
        "excess_risk": excess,
        "excess_table": _excess(excess) if excess else None,
        "risks": step and _risks(step),
        "drivers": step and _drivers(step),
        "perturbation_table": _perturbation(linear) if solved else None,
        "perturbation_chart": _predicted_against_measured(linear) if solved else None,
    }


def _with_error(group: Part, key: str) -> str:
    error = group[f"{key}_se"]
    return small(group[key]) + ("" if error is None else f" ± {error:.1g}")


def _named(part: Part) -> list[Part]:
    return [{"name": name, **group} for name, group in part["groups"].items()]


def _excess(methods: Mapping[str, Part]) -> Grid:
    rows = [{"method": m, **group} for m, part in methods.items() for group in _named(part)]
    columns = [
        names("Method", "method"),
        GROUP_NAMES,
        numbers("Loss", "loss", small),
        Column("Excess risk", lambda group: _with_error(group, "excess_risk")),
        numbers("Gap", "gap", small),
    ]
    return tabulate(rows, columns)


def _against_others(header: str, key: str) -> Column:
    def cell(group: Part) -> str:
        if group[key] is None:
            return wording.MISSING
        return f"{small(group[key])}{(' ▲' if key in group['above_others'] else '')}"

    return Column(header, cell)


def _theorem_3(group: Part) -> str:
    epochs = ", ".join(map(str, group["theorem_3_epochs"]))
    return f"holds at epoch {epochs}" if epochs else group["theorem_3"]


def _risks(step: Part) -> Grid:
    columns = [
        GROUP_NAMES,
        _against_others("Clipping risk", "clip_risk"),
        _against_others("Noise risk", "noise_risk"),
        Column("Theorem 3", _theorem_3, "name"),
        names("Theorem 4", "theorem_4"),
    ]
    return tabulate(_named(step), columns)


def _drivers(step: Part) -> Grid:
    columns = [
        GROUP_NAMES,
        _against_others("Norm of the mean gradient", "mean_gradient_norm"),
        _against_others("Hessian trace", "hessian_trace"),
        _against_others("Input norm", "input_norm"),
        _against_others("Distance to the boundary", "boundary_distance"),
        _against_others("Uncertainty", "uncertainty"),
    ]
    return tabulate(_named(step), columns)


def _perturbation(linear: Part) -> Grid:
    columns = [
        GROUP_NAMES,
        numbers("Hessian trace", "hessian_trace", small),
        numbers("Predicted risk", "predicted", small),
        Column("Measured risk", lambda group: _with_error(group, "measured")),
        numbers("Predicted gap", "gap_predicted", small),
        Column("Measured gap", lambda group: _with_error(group, "gap_measured")),
    ]
    return tabulate(_named(linear), columns)


def _predicted_against_measured(linear: Part) -> Figure:
    groups = linear["groups"]
    x, y = (rounded(group[key] for group in groups.values()) for key in ("predicted", "measured"))
    ends = [0, max(x + y)]
    line = {"color": GREY, "width": 1, "dash": "dot"}
    traces = [
        {"mode": "lines", "x": ends, "y": ends, "line": line, "hoverinfo": "skip"},
        {
            "mode": "markers",
            "x": x,
            "y": y,
            "text": [literal(group_title(name)) for name in groups],
            "hovertemplate": "%{text}: predicted %{x:.3g}, measured %{y:.3g}<extra></extra>",
            "marker": marker(0),
        },
    ]
    return figure(traces, axis("predicted excess risk →"), axis("measured →"), 300)
