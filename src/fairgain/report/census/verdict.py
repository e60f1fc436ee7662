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
from fairgain.report.census.shown import claim_of, model_name
from fairgain.report.entries import grouped
from fairgain.report.grid import Column, Grid, tabulate
from fairgain.report.wording import Entry

_USUAL_EPSILON, _WEAKEST_ADVISED, _LEAST_AUC = 3, 10, 0.6
_MOST_ERROR = 0.95
"""A regression is of use below this share of the error of always answering the mean."""
_PLAIN_NAMES = {
    **dict.fromkeys((ORDINARY, "probe-ordinary"), "an ordinary model"),
    **dict.fromkeys(("dp-gbm", "probe"), "a private model"),
}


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
    remarks: list[str]
    given_away: list[str]
    """A sentence for each sensitive column that a model leaks."""
    next_step: NextStep


def verdict_of(summary: Mapping[str, Any], entries: Sequence[Entry]) -> Verdict:
    rows = compared(entries)
    return Verdict(
        _headline(rows),
        census.about_sample(summary["data"][0]),
        _table(rows),
        _remarks(rows),
        [
            f"The column {column} leaks from {title(entry)}: an attacker finds it for "
            f"{found['members']:.1%} of members, and {found['others']:.1%} without their row."
            for entry in rows
            for column, found in entry.get("attribute_inference", {}).items()
            if found["leak_detected"]
        ],
        _next_step(rows, summary["data"][0], summary.get("train_command")),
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
    rows = [max(own, key=_attack_auc) for own in grouped(plain, "model")]
    return sorted(rows, key=lambda entry: -(_epsilon(entry) or float("inf")))


def _attack_auc(entry: Entry) -> float:
    return entry["model_attack"]["strongest"]["auc"] if "model_attack" in entry else 0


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
    claim = claim_of(entry)
    return claim["epsilon_upper"] if claim else None


def _shown(epsilon: float) -> str:
    return wording.upper(epsilon).rstrip("0").removesuffix(".")


def _quality(entry: Entry, figure: str) -> float | None:
    if attack := entry.get("model_attack"):
        return attack.get(f"{figure}_held_out")
    return entry.get(figure)


def _is_safe(entry: Entry) -> bool:
    # A group's certificate shows that someone is exposed, even where the estimates find nobody.
    overlooked = not entry["exposed"] and (census.group_risk(entry) or 0) > census.EXPOSED_RISK
    exposes = census.exposes_people(entry) or overlooked
    return not (exposes or census.misses_leak(entry) or entry["exceeds_claim"])


def _usefulness(entry: Entry) -> float:
    error = _quality(entry, "rmse") or _quality(entry, "perplexity")
    return -error if error else _quality(entry, "auc") or 0


def _headline(rows: Sequence[Entry]) -> str:
    """Set the model that exposes most beside the best safe one, or the one that exposes least."""
    worst = census.focus(rows)
    safest = min(rows, key=lambda entry: entry["exposed"])
    safest = max(filter(_is_safe, rows), key=_usefulness, default=safest)
    if census.misses_leak(worst) or len(rows) == 1:
        return census.headline(worst)
    if not worst["exposed"] and len(set(map(census.finding, rows))) > 1:
        return census.headline(worst, f", under {title(worst)}")
    if worst["exposed"] == safest["exposed"]:
        which = (
            "each of" if len({entry["exposed"] for entry in rows}) == 1 else "the most exposing of"
        )
        return census.headline(worst, f", under {which} the {len(rows)} models")
    fewest = f"{safest['exposed']:,}" if safest["exposed"] else "none"
    return f"{census.finding(worst)} by {title(worst)}, and {fewest} by {title(safest)}"


def _remarks(rows: Sequence[Entry]) -> list[str]:
    remarks = []
    if claims := list(filter(None, map(claim_of, rows))):
        delta = max(claim["delta"] for claim in claims)
        remarks.append(f"Each ε covers one model, at δ ≤ {delta:g}, and not the choice among them.")
    if earlier := [title(entry) for entry in rows if entry["is_earlier"]]:
        remarks.append(f"From earlier runs in this folder: {'; '.join(earlier)}.")
    return remarks


def _table(rows: Sequence[Entry]) -> Grid:
    def beside_the_first(figure: str, form: Callable[[Any], str], entry: Entry) -> str:
        value, first = _quality(entry, figure), _quality(rows[0], figure)
        if value is None or first is None or entry is rows[0]:
            return form(value)
        change = (
            value - first if figure in ("rmse", "perplexity") else round(value, 3) - round(first, 3)
        )
        return f"{form(value)} ({'−' if change < 0 else '+'}{form(abs(change))})"

    def guarantee(entry: Entry) -> str:
        if not (claim := claim_of(entry)):
            return "none"
        if entry["exceeds_claim"]:
            return "contradicted"
        stated = f"ε = {_shown(claim['epsilon_upper'])} per {claim['epsilon_unit']}"
        return ", ".join(filter(None, [stated, claim["caveat"]]))

    def exposed(entry: Entry) -> str:
        return "not known" if census.misses_leak(entry) else census.exposed(entry)

    def attack(entry: Entry) -> str:
        found = entry.get("model_attack")
        return trained.auc(found["strongest"]) if found else wording.MISSING

    three, recalled = partial(wording.number, decimals=3), rows[0].get("recall_class")
    columns = [
        Column("Model", title, "name"),
        Column("Guarantee", guarantee),
        Column("People exposed", exposed),
        Column("Attack's AUC", attack),
        Column("Model's AUC", partial(beside_the_first, "auc", three)),
        Column(f"Recall of “{recalled}”", partial(beside_the_first, "recall", three)),
        Column("Model's RMSE", partial(beside_the_first, "rmse", wording.quantity)),
        Column("Perplexity", partial(beside_the_first, "perplexity", wording.quantity)),
    ]
    return tabulate(rows, columns)


def _next_step(rows: Sequence[Entry], facts: Mapping[str, Any], train: str | None) -> NextStep:
    """`train` is the start of the command that trains on this data."""
    if any(entry["exceeds_claim"] for entry in rows):
        return NextStep(
            "Do not rely on the claimed ε until the training and its accounting are checked."
        )
    private = [entry for entry in rows if _is_private(entry, facts["unit"])]
    safe = sorted(filter(_is_safe, private), key=_usefulness, reverse=True)
    for entry in safe:
        if name := model_name(entry):
            advice = f"Use {title(entry)}: it has a guarantee, and it exposes next to nobody."
            advice += _if_useless(entry, facts)
            if not (card := entry["model_attack"]["card"]):
                return NextStep(advice)
            command = f"fairgain predict {shlex.quote(name)} new.csv --out predictions.csv"
            return NextStep(f"{advice} Its card is {card}.", command)
    advice, options, epsilon = _what_to_train(private, facts)
    folder = "model"
    if names := list(filter(None, map(model_name, rows))):
        folder = f"model-at-{epsilon:g}"
        folder = f"{folder}-new" if folder in names else folder
        advice += f" Then repeat this census with --model {folder} added, to see them side by side."
    words = [train, options, f"--epsilon {epsilon:g} --out {folder}"]
    return NextStep(advice, " ".join(filter(None, words)) if train else None)


def _is_private(entry: Entry, unit: str) -> bool:
    """Return whether it has a guarantee worth advising, for the unit of this census."""
    if not (claim := claim_of(entry)) or claim["caveat"]:
        return False
    return claim["epsilon_upper"] <= _WEAKEST_ADVISED and claim["epsilon_unit"] in (unit, "person")


def _if_useless(entry: Entry, facts: Mapping[str, Any]) -> str:
    auc, rmse = _quality(entry, "auc"), _quality(entry, "rmse")
    if (auc and auc < _LEAST_AUC) or (rmse and rmse > _MOST_ERROR * facts["guess_rmse"]):
        return (
            " But it is hardly better than guessing: it needs more rows, or more telling columns."
        )
    return ""


def _what_to_train(private: Sequence[Entry], facts: Mapping[str, Any]) -> tuple[str, str, float]:
    """Return the advice, and the flags and the ε for `train`."""
    safe = (entry for entry in private if _is_safe(entry) and "train_options" in entry)
    if best := max(safe, key=_usefulness, default=None):
        advice = f"Train {title(best)}: it is the best private one that exposes next to nobody."
        epsilon = float(f"{best['epsilon_upper']:.3g}")
        return advice + _if_useless(best, facts), best["train_options"], epsilon
    least = min((_epsilon(entry) or 0 for entry in private if not _is_safe(entry)), default=None)
    if least is None or round(least, 2) > _USUAL_EPSILON:
        return "Train a private model, whose guarantee limits every attacker.", "", _USUAL_EPSILON
    advice = f"People are still exposed at ε = {_shown(least)}, so train with a smaller ε."
    advice += " Publish only one model of these people, as their ε add up."
    return advice, "", float(f"{min(least / 2, 1):.1g}")
