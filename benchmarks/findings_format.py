"""Figures as benchmarks/findings.py prints them."""

import math

_POWER = (1.96 + 0.84) / 1.96
"""A change of so many half-widths of a 95% interval is found four times in five."""


def shown(value, interval, digits=2):
    if value is None:
        return "undefined"
    ends = f" [{interval[0]:z.{digits}f}, {interval[1]:z.{digits}f}]" if interval else ""
    return f"{value:z.{digits}f}{ends}"


def figure(entry, key, digits=2):
    return shown(entry[key], entry[f"{key}_interval"], digits)


def name(entry):
    return f"{entry['learner']} {entry['level'] or ''}".strip()


def models_to_tell(change, interval, models):
    """Roughly how many would show a change of the measured size. It errs on the high side."""
    if change is None or not interval or math.isnan(change):
        return "undefined"
    if not interval[0] <= 0 <= interval[1]:
        return "settled"
    if abs(change) < 1e-4:
        return "no change"
    return f"{float(f'{models * (_POWER * (interval[1] - change) / change) ** 2:.2g}'):,.0f}"
