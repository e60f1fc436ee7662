"""What the terminal and the pages say about decisions from noisy counts."""

from collections.abc import Callable, Mapping
from math import ceil
from typing import Any

from fairgain.report import wording
from fairgain.report.wording import Entry, small

TITLES = {"allot": "Who loses money to noise", "threshold": "Whom noise decides wrongly"}


def amount(value: float | None) -> str:
    if value is None or abs(value) < 1:
        return small(value)
    return wording.number(value, 2 if abs(value) < 1000 else 0)


def ranged(entry: Entry, key: str, form: Callable[[Any], str] = small) -> str:
    if entry[key] is None or entry["draws"] is None:
        return form(entry[key])
    return f"{form(entry[key])} [{', '.join(map(form, entry[f'{key}_interval']))}]"


def release_name(entry: Entry) -> str:
    paid = entry["epsilon_upper"] != entry["epsilon"]
    true = f" (true ε = {wording.upper(entry['epsilon_upper'], 3)})" if paid else ""
    return f"{entry['method']}, ε = {entry['epsilon']:g}{true}"


def headline(summary: Mapping[str, Any]) -> str:
    """Who is worst off, over all the results."""
    settings, allot = summary["settings"], summary["decision"] == "allot"
    budget = settings.get("budget")
    whole = f"a budget of {amount(budget)}" if budget else "the budget"
    if not (found := [entry for entry in summary["results"] if entry.get("worst")]):
        if allot:
            return f"Nobody clearly loses when {whole} follows noisy counts"
        return f"No mistake is seen under the rule {summary['rule']}"
    entry = max(found, key=lambda each: each["worst"]["harm"])
    name, harm = entry["worst"]["entity"], entry["worst"]["harm"]
    name = f"Entity {name}" if name.isdecimal() else name
    if allot:
        loss = amount(budget * harm) if budget else f"a share of {small(harm)}"
        return f"{name} loses most: {loss} of {whole}, under {release_name(entry)}"
    return (
        f"{name} is likeliest to be judged wrongly by the rule {summary['rule']}: "
        f"{wording.share(harm)} at ε = {entry['epsilon']:g}"
    )


def findings(summary: Mapping[str, Any]) -> list[str]:
    return list(map(_allotted if summary["decision"] == "allot" else _decided, summary["results"]))


def cautions(summary: Mapping[str, Any]) -> list[str]:
    entries, [facts] = summary["results"], summary["data"]
    found = [f"Note: {note}." for note in facts["notes"]]
    if unstable := [release_name(entry) for entry in entries if not entry.get("stable", True)]:
        found.append(
            f"The noise is not small beside the total for {'; '.join(unstable)}. There the "
            "predictions fail, and for raw and linear-proxy, which may divide by nearly 0, so do "
            "the sampled biases and their errors."
        )
    if summary["decision"] == "threshold" and (draws := entries[0]["draws"]):
        found.append(f"A chance of 0 means that none of the {draws:,} draws went wrong.")
    return [*found, wording.NOT_PRIVATE]


def _disparity(entry: Entry) -> str:
    bound = f"The disparity bound is {small(entry['disparity'])}"
    if entry["draws"] is None or not entry["disparity"]:
        return f"{bound}."
    part = entry["disparity_sampling_error"] / entry["disparity"]
    share = "all" if part >= 1 else f"up to {ceil(1000 * part) / 10:g}%"
    return f"{bound}, of which {share} could be sampling error."


def _allotted(entry: Entry) -> str:
    if entry["cost"] is None:
        cost = f"{ranged(entry, 'shortfall')} of the budget"
    else:
        cost = ranged(entry, "cost", amount)
    return f"{release_name(entry)}: {_disparity(entry)} Making everyone whole costs {cost}."


def _decided(entry: Entry) -> str:
    return (
        f"ε = {entry['epsilon']:g}: On average, {amount(entry['wrongly_denied'])} of the "
        f"{entry['qualified']:,} that qualify are denied, and {amount(entry['wrongly_granted'])} "
        f"others are granted. The worst chance of a wrong decision is "
        f"{wording.share(entry['max_error'])}. {_disparity(entry)}"
    )
