"""One sentence on why the worst-off group loses, which claims no more than was measured.

These questions are asked in order, up to the first answer:

1. Does the group clearly lose? If the interval of its cost reaches 0, or the cost of the best-off
   group, no cause is named.
2. Were clip-only and noise-only both run? Then whichever costs the group accuracy beyond chance is
   named.
3. Does the group's training loss rise more than everyone's? If not, the steps do not tell why.
4. Does clipping or noise, whichever sets the group further apart from the other rows, clearly hurt
   it more? Then that is the likely cause. Otherwise neither stands out.

The sentence also names each driver that is clearly higher in the group than in the other rows, and
by 10% or more.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from fairgain.learners.methods import (
    CLIP_ONLY,
    EARLY_STOPPING,
    FAIR_METHODS,
    METHODS,
    NOISE_ONLY,
    PLAIN,
)
from fairgain.report import wording
from fairgain.report.groups.wording import group_name, privacy_cost, two_ends
from fairgain.report.wording import Entry

_NOTABLE = 1.1
"""A driver stands out from this ratio to the other rows on, if it is also beyond chance."""
_DRIVERS = {
    "input_norm": "inputs {} times as long",
    "uncertainty": "predictions {} times as uncertain (nearer the decision boundary)",
}
_CAUSES = {
    "clip_risk": ("clipping", "mean_gradient_norm", "a mean gradient {} times as long"),
    "noise_risk": ("noise", "hessian_trace", "a loss {} times as curved"),
}
_ARMS = {CLIP_ONLY.name: "clip_risk", NOISE_ONLY.name: "noise_risk"}


def why(entries: Sequence[Entry], explanation: Mapping[str, Any]) -> str:
    """About plain DP-SGD."""
    methods = {entry["method"]: entry for entry in entries}
    if methods.keys() - {*METHODS, *FAIR_METHODS, EARLY_STOPPING}:  # It is a learner's own name.
        return "The causes of a group's cost are explained only for networks."
    if PLAIN.name not in methods:
        return "Plain DP-SGD was not run, so its cost is not explained; add --method dpsgd."
    worst, best, without_small = two_ends(methods[PLAIN.name])
    aside = ", small groups aside" if without_small else ""
    cost = f"{privacy_cost(worst)} points"
    opening = f"Under DP-SGD{aside}, {group_name(worst)} loses most, {cost}"
    if worst["privacy_cost"] <= 0:
        return f"Under DP-SGD{aside}, no group loses accuracy, so there is no cost to explain."
    if worst["privacy_cost_low"] is None:
        return f"{opening}, but there are too few runs or test rows to tell that from chance."
    if worst["privacy_cost_low"] <= 0:
        return f"{opening}, but that is within chance, so no cause is named."
    if worst["privacy_cost_low"] <= best["privacy_cost"]:
        return f"{opening}, but not clearly more than the best-off group, so no cause is named."
    return f"{opening}{_reason(worst['name'], methods, explanation)}."


def _reason(name: str, methods: Mapping[str, Entry], explanation: Mapping[str, Any]) -> str:
    step = explanation["step"]
    group = step and step["groups"].get(name)
    if all(arm in methods for arm in _ARMS):
        return _from_ablation({arm: methods[arm]["groups"][name] for arm in _ARMS}, group)
    if not group or None in (group["clip_risk"], group["others"]["clip_risk"]):
        return ", but its steps could not be measured, so no cause is named"
    excess = explanation["excess_risk"][PLAIN.name]
    if excess and excess["groups"][name]["excess_risk"] <= max(excess["excess_risk"], 0):
        return (
            ", but privacy adds no more to its training loss than to the others', "
            "so the training's steps do not tell why"
        )
    # The smaller part is never named: noise risk is often sure, and a millionth of the other.
    risk = max(_CAUSES, key=lambda each: abs(group[each] - group["others"][each]))
    if risk not in group["above_others"] or group[risk] <= 0:
        return f", but neither clipping nor noise clearly accounts for it{_drivers(group, [])}"
    plain = step["optimizer"] == "sgd"
    sure = "probably" if plain else "perhaps"
    where = "a step" if plain else "a plain SGD step (Adam trained)"
    return (
        f", {sure} through {_CAUSES[risk][0]}, which adds more to its loss than to the other "
        f"rows' in {where}{_drivers(group, [risk])}"
    )


def _from_ablation(arms: Mapping[str, Mapping[str, Any]], group: Mapping[str, Any] | None) -> str:
    """Whole trainings outrank single steps as evidence."""
    harmful = [_ARMS[arm] for arm, own in arms.items() if (own["privacy_cost_low"] or 0) > 0]
    clipping, noise = (privacy_cost(own) for own in arms.values())
    cause = " and ".join(_CAUSES[risk][0] for risk in harmful)
    verdict = f"through {cause}" if harmful else "but neither part clearly does it alone"
    drivers = _drivers(group, harmful) if group else ""
    return f", {verdict} (clipping alone costs it {clipping}, and noise alone {noise}){drivers}"


def _drivers(group: Mapping[str, Any], risks: Sequence[str]) -> str:
    phrases = dict(_CAUSES[risk][1:] for risk in risks) | _DRIVERS
    found = [
        phrase.format(wording.number(group[key] / other, 1))
        for key, phrase in phrases.items()
        if key in group["above_others"]
        and 0 < _NOTABLE * (other := group["others"][key]) <= group[key]
    ]
    if not found:
        return "; no driver stands out"
    return f"; against the other rows, it has {' and '.join(found)}"
