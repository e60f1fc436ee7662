"""`dp-gbm` as a learner. Importing this does not import numba."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fairgain.learners.protocol import Learner, TrainingSet
from fairgain.learners.tabular import Tabular, generator_for
from fairgain.learners.trees.baseline import XGBoost
from fairgain.privacy.gaussian import guarantee_gaussian, mu_at_epsilon
from fairgain.privacy.guarantee import Accountant, Guarantee
from fairgain.privacy.histograms import Noise

if TYPE_CHECKING:
    from fairgain.learners.gbm.fleet import Ensembles

_DELTA = 1e-5


class DPGBM(Tabular):
    level_name = "epsilon"
    default_levels = (1.0, 3.0)
    level_ends = 1e-4, 1e4
    released_as = "booster"
    learns_numbers = True
    solves_exactly = True
    finds_cuts = True
    shows_insides = True
    epsilon: float = Field(1, ge=1e-4, le=1e4)
    """Its level: the ε of its training, for one record at δ = 1e-5."""
    paired: int | None = Field(None, ge=0, le=30)
    """So many of the strongest columns are also tried in pairs. By default the budget decides."""

    @property
    def mu(self) -> float:
        """A record's sensitivity over the noise, for all releases together."""
        return mu_at_epsilon(self.epsilon, _DELTA)

    def guarantee(
        self, base_size: int, delta: float, rows: int = 1, accountant: Accountant = "pld"
    ) -> Guarantee:
        """Return the claim. So many rows move each release at most so many times as far as one."""
        return guarantee_gaussian(rows * self.mu, delta, rows)

    def with_epsilon(
        self,
        epsilon: float,
        base_size: int,
        delta: float,
        rows: int = 1,
        accountant: Accountant = "pld",
    ) -> Self:
        if (delta, rows) == (_DELTA, 1):
            return self.parse(self.model_dump() | {"epsilon": epsilon})
        return super().with_epsilon(epsilon, base_size, delta, rows, accountant)

    def without_privacy(self) -> Learner:
        return XGBoost(n_trees=200, subsample=1, max_depth=4, learning_rate=0.1)

    def rough_seconds(self, data: TrainingSet) -> float:
        columns = len(data.schema.columns) or data.shape[0]
        return (0.05 + 1e-7 * columns * len(data.records)) * max(data.classes - 1, 1)

    def fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> "Ensembles":
        from threadpoolctl import threadpool_limits

        from fairgain.learners.gbm.boosting import Boosting, Plan
        from fairgain.learners.gbm.columns import columns_of
        from fairgain.learners.gbm.fleet import Ensembles
        from fairgain.learners.gbm.trees import Table

        table, columns = Table(data.records.features), columns_of(data.schema, data.shape[0])
        plan = Plan.of(max(data.size, 1), self.mu, len(columns), data.classes, self.paired)
        models = []
        with threadpool_limits(1):  # Its matrices are too small for threads.
            for included, seed in zip(data.included(members), seeds, strict=True):
                rows = np.flatnonzero(included)
                boosting = Boosting(table, rows, data.records.labels[rows], data.classes, plan)
                models.append(boosting.train(columns, Noise(self.mu, 1, generator_for(seed))))
        trained = Ensembles(models, data.classes)
        return trained.with_insides(table, data.records) if data.wants_insides else trained
