"""What the terminal and the page say about a calibration."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from fairgain.report import wording
from fairgain.report.grid import Column, Grid, numbers, tabulate
from fairgain.report.plotting import BLUE, GREY, INK, VERMILION, Figure, axis, figure, rounded
from fairgain.report.rendering import render
from fairgain.report.wording import Entry

_three = partial(wording.number, decimals=3)
_UTILITY = [numbers("Accuracy", "accuracy", _three), numbers("Model AUC", "auc", _three)]


class _Lead(NamedTuple):
    """How far a private level is above the baseline."""

    figure: str
    size: float
    spread: float


def write_calibration_page(summary: Mapping[str, Any], path: Path) -> None:
    [entry] = summary["results"]
    titles = {"accuracy": "Accuracy"} | ({"auc": "Model AUC"} if entry["auc"] is not None else {})
    render(
        "calibration.html",
        path,
        summary=summary,
        entry=entry,
        findings=findings(entry),
        cautions=[line.replace("`train`", "“fairgain train”") for line in cautions(entry)],
        curves={title: _curve(entry, key) for key, title in titles.items()},
        levels=_levels(entry),
        above_baseline=above_baseline(entry, entry["levels"]),
        trials=_trials(entry),
        tuning=_tuning(entry),
    )


def findings(entry: Entry) -> list[str]:
    """The first is the headline."""
    level, lines = f"{entry['learner']} at {wording.plain_level(entry)}", []
    if limit := entry["max_advantage"]:
        lines.append(f"{level} guarantees an advantage of at most {wording.percent(limit)}.")
    elif entry["epsilon_upper"] <= entry["max_risk"]:
        lines.append(
            f"{level} guarantees a risk of at most {entry['max_risk']:g} per "
            f"{entry['epsilon_unit']}. The census could not vouch for less noise; more --models "
            "narrow its estimates."
        )
    else:
        weakest = (
            " That is the least noise that is tried."
            if entry["levels"][0]["level"] == entry["level"]
            else ""
        )
        lines += [
            f"With {level}, nobody's risk is estimated above {entry['max_risk']:g}.",
            "This is evidence, not a guarantee: a stronger attack may find more. The highest upper "
            f"estimate of anybody is {wording.upper(entry['risk_estimate_high'])}.{weakest}",
        ]
    if entry["max_risk"]:
        beyond = entry["certified_ceiling"] <= entry["max_risk"]
        certified = "no risk is certified"
        if entry["risk_certified"]:
            certified = f"someone's risk is at least {wording.lower(entry['risk_certified'])}"
        lines.append(
            f"In {wording.counted(entry['games'], 'fresh game')} on the {entry['users']:,} "
            f"worst off, {certified}."
            + (
                " So few games could not have exceeded the limit; play more --games."
                if beyond
                else ""
            )
        )
    baseline = f"{_utility(entry['baseline'])} without privacy, and " if entry["baseline"] else ""
    return [
        *lines,
        f"It has ε = {wording.upper(entry['epsilon_upper'])} for one model, per "
        f"{entry['epsilon_unit']}, at δ ≤ {entry['delta']:g}. {wording.meaning(entry)}",
        f"Accuracy is {_utility(entry)}, against {baseline}"
        f"{_three(entry['majority_accuracy'])} for always naming the commonest class.",
        *above_baseline(entry, [entry]),
    ]


def above_baseline(entry: Entry, levels: Sequence[Entry]) -> list[str]:
    """Return what it means, if any of those levels scores above the training without privacy.

    A lead is within the spread if the two means are no further apart than the sum of their
    standard deviations over the four models. For equal deviations, that is a t test at about 5%.
    """
    if not (baseline := entry["baseline"]):
        return []
    leads = [
        _Lead(name, level[key] - baseline[key], level[f"sd_{key}"] + baseline[f"sd_{key}"])
        for level in levels
        for key, name in (("accuracy", "accuracy"), ("auc", "model AUC"))
        if None not in (level[key], baseline[key])
        and round(level[key], 3) > round(baseline[key], 3)
    ]
    if not leads:
        return []
    lead = max(leads, key=lambda each: each.size - each.spread)
    where = "Private training" if len(levels) == 1 else "At one or more levels, private training"
    opening = f"{where} scores higher than training without privacy."
    figures = f"lead of {_three(lead.size)} in {lead.figure}"
    spread = f"the spread over the four models ({_three(lead.spread)})"
    if lead.size <= lead.spread:
        return [f"{opening} That is within chance: a {figures} is less than {spread}."]
    return [
        f"{opening} A {figures} is beyond {spread}, so the baseline is a weak one: it is not tuned "
        "for this table, and may overfit or learn too slowly. Privacy itself adds no accuracy, and "
        "its cost against a tuned model is higher than it looks here."
    ]


def cautions(entry: Entry) -> list[str]:
    """Return how the command's model will differ from these figures, and what ε does not cover."""
    keywords = entry["train_keywords"]
    lines = [
        "`train` solves its own noise, as its advantage also pays for what else it reads, and it "
        "sets some people aside to measure the model. Its level, ε and accuracy will differ from "
        "these: expect somewhat more noise."
    ]
    if entry["max_risk"]:
        lines.append(
            f"The command's --max-advantage {keywords['max_advantage']:g} is this level's, rounded "
            "down. The level was chosen on the raw rows, and no ε covers that choice. `train` "
            "guarantees that advantage, and not the risk."
        )
    if entry["trials"]:
        tuned = ", ".join(entry["trials"][0]["settings"])
        lines.append(
            f"The command's settings of {tuned} were tuned on the raw rows, and no ε covers them. "
            "Leave out --trials for a command without them."
        )
    if entry["train_size"] < entry["rows"]:
        lines.append("These figures describe a sample, but the command reads the whole table.")
    if "schema" not in keywords:
        lines.append(
            "These figures rest on the table's raw ranges and categories. Without --schema, "
            "`train` chooses them privately, which costs accuracy."
        )
    return [*lines, wording.NOT_PRIVATE]


def _utility(found: Entry) -> str:
    return _three(found["accuracy"]) + (
        f" (model AUC {_three(found['auc'])})" if found["auc"] is not None else ""
    )


def _tuning(entry: Entry) -> str:
    level = ""
    if entry["max_risk"]:
        level = " The level was chosen on the raw data, which no ε covers."
    if not (count := len(entry["trials"])):
        return f"No other setting was tuned.{level}"
    return (
        f"Optuna tried {wording.counted(count, 'choice')} of settings. Each got the noise that "
        "gives it the same guarantee, as more epochs or larger batches need more. The ε above is "
        "that of one training with the winner. It does not cover the choice itself, which was made "
        f"on the raw data: to someone who knows the candidates, it reveals up to "
        f"{math.log2(count):.1f} bits about the table. To avoid that, leave out --trials, or "
        f"calibrate on public data of the same kind.{level}"
    )


def _levels(entry: Entry) -> Grid:
    def level(each: Entry) -> str:
        return f"{each['level']:g}" + (" (chosen)" if each["level"] == entry["level"] else "")

    columns = [
        Column(wording.level_name(entry), level),
        *_UTILITY,
        Column(
            "Highest upper estimate of risk", lambda e: wording.upper(e.get("risk_estimate_high"))
        ),
        Column("Largest certified risk", lambda each: wording.lower(each.get("risk_certified"))),
        numbers("Claimed ε", "epsilon_upper", wording.upper),
        numbers("Advantage, at most", "advantage_upper", wording.at_most),
        numbers("Found at 1% false alarms, at most", "tpr_at_1pct_upper", wording.at_most),
    ]
    return tabulate(entry["levels"], columns)


def _trials(entry: Entry) -> Grid:
    def settings(trial: Entry) -> str:
        values = (f"{name} {wording.text(value)}" for name, value in trial["settings"].items())
        return ", ".join(values) + (" (chosen)" if trial["chosen"] else "")

    level = numbers(wording.level_name(entry), "level", wording.text)
    return tabulate(entry["trials"], [Column("Settings", settings, "prose"), level, *_UTILITY])


def _curve(entry: Entry, key: str) -> Figure:
    def points(name: str, own: list[Entry], mode: str, look: dict[str, Any]) -> dict[str, Any]:
        x, y = [each["level"] for each in own], rounded(each[key] for each in own)
        hover = f"%{{x}}: %{{y:.3f}}<extra>{name}</extra>"
        return {"mode": mode, "name": name, "x": x, "y": y, "marker": look, "hovertemplate": hover}

    def flat(name: str, value: float, colour: str, symbol: str) -> dict[str, Any]:
        ends: list[Entry] = [entry["levels"][end] | {key: value} for end in (0, -1)]
        look = {"color": colour, "symbol": symbol}
        return points(name, ends, "lines+markers", look) | {"line": {"dash": "dash"}}

    traces = [
        points("private", entry["levels"], "lines+markers", {"color": BLUE, "symbol": "circle"}),
        points("chosen", [entry], "markers", {"color": VERMILION, "symbol": "diamond", "size": 13}),
    ]
    if entry["baseline"]:
        traces.append(flat("without privacy", entry["baseline"][key], INK, "square-open"))
    if key == "accuracy":
        traces.append(flat("the commonest class", entry["majority_accuracy"], GREY, "circle-open"))
    shown = [y for trace in traces for y in trace["y"]]
    y = axis(range=[min(shown) - 0.01, max(shown) + 0.01])
    return figure(
        traces,
        axis(wording.level_name(entry), type="log", dtick="D2", minorloglabels="complete"),
        y,
        300,
    )
