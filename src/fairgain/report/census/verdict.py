"""What a census's first screen and last lines say: who exposes how many, at what cost, and what to
run next. The entries are those of `shown_entries`."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from fairgain.learners.methods import ORDINARY, PLAIN
from fairgain.report import trained, wording
from fairgain.report.census import wording as census
from fairgain.report.census.shown import model_name
from fairgain.report.entries import grouped
from fairgain.report.grid import Column, Grid, tabulate
from fairgain.report.wording import Entry

_USUAL_EPSILON, _WEAKEST_ADVISED = 3, 10
_PLAIN_NAMES = {ORDINARY: "an ordinary model", "dp-gbm": "a private model"}


@dataclass(frozen=True)
class NextStep:
    advice: str
    command: str | None = None


@dataclass(frozen=True)
class Verdict:
    headline: str
    sample: str | None
    """A sentence, if the census is of a part of the table."""
    models: Grid
    given_away: list[str]
    """A sentence for each sensitive column that a model leaks."""
    next_step: NextStep


def verdict_of(summary: Mapping[str, Any], entries: Sequence[Entry]) -> Verdict:
    rows = compared(entries)
    return Verdict(
        _headline(rows),
        census.about_sample(summary["data"][0]),
        _table(rows),
        [
            f"The column {column} leaks from {title(entry)}: an attacker finds it for "
            f"{found['members']:.1%} of members, and {found['others']:.1%} without their row."
            for entry in rows
            for column, found in entry.get("attribute_inference", {}).items()
            if found["leak_detected"]
        ],
        _next_step(rows, summary.get("train_command")),
    )


def compared(entries: Sequence[Entry]) -> list[Entry]:
    """Return an entry for each model, the weakest guarantee first.

    A defense is only a what-if. A trained model stands once, with its strongest attack.
    """
    plain = [
        {**entry, "model": model_name(entry) or place}
        for place, entry in enumerate(entries)
        if entry["defense"] == "none"
    ]
    rows = [
        max(own, key=lambda entry: entry.get("model_attack", {}).get("auc", 0))
        for own in grouped(plain, "model")
    ]
    return sorted(rows, key=lambda entry: -(_epsilon(entry) or float("inf")))


def title(entry: Entry) -> str:
    """Return what the first screen calls a model."""
    if name := model_name(entry):
        return f"“{name}”"
    parts: list[str] = [_PLAIN_NAMES.get(entry["learner"]) or entry["learner"]]
    if (epsilon := _epsilon(entry)) is not None:
        parts[0] += f" at ε = {_shown(epsilon)}"
    if entry["method"] not in (None, PLAIN.name):
        parts.append(entry["method"])
    return ", ".join(filter(None, [*parts, entry["distinction"]]))


def _epsilon(entry: Entry) -> float | None:
    """A trained model has only its own guarantee, whatever its references claim."""
    return entry.get("model_attack", entry)["epsilon_upper"]


def _shown(epsilon: float) -> str:
    return wording.upper(epsilon).rstrip("0").removesuffix(".")


def _quality(entry: Entry, figure: str) -> float | None:
    if attack := entry.get("model_attack"):
        return attack.get(f"{figure}_held_out")
    return entry.get(figure)


def _safest(rows: Sequence[Entry]) -> Entry:
    """Of those that expose next to nobody, or else the fewest, return the one with least noise."""
    return min(
        rows, key=lambda e: (e["exceeds_claim"], e["exposed"] if census.exposes_people(e) else 0)
    )


def _headline(rows: Sequence[Entry]) -> str:
    worst, safest = census.focus(rows), _safest(rows)
    if len(rows) == 1 or worst["exposed"] == safest["exposed"]:
        which = f", under each of the {len(rows)} models" if len(rows) > 1 else ""
        return census.headline(worst, which)
    fewest = f"{safest['exposed']:,}" if safest["exposed"] else "none"
    return f"{census.finding(worst)} by {title(worst)}, and {fewest} by {title(safest)}"


def _table(rows: Sequence[Entry]) -> Grid:
    def beside_the_first(figure: str, form: Callable[[Any], str], entry: Entry) -> str:
        value, first = _quality(entry, figure), _quality(rows[0], figure)
        if value is None or first is None or entry is rows[0]:
            return form(value)
        change = value - first if figure == "rmse" else round(value, 3) - round(first, 3)
        return f"{form(value)} ({'−' if change < 0 else '+'}{form(abs(change))})"

    def guarantee(entry: Entry) -> str:
        if (epsilon := _epsilon(entry)) is None:
            return "none"
        given = ", given the weights" if entry["method"] == "weights" else ""
        return "contradicted" if entry["exceeds_claim"] else f"ε = {_shown(epsilon)}{given}"

    def attack(entry: Entry) -> str:
        return trained.auc(entry["model_attack"]) if "model_attack" in entry else wording.MISSING

    three, recalled = partial(wording.number, decimals=3), rows[0].get("recall_class")
    columns = [
        Column("Model", title, "name"),
        Column("Guarantee", guarantee),
        Column("People exposed", census.exposed),
        Column("Attack's AUC", attack),
        Column("Model's AUC", partial(beside_the_first, "auc", three)),
        Column(f"Recall of “{recalled}”", partial(beside_the_first, "recall", three)),
        Column("Model's RMSE", partial(beside_the_first, "rmse", wording.quantity)),
    ]
    return tabulate(rows, columns)


def _next_step(rows: Sequence[Entry], train: str | None) -> NextStep:
    """`train` is the start of the command that trains on this data."""
    if any(entry["exceeds_claim"] for entry in rows):
        return NextStep(
            "Do not rely on the claimed ε until the training and its accounting are checked."
        )
    private = [entry for entry in rows if (_epsilon(entry) or float("inf")) <= _WEAKEST_ADVISED]
    safe = [entry for entry in private if not census.exposes_people(entry)]
    for entry in safe:
        if name := model_name(entry):
            card = entry["model_attack"]["card"]
            advice = f"Use {title(entry)}: it has a guarantee, and nobody is clearly exposed by it."
            advice += f" Its card is {card}." if card else ""
            command = f"fairgain predict {shlex.quote(name)} new.csv --out predictions.csv"
            return NextStep(advice, command if card else None)
    advice, options, epsilon = _what_to_train(private, safe)
    folder = "model"
    if any(map(model_name, rows)):
        folder = f"model-at-{epsilon:g}"
        advice += f" Then repeat this census with --model {folder} added, to see them side by side."
    words = [train, options, f"--epsilon {epsilon:g} --out {folder}"]
    return NextStep(advice, " ".join(filter(None, words)) if train else None)


def _what_to_train(private: Sequence[Entry], safe: Sequence[Entry]) -> tuple[str, str, float]:
    """Return the advice, and the flags and the ε for `train`."""
    for entry in safe:
        if "train_options" in entry:
            advice = f"Train {title(entry)}: nobody is clearly exposed by it."
            return advice, entry["train_options"], float(f"{entry['epsilon_upper']:.3g}")
    least = min(
        (_epsilon(entry) or 0 for entry in private if census.exposes_people(entry)), default=None
    )
    if least is None or round(least, 2) > _USUAL_EPSILON:
        return "Train a private model, whose guarantee limits every attacker.", "", _USUAL_EPSILON
    advice = f"People are still exposed at ε = {_shown(least)}, so train with a smaller ε."
    advice += " Publish only one model of these people, as their ε add up."
    return advice, "", float(f"{min(least / 2, 1):.1g}")
