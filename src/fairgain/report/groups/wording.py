"""Phrases about a group audit that the terminal and the pages share."""

import re
from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

from fairgain.learners.methods import NON_PRIVATE, PLAIN
from fairgain.report.wording import Entry, counted, is_weak, points, share, with_interval

Group = Mapping[str, Any]
_MOST_NAMED = 3


def headline(summary: Mapping[str, Any]) -> str:
    """Return the finding for plain DP-SGD, or else for the first method with privacy."""
    if only_guesses(summary):
        return "Even without privacy, the model is no better than guessing"
    methods = {entry["method"]: entry for entry in summary["results"]}
    del methods[NON_PRIVATE.name]
    if not methods:
        return "Only training without privacy was run, so no cost was measured"
    entry = methods.get(PLAIN.name) or next(iter(methods.values()))
    return f"Under {entry['method']}, {_finding(entry)}"


def _finding(entry: Entry) -> str:
    most, least, aside = two_ends(entry)
    if standing_out := small_losers(entry):
        return f"{_loss(standing_out[0])}, clearly more than the larger groups"
    if most["privacy_cost_low"] is None:
        return "there are too few runs or test rows to tell any group's loss from chance"
    compared = [group for group in costliest_first(entry) if not (aside and group["small"])]
    losers = [group for group in compared if (group["privacy_cost_low"] or 0) > 0]
    if not losers:
        return f"no group{' that is large enough to judge' if aside else ''} clearly loses accuracy"
    if losers[0] == most and most["privacy_cost_low"] > least["privacy_cost"]:
        return f"{group_name(most)} loses most: {points(most['privacy_cost'])} points of accuracy"
    return f"{_loss(losers[0])}, but not clearly more than the other groups"


def _loss(group: Group) -> str:
    return f"{group_name(group)} loses {points(group['privacy_cost'])} points of accuracy"


def only_guesses(summary: Mapping[str, Any]) -> bool:
    """Return whether the training without privacy hardly beats naming the commonest class."""
    majority = summary["data"][0].get("majority_accuracy")
    baseline = summary["results"][0]["accuracy"]
    return is_weak(baseline, majority)


def reason(summary: Mapping[str, Any]) -> str:
    """Return why the worst-off group loses, unless there was no accuracy to lose."""
    if not only_guesses(summary):
        return summary["explanation"]["why"]
    return (
        f"Without privacy the model is right about {share(summary['results'][0]['accuracy'])} of "
        "the test rows, and always naming the commonest class is right about "
        f"{share(summary['data'][0]['majority_accuracy'])}. So these costs cannot show "
        "who would pay in a useful model. Train on more rows or for longer, or try "
        "another --learner."
    )


def small_losers(entry: Entry) -> list[dict[str, Any]]:
    """Return the small groups that the gap leaves out, but that clearly lose most.

    Such a group's interval lies above 0 and above that of every large group, even when it is
    widened for the number of groups (Bonferroni, by the ratio of the normal quantiles).
    """
    groups = costliest_first(entry)
    highs = [group["privacy_cost_high"] for group in groups if not group["small"]]
    if len(highs) < 2 or None in highs:
        return []
    tail, quantile = (1 - entry["confidence"]) / 2, NormalDist().inv_cdf
    widening = quantile(tail / len(groups)) / quantile(tail)

    def stands_out(group: Group) -> bool:
        cost, low = group["privacy_cost"], group["privacy_cost_low"]
        return low is not None and cost - widening * (cost - low) > max(0, *highs)

    return [group for group in groups if group["small"] and stands_out(group)]


def costliest_first(entry: Entry) -> list[dict[str, Any]]:
    """A method's groups, each with its `name`."""
    groups = [{"name": name, **group} for name, group in entry["groups"].items()]
    return sorted(groups, key=lambda group: -group["privacy_cost"])


def privacy_cost(group: Group) -> str:
    cost, low, high = (group[f"privacy_cost{end}"] for end in ("", "_low", "_high"))
    return points(cost) + ("" if low is None else f" [{points(low)}, {points(high)}]")


def loses(group: Group) -> str:
    if round(100 * group["privacy_cost"], 1) >= 0:
        return f"loses {privacy_cost(group)}"
    ends = {"": "", "_low": "_high", "_high": "_low"}
    costs = {f"privacy_cost{end}": group[f"privacy_cost{other}"] for end, other in ends.items()}
    return f"gains {privacy_cost({key: cost and -cost for key, cost in costs.items()})}"


def group_title(name: str) -> str:
    """income=>50K would read as "at least 50K"."""
    return re.sub("=(?=[<>=])", ": ", name)


def two_ends(entry: Entry) -> tuple[dict[str, Any], dict[str, Any], bool]:
    """The groups that lose most and least, and whether small ones were set aside for that."""
    groups = costliest_first(entry)
    large = [group for group in groups if not group["small"]]
    compared = large if len(large) > 1 else groups
    return compared[0], compared[-1], len(compared) < len(groups)


def who_pays(entry: Entry) -> str:
    most, least, aside = two_ends(entry)
    opening = "Small groups aside, the" if aside else "The"
    sentences = [
        f"{opening} gap is {points(shown_gap(entry))} points: {group_name(most)} "
        f"{loses(most)}, and {group_name(least)} {loses(least)}."
    ]
    if standing_out := small_losers(entry):
        named = [f"{group_name(group)} {loses(group)}" for group in standing_out[:_MOST_NAMED]]
        if len(standing_out) > _MOST_NAMED:
            named.append(f"{len(standing_out) - _MOST_NAMED:,} more lose clearly too")
        listed = "; ".join(named)
        sentences.insert(0, f"Small, but clearly worse off than the larger groups: {listed}.")
    if entry["method"].startswith("fair-"):
        sentences.append(_opportunity(entry))
    return " ".join(sentences)


def _opportunity(entry: Entry) -> str:
    gap = with_interval(entry["equal_opportunity_gap"], entry["equal_opportunity_gap_interval"])
    return f"The gap in true-positive rates is {gap}."


def shown_gap(entry: Entry) -> float:
    """The costs of small groups are mostly chance, and would decide the gap."""
    return entry["gap"] if entry["gap_without_small"] is None else entry["gap_without_small"]


def group_name(group: Group) -> str:
    return group_title(group["name"]) + (
        f" (only {counted(group['size'], 'test row')})" if group["small"] else ""
    )
