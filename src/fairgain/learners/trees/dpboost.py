"""DPBoost (Li et al. 2020), with a fixed tree shape and public split candidates.

An ensemble's k-th tree has a share of the rows, and a bound on its leaves, that go as (1 − η)^k.
"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from pydantic import Field

from fairgain.data.dataset import Rows
from fairgain.learners.trees.private import Plan, PrivateTrees
from fairgain.privacy.guarantee import Guarantee
from fairgain.privacy.trees import guarantee_dpboost


class DPBoost(PrivateTrees):
    level_name: ClassVar[str] = "total_budget"
    default_levels: ClassVar[tuple[float, ...]] = (100, 5)
    tunable: ClassVar = {
        "my_n_trees": (10, 20, 50),
        "num_leaves": (4, 8, 30),
        "learning_rate": (0.1, 0.3),
    }

    total_budget: float = Field(100, ge=1e-6, le=1e6)
    my_n_trees: int = Field(50, ge=1)
    inner_boost_round: int = Field(50, ge=1)
    """Trees in an ensemble. They share out the rows, and the ensembles share out the budget."""
    num_leaves: int = Field(30, ge=2, le=2**14)
    max_depth: int = Field(10, ge=1, le=64)
    learning_rate: float = Field(0.1, gt=0, lt=1)

    @property
    def _ensembles(self) -> int:
        return -(-self.my_n_trees // self.inner_boost_round)

    def guarantee_per_record(self) -> Guarantee:
        return guarantee_dpboost(self.total_budget, self._ensembles)

    def plan(self) -> Plan:
        leaves = min(self.num_leaves, 2**self.max_depth)
        return Plan(self.my_n_trees, leaves, self.total_budget / self._ensembles, target=1.0)

    def rounds(self, rows: int, rng: np.random.Generator) -> Iterator[tuple[Rows, float]]:
        # Gradients are expected to shrink by this much, and so do the shares and the leaves.
        decay = (1 - self.learning_rate) ** np.arange(self.inner_boost_round)
        for tree in range(self.my_n_trees):
            if (k := tree % self.inner_boost_round) == 0:
                # Subsets of fixed size would let one row push another into a different tree.
                shares = decay[: self.my_n_trees - tree]  # The last ensemble may be short.
                choice = rng.choice(len(shares), rows, p=shares / shares.sum())
            yield np.flatnonzero(choice == k), float(decay[k])
