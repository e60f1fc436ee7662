"""DP-XGBoost (Grislain and Gonzalvez 2021), with full trees and public split candidates."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from pydantic import Field

from fairgain.data.dataset import Rows
from fairgain.learners.trees.private import Plan, PrivateTrees
from fairgain.privacy.guarantee import Guarantee
from fairgain.privacy.trees import guarantee_dpxgboost


class DPXGBoost(PrivateTrees):
    level_name: ClassVar[str] = "dp_epsilon_per_tree"
    default_levels: ClassVar[tuple[float, ...]] = (100, 0.1)
    tunable: ClassVar = {
        "n_trees": (5, 10, 20),
        "max_depth": (3, 4, 6),
        "subsample": (0.2, 0.5, 0.9),
    }

    dp_epsilon_per_tree: float = Field(100, ge=1e-6, le=1e6)
    n_trees: int = Field(20, ge=1)
    subsample: float = Field(0.2, gt=0, le=1)
    max_depth: int = Field(6, ge=1, le=14)
    learning_rate: float = Field(0.3, gt=0, le=1)
    min_child_weight: int = Field(100, ge=0)
    """A floor under a node's row count. As a constraint on splits it would not be private."""

    def guarantee_per_record(self) -> Guarantee:
        return guarantee_dpxgboost(self.dp_epsilon_per_tree, self.n_trees, self.subsample)

    def plan(self) -> Plan:
        leaves, floor = 2**self.max_depth, self.min_child_weight
        return Plan(self.n_trees, leaves, self.dp_epsilon_per_tree, target=0.5, floor=floor)

    def rounds(self, rows: int, rng: np.random.Generator) -> Iterator[tuple[Rows, float]]:
        for _ in range(self.n_trees):
            yield np.flatnonzero(rng.random(rows) < self.subsample), 1.0
