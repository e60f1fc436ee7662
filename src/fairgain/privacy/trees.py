"""Sensitivities, noise and ε of boosted trees. All are pure ε-DP, by basic composition.

The loss is squared error, so the Hessian is 1, and every gradient that is summed lies in [−1, 1].
A node with gradient sum G over n rows has the value −G/(max(n, floor) + λ), and adds
G²/(max(n, floor) + λ) to the utility of the split that made it.
"""

import math
from dataclasses import dataclass, replace

from fairgain.privacy.guarantee import Guarantee

UTILITY_SENSITIVITY = 3.0
"""Li et al. 2020 (arXiv 1911.04209). The floor keeps it: `tests/privacy` checks every case."""


@dataclass(frozen=True)
class TreeBudget:
    """Half of a tree's ε goes to its leaves, and half to its levels in equal parts.

    The nodes of a level hold disjoint rows, as do the leaves, so each group is paid for once.
    """

    epsilon: float
    levels: int

    @property
    def utility_weight(self) -> float:
        """The exponential mechanism picks a split with probability ∝ exp(this × utility)."""
        return self.epsilon / (2 * self.levels) / (2 * UTILITY_SENSITIVITY)

    def laplace_scale(self, sensitivity: float) -> float:
        return sensitivity / (self.epsilon / 2)


def leaf_sensitivity(l2: float, floor: int, bound: float) -> float:
    """How far one row can move a leaf's value, once that is clipped to ±`bound`."""
    return min(2 / (floor + 1 + l2) if floor >= 1 else 1 / (1 + l2), 2 * bound)


def guarantee_group(per_record: Guarantee, rows: int) -> Guarantee:
    """Pure ε-DP gives kε for k rows (Dwork and Roth 2014, Theorem 2.2)."""
    return replace(per_record, epsilon=rows * per_record.epsilon, rows=rows)


def guarantee_dpboost(total_budget: float, ensembles: int) -> Guarantee:
    """A row trains at most one tree of an ensemble, so each tree may spend an ensemble's share."""
    return Guarantee(
        total_budget, 0.0, f"DPBoost, {ensembles} ensemble(s) of trees on disjoint rows"
    )


def guarantee_dpxgboost(per_tree: float, trees: int, subsample: float) -> Guarantee:
    """Poisson sampling at rate γ turns ε into ln(1 + γ(e^ε − 1)), written here not to overflow."""
    amplified = per_tree + math.log1p((1 - subsample) * math.expm1(-per_tree))
    method = f"DP-XGBoost, {trees} trees of ε = {per_tree:g}, Poisson rate {subsample:g}"
    return Guarantee(trees * amplified, 0.0, method)
