"""One model's training. docs/dp-gbm.md has the method and the privacy argument.

Every read of the rows takes a part of one `Noise`, so the parts' μ² add up to the whole at most.
How the rest is divided depends only on earlier releases.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.learners.gbm.columns import Category, Column, Number, Text
from fairgain.learners.gbm.cuts import private_cuts
from fairgain.learners.gbm.growing import Growing, priors_of
from fairgain.learners.gbm.losses import Rows
from fairgain.learners.gbm.smoothing import level_of
from fairgain.learners.gbm.trees import Bins, Branches, Ensemble, Listed, Table
from fairgain.privacy.histograms import Noise

_LEVELS, _PAIRS = 0.04, 0.12
"""Shares of μ²: for the common level, and for a first look at each pair."""
_PASSES_BEFORE_PAIRS = 2
_RATE, _LARGEST_STEP = 0.55, 0.7
"""A pass moves a leaf by this part of the way, and by at most so many units."""
_LEAST_FREEDOM, _MOST_FREEDOM = 0.3, 30
"""A tree's share of a pass follows its free values, within these. Below, it is left as it is."""
_DOUBT = {Number: 0.6, Category: 1.2, Text: 30.0}


@dataclass(frozen=True)
class Plan:
    """How much detail the budget can pay for."""

    size: int
    bins: int
    for_cuts: float
    """The share of μ² for the cut points. It aims at a noise of a twentieth of the rows."""
    passes: tuple[float, ...]
    """Their shares of the budget. Later ones count most, as they see the other trees settled."""
    paired: int
    """So many of the strongest columns are also tried in pairs."""
    pair_bins: int
    price: float
    """In a regression, about what the noise adds to the sum of squared errors at a reach of 1."""

    @classmethod
    def of(cls, size: int, mu: float, columns: int, classes: int, paired: int | None) -> "Plan":
        """Return the plan for that public number of rows."""
        power = size * mu / max(classes - 1, 1) ** 0.5  # The rows, in units of the noise.
        is_ample = power > 2500
        if paired is None:
            paired = int(min(np.log2(power / 25), 9)) if is_ample else 0
        return cls(
            size,
            bins=int(np.clip(1.3 * (power / columns**0.5) ** 0.5, 6, 64)),
            for_cuts=float(np.clip(3 * columns * (20 / (size * mu)) ** 2, 0.07, 0.3)),
            passes=(1, 1, 1, 1.5, 2, 2) if is_ample else (1, 1, 1.5, 2),
            paired=paired,
            pair_bins=int(np.clip(power**0.5 / 13, 3, 8)),
            price=size * ((15 * columns + 30) / power) ** 2,
        )


class Boosting:
    def __init__(
        self, table: Table, rows: NDArray[np.intp], labels: NDArray[Any], classes: int, plan: Plan
    ) -> None:
        """`rows` are those of the table that train, and `labels` theirs."""
        self._table, self._included, self._plan = table, rows, plan
        self._rows = Rows(labels, classes)
        self._level = np.zeros((self._rows.outputs, 1))
        self._total = np.ones_like(self._level)
        """About the curvature of all rows."""
        self._unit = 1.0
        """The size of a large effect: 1 in log-odds, or about a label's deviation."""
        self._spans: dict[int, tuple[float, float]] = {}

    def train(self, columns: list[Column], noise: Noise) -> Ensemble:
        plan, numbers = self._plan, [each for each in columns if isinstance(each, Number)]
        has_pairs = min(plan.paired, len(columns)) > 1
        for_levels = 3 * _LEVELS if self._rows.classes == 1 else _LEVELS  # It has histograms too.
        shares = [plan.for_cuts if numbers else 0, for_levels, _PAIRS if has_pairs else 0]
        of_cuts, of_levels, of_pairs, of_passes = noise.split([*shares, 1 - sum(shares)])
        of_numbers = dict(zip(numbers, of_cuts.split([1] * len(numbers)), strict=True))
        trees = [self._of_column(each, of_numbers) for each in columns]
        trees = [tree for tree in trees if tree.leaves.shape[1] > 1]
        at_start, between, at_end = of_levels.split([1, 1, 1])
        for own in at_start.split([1, 1, 1]):
            self._refit_level(own, plan.price)
        if self._rows.classes == 1:
            self._unit = self._rows.reach / 2
        before_passes = between.split([1] * len(plan.passes))
        for number, own in enumerate(of_passes.split(plan.passes)):
            if number:
                self._refit_level(before_passes[number], plan.price)
            if number == _PASSES_BEFORE_PAIRS and has_pairs:
                pairs = self._pairs(trees)
                self._pass(pairs, of_pairs)
                trees += pairs
            useful = [each for each in trees if each.freedom > _LEAST_FREEDOM]
            self._pass(useful if number >= _PASSES_BEFORE_PAIRS else trees, own)
        for own in at_end.split([1, 2]):
            self._refit_level(own, plan.price / 100)
        return Ensemble(self._level, [each.tree for each in trees], self._spans, self._rows.reach)

    def _of_column(self, column: Column, of_numbers: dict[Number, Noise]) -> Growing:
        if not isinstance(column, Number):
            listed = Listed(column, np.arange(column.width))
            return self._growing((listed,), [], np.ones(len(listed)), _DOUBT[type(column)])
        coded = self._table.coded(column)
        counts, noise = coded.counts(self._included), of_numbers[column]
        found = private_cuts(column, coded.values, counts, noise, self._plan.bins)
        if found.span:
            self._spans[column.feature] = found.span
        bins, sizes = Bins(column, found.cuts), found.sizes + 1
        gaps = [max(self._plan.size - sizes.sum(), 0) / 2 + 1] if column.has_gaps else []
        return self._growing(
            (bins,), priors_of(bins, sizes), np.append(sizes, gaps), _DOUBT[Number]
        )

    def _pairs(self, trees: list[Growing]) -> list[Growing]:
        single = (each for each in trees if not isinstance(each.shape[0].column, Text))
        strongest = sorted(single, key=lambda each: -each.gain)[: self._plan.paired]
        coarse = [each.coarse(self._plan.pair_bins) for each in strongest]
        return [
            self._growing((one, other), [_product(p, q)], _product(c, d), _DOUBT[Number])
            for (one, p, c), (other, q, d) in combinations(coarse, 2)
        ]

    def _growing(
        self, shape: tuple[Branches, ...], priors: list[Floats], shares: Floats, doubt: float
    ) -> Growing:
        leaves = np.zeros((self._rows.outputs, len(shares)))
        placing = self._table.placing(shape, self._included)
        return Growing(shape, placing, priors, shares, doubt, leaves)

    def _pass(self, trees: list[Growing], noise: Noise) -> None:
        """Move each tree towards its best leaves: single columns first, and the strongest first."""
        trees = sorted(trees, key=lambda each: (len(each.shape), -each.gain))
        shares = [min(each.freedom + _LEAST_FREEDOM, _MOST_FREEDOM) for each in trees]
        rows, largest = self._rows, _LARGEST_STEP * self._unit
        for tree, own in zip(trees, noise.split(shares), strict=True):
            sums = rows.release(tree.placing, own)
            best = tree.best_leaves(sums, self._total, self._unit, rows.spread)
            step = (_RATE * (best - tree.leaves)).clip(-largest, largest)
            tree.leaves = tree.leaves + step
            if isinstance(tree.shape[0].column, Text):
                rows.add(tree.placing, step)
                continue
            # The same sums say how far the common level is off, unless their noise is too large.
            error = sums.of_gradient * step.shape[1] / (0.1 * self._unit * self._total) ** 2
            level = level_of(sums.gradient - tree.cover * step, tree.cover) / (1 + error)
            self._level = self._level + level
            rows.add(tree.placing, step + level)

    def _refit_level(self, noise: Noise, price: float) -> None:
        """Take a Newton step on what all rows share. A regression first chooses its reach."""
        rows = self._rows
        if rows.classes == 1:
            of_reach, noise = noise.split([1, 1])
            rows.choose_reach(price, of_reach)
        sums = rows.release(rows.everyone, noise)
        self._total = sums.curvature.clip(min=0) + sums.of_curvature**0.5
        step = (sums.gradient / self._total).clip(-rows.longest_step, rows.longest_step)
        self._level = self._level + step
        rows.add(rows.everyone, step)


def _product(first: Floats, second: Floats) -> Floats:
    return np.kron(first, second).astype(np.float64)
