"""What the two private tree learners share: the boosting loop and its two mechanisms."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fairgain.data.dataset import Rows
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.tabular import Tabular
from fairgain.learners.trees.baseline import XGBoost
from fairgain.learners.trees.grid import Binned, Grid, bin_records, make_grid
from fairgain.privacy.guarantee import Accountant, Guarantee
from fairgain.privacy.trees import TreeBudget, guarantee_group, leaf_sensitivity

if TYPE_CHECKING:
    from fairgain.learners.trees.ensemble import Ensemble, Ensembles


@dataclass(frozen=True)
class Plan:
    """The constants of one learner's trees, none of which depends on the data."""

    trees: int
    leaves: int
    epsilon_per_tree: float
    target: float
    """Labels are ± this and scores start at 0, so it is also the first gradients' size."""
    floor: int = 0


class PrivateTrees(Tabular):
    level_name: ClassVar[str]
    level_ends = 1e-6, 1e6
    needs_two_classes = True
    released_as = "booster"
    needs_size = False

    lambda_l2: float = Field(0.1, gt=0)
    learning_rate: float
    gradients: Literal["clip", "filter"] = "clip"
    """What happens to a gradient beyond ±1: it is cut to that, or its row sits this tree out."""

    @abstractmethod
    def plan(self) -> Plan: ...

    @abstractmethod
    def rounds(self, rows: int, rng: np.random.Generator) -> Iterator[tuple[Rows, float]]:
        """For each tree, the rows drawn for it, each by its own coin, and its bound on leaves."""

    @abstractmethod
    def guarantee_per_record(self) -> Guarantee: ...

    def guarantee(
        self, base_size: int, delta: float, rows: int = 1, accountant: Accountant = "pld"
    ) -> Guarantee:
        return guarantee_group(self.guarantee_per_record(), rows)

    def without_privacy(self) -> XGBoost:
        return XGBoost.parse({})

    def fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> "Ensembles":
        from fairgain.learners.trees.ensemble import Ensembles

        grid = make_grid(data.shape[0], data.schema.indicators)
        binned, labels = bin_records(data.records.features, grid), data.records.labels
        return Ensembles(
            [
                self._boost(binned, labels, grid, included, np.random.SeedSequence(seed))
                for included, seed in zip(data.included(members), seeds, strict=True)
            ]
        )

    def _boost(
        self,
        binned: Binned,
        labels: NDArray[np.int64],
        grid: Grid,
        included: NDArray[np.bool_],
        seed: np.random.SeedSequence,
    ) -> "Ensemble":
        from fairgain.learners.trees.ensemble import Ensemble
        from fairgain.learners.trees.kernels import add_tree, grow

        sampling, splitting, noising = map(np.random.default_rng, seed.spawn(3))
        plan = self.plan()
        budget = TreeBudget(plan.epsilon_per_tree, levels=(plan.leaves - 1).bit_length())
        feature = np.zeros((plan.trees, plan.leaves - 1), dtype=np.uint32)
        cut = np.zeros(feature.shape, dtype=np.uint8)
        leaves = np.zeros((plan.trees, plan.leaves), dtype=np.float32)
        scores = np.zeros(len(labels))
        targets = plan.target * (2 * labels - 1)
        for tree, (drawn, bound) in enumerate(self.rounds(len(labels), sampling)):
            rows = drawn[included[drawn]]
            gradients = scores[rows] - targets[rows]
            kept = np.abs(gradients) <= 1 if self.gradients == "filter" else slice(None)
            chosen, exact = grow(
                binned,
                grid,
                rows[kept],
                gradients[kept].clip(-1, 1),
                splitting.random(plan.leaves - 1),
                budget.utility_weight,
                plan.floor,
                self.lambda_l2,
            )
            scale = budget.laplace_scale(leaf_sensitivity(self.lambda_l2, plan.floor, bound))
            noisy = exact.clip(-bound, bound) + noising.laplace(0, scale, plan.leaves)
            feature[tree], cut[tree] = grid.feature[chosen], grid.cut[chosen]
            leaves[tree] = self.learning_rate * noisy
            add_tree(binned.bins, feature[tree], cut[tree], leaves[tree], scores)
        return Ensemble(feature, cut, leaves / np.float32(2 * plan.target))
