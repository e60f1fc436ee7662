"""What the terminal and the pages say about the attack on a trained model."""

from collections.abc import Mapping
from typing import Any

from fairgain.report import wording
from fairgain.report.grid import Column, Grid, names, tabulate
from fairgain.report.plotting import GREY, Figure, axis, figure, marker

Attack = Mapping[str, Any]
_NAMES = {"lira": "LiRA", "rmia": "RMIA"}


def name_of(found: Attack) -> str:
    return f"“{found['model']}”" if "model" in found else "your trained model"


def strongest(found: Attack) -> Attack:
    """Return the figures to quote. Earlier releases stored LiRA's in their place."""
    return found.get("strongest", found)


def findings(found: Attack) -> list[str]:
    headline = (
        f"The strongest attack on {name_of(found)} tries to tell its "
        f"{found['members']:,} members from {found['held_out']:,} held-out rows. The attack's AUC "
        f"is {auc(strongest(found))}; chance is 0.5."
    )
    if (rate := _share(strongest(found), "tpr_at_1pct")) != wording.MISSING:
        headline += f" At 1% false alarms the best one finds {rate} of the members."
    lines = [
        headline,
        f"The model is right about {found['accuracy_members']:.1%} of its members and "
        f"{found['accuracy_held_out']:.1%} of the held-out rows.",
    ]
    if found.get("references_know_members"):
        lines.insert(
            0,
            "These figures are too low: the learner's models recognise your model's members even "
            f"when they leave them out (attack's AUC {found['left_out_auc']:.2f}). A frozen or "
            "pretrained part of the learner seems to have seen those rows; give a --learner that "
            "trains it.",
        )
    if found["unlike_references"]:
        lines.append(
            "The learner's models differ from it in accuracy, which weakens the attack; check "
            "that --learner is how it was trained, and that it gets its usual --inputs."
        )
    return lines


def attacks(found: Attack) -> Grid:
    columns = [
        names("Attack", "name"),
        Column("Attack's AUC", auc),
        Column("Found at 1% false alarms", lambda each: _share(each, "tpr_at_1pct")),
        Column("Found at 0.1% false alarms", lambda each: _share(each, "tpr_at_01pct")),
    ]
    return tabulate([own | {"name": _NAMES[key]} for key, own in found["attacks"].items()], columns)


def roc(found: Attack) -> Figure:
    least = 1 / max(found["members"], found["held_out"])
    curves = [
        (_NAMES[key], own["roc"], marker(n))
        for n, (key, own) in enumerate(found["attacks"].items())
    ]
    chance = {"fpr": [least, 1], "tpr": [least, 1]}
    traces = [
        {
            "mode": "lines+markers",
            "name": name,
            "x": curve["fpr"],
            "y": curve["tpr"],
            "marker": look | {"size": 4},
            "hovertemplate": "%{y:.2%} found at %{x:.2%}<extra></extra>",
        }
        for name, curve, look in [
            *curves,
            ("chance", chance, {"color": GREY, "symbol": "circle-open"}),
        ]
    ]
    logarithmic = {"type": "log", "dtick": 1, "tickformat": "~%"}
    return figure(
        traces, axis("false alarms", **logarithmic), axis("members found", **logarithmic), 360
    )


def auc(found: Attack) -> str:
    low, high = found["auc_interval"]
    return f"{found['auc']:.3f} [{low:.3f}, {high:.3f}]"


def _share(found: Attack, key: str) -> str:
    if found[key] is None:
        return wording.MISSING
    low, high = map(wording.share, found[f"{key}_interval"])
    return f"{wording.share(found[key])} [{low}, {high}]"
