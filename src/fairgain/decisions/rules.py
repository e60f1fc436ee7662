"""Yes-or-no rules on counts, and the chance that noise makes one decide wrongly."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.decisions.sampling import Estimate, Sampler
from fairgain.privacy.counts import Noise

SIGNS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
Counts = Mapping[str, Floats]


@dataclass(frozen=True)
class Comparison:
    """Of a count, or of its ratio to the count `over`, with a limit."""

    column: str
    over: str | None
    sign: str
    limit: float


@dataclass(frozen=True)
class Joined:
    word: Literal["and", "or"]
    parts: tuple["Rule", ...]


Rule = Comparison | Joined


def comparisons(rule: Rule) -> list[Comparison]:
    if isinstance(rule, Comparison):
        return [rule]
    return [each for part in rule.parts for each in comparisons(part)]


def columns_of(rule: Rule) -> list[str]:
    named = (name for each in comparisons(rule) for name in (each.column, each.over))
    return list(dict.fromkeys(name for name in named if name is not None))


def decide(rule: Rule, counts: Counts) -> NDArray[np.bool_]:
    """A comparison of a ratio whose denominator is 0 or less is false."""
    if isinstance(rule, Joined):
        join = operator.and_ if rule.word == "and" else operator.or_
        return reduce(join, (decide(part, counts) for part in rule.parts))
    if rule.over is None:
        return SIGNS[rule.sign](counts[rule.column], rule.limit)
    with np.errstate(all="ignore"):
        ratio = counts[rule.column] / counts[rule.over]
    return SIGNS[rule.sign](ratio, rule.limit) & (counts[rule.over] > 0)


def has_closed_form(rule: Rule) -> bool:
    """Whether it joins independent thresholds: no ratio, and no count twice."""
    found = comparisons(rule)
    return all(each.over is None for each in found) and len(columns_of(rule)) == len(found)


def exact_error(rule: Rule, counts: Counts, noise: Noise) -> Floats:
    """Each entity's chance of a wrong decision, under a rule that has a closed form."""
    yes, no = _chances(rule, counts, noise)
    return np.where(decide(rule, counts), no, yes)


def sample_error(rule: Rule, counts: Counts, noise: Noise, sampler: Sampler) -> Estimate:
    """The same under any rule. A count that it names twice has the same noise both times."""
    names, truth = columns_of(rule), decide(rule, counts)

    def pair_means(drawn: Floats) -> list[Floats]:
        wrong = np.zeros((len(drawn), len(truth)))
        for move in (np.add, np.subtract):
            noisy = {name: move(counts[name], drawn[:, at]) for at, name in enumerate(names)}
            wrong += decide(rule, noisy) != truth
        return [wrong / 2]

    return sampler.estimate(pair_means, noise, (len(names), len(truth)))[0]


def _chances(rule: Rule, counts: Counts, noise: Noise) -> tuple[Floats, Floats]:
    """Of yes and of no. Taking one from 1 would round a small chance to 0."""
    if isinstance(rule, Comparison):
        gap = rule.limit - counts[rule.column]
        above, below = noise.tail(gap), noise.tail(-gap)
        return (above, below) if rule.sign.startswith(">") else (below, above)
    (yes, no), *others = (_chances(part, counts, noise) for part in rule.parts)
    for also_yes, also_no in others:
        if rule.word == "and":
            yes, no = yes * also_yes, no + yes * also_no
        else:
            yes, no = yes + no * also_yes, no * also_no
    return yes, no
