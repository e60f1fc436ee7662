"""Phrases about the federated study that the terminal and the page share."""

from collections.abc import Mapping
from typing import Any

from fairgain.report import wording
from fairgain.report.wording import Entry

_LARGEST_USEFUL_EPSILON = 10


def training_name(entry: Entry) -> str:
    return "non-private" if entry["level"] is None else f"σ = {entry['level']:g}"


def correlation(entry: Entry, key: str) -> str:
    return wording.with_interval(entry[key], entry[f"{key}_interval"])


def headline(summary: Mapping[str, Any]) -> str:
    """Return what the strongest protection that was tried does to accuracy."""
    plain, *private = summary["results"]
    entry = min(private, key=lambda each: each["epsilon_upper"])
    return (
        f"At ε = {wording.upper(entry['epsilon_upper'])}, the model gets {entry['accuracy']:.1%} "
        f"of next words right, against {plain['accuracy']:.1%} without privacy"
    )


def finding(entry: Entry) -> str:
    name = "Without privacy"
    if entry["level"] is not None:
        name = f"Noise level {entry['level']:g} (ε = {wording.upper(entry['epsilon_upper'])})"
    return (
        f"{name}: accuracy {entry['accuracy']:.1%}, or "
        f"{entry['accuracy_known']:.1%} on the words that it knows; its rank correlation with "
        f"vocabulary size is {correlation(entry, 'accuracy_against_vocabulary')}. The model "
        f"predicts {wording.counted(entry['words_predicted'], 'distinct word')}, and one of the "
        f"10 most frequent {entry['share_top_10']:.1%} of the time."
    )


def cautions(summary: Mapping[str, Any]) -> list[str]:
    [facts], entries, settings = summary["data"], summary["results"], summary["settings"]
    lines = [f"ε covers one model, per user added or removed, at δ = {settings['delta']:g}."]
    if settings["word_list"] is None:
        lines.append(
            "The vocabulary comes from the users' text, and ε does not cover it; "
            "give a public one with --word-list."
        )
    if any(entry["epsilon_upper"] > _LARGEST_USEFUL_EPSILON for entry in entries[1:]):
        lines.append(
            f"An ε above {_LARGEST_USEFUL_EPSILON} promises next to nothing. A small one with a "
            f"useful model takes very many users, and this data has {facts['users']:,}."
        )
    if settings["delta"] * facts["users"] >= 1:
        lines.append("δ is not below 1/users, so it allows a user's exposure; lower --delta.")
    if lost := sum(entry["updates_not_finite"] for entry in entries):
        lines.append(
            f"{wording.counted(lost, 'update')} overflowed and counted as zero; "
            "lower the learning rate, the clip or the noise."
        )
    return [*lines, *(f"Note: {note}." for note in facts["notes"]), wording.NOT_PRIVATE]
