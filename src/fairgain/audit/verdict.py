"""Whether a remedy worked, from the entries of two audits of independent games."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fairgain.arrays import Floats

Entry = Mapping[str, Any]

_LEAST_GAIN_KEPT = 0.8
MOST_LOST = {"auc": 0.005, "accuracy": 0.01}
_LEAST_AUC = 0.55


@dataclass(frozen=True)
class Verdict:
    success: bool
    failures: list[str]
    beyond_chance: bool
    unfairness_change: float | None
    unfairness_change_interval: list[float] | None
    gain_kept: float | None


def compare(before: Entry, after: Entry, gain_margin: float) -> Verdict:
    """A lower unfairness counts only if users still gain and the model is still as useful.

    A mean gain of up to `gain_margin` could be chance.
    """
    pair = (before, after)
    meaningful = all(each["leak_detected"] and each["unfairness"] is not None for each in pair)
    change = after["unfairness"] - before["unfairness"] if meaningful else None
    kept = after["mean_gain"] / before["mean_gain"] if before["mean_gain"] > gain_margin else None
    lost = {name: (before[name] or 0) - (after[name] or 0) for name in MOST_LOST}
    failures = {
        "no leak is detected before, so there is nothing to repair": not before["leak_detected"],
        "the unfairness means nothing, before or after": before["leak_detected"] and not meaningful,
        "the unfairness did not fall": change is not None and change >= 0,
        "the mean risk did not fall": after["mean_risk"] >= before["mean_risk"],
        "no gain is shown to begin with": kept is None,
        f"less than {_LEAST_GAIN_KEPT:.0%} of the mean gain is kept": (
            kept is not None and kept < _LEAST_GAIN_KEPT
        ),
        f"AUC fell by more than {MOST_LOST['auc']}": lost["auc"] > MOST_LOST["auc"],
        f"accuracy fell by more than {MOST_LOST['accuracy']}": (
            lost["accuracy"] > MOST_LOST["accuracy"]
        ),
        "the model is hardly better than guessing": (after["auc"] or 1) < _LEAST_AUC,
    }
    interval = after.get("paired_interval") if change is not None else None
    if change is not None and all(each.get("unfairness_interval") for each in pair):
        reach = math.hypot(*map(_reach, pair))
        interval = [change - reach, change + reach]
    return Verdict(
        success=not any(failures.values()),
        failures=[reason for reason, holds in failures.items() if holds],
        beyond_chance=interval is not None and interval[1] < 0,
        unfairness_change=change,
        unfairness_change_interval=interval,
        gain_kept=kept,
    )


def _reach(entry: Entry) -> float:
    """An interval may be cut off at one end."""
    return max(abs(end - entry["unfairness"]) for end in entry["unfairness_interval"])


def clearly_higher(difference: Floats, error: Floats, alpha: float) -> NDArray[np.bool_]:
    """Which people's differences are above 0, by normal tests that allow for all of them."""
    return difference > -ndtri(alpha / len(difference)) * error
