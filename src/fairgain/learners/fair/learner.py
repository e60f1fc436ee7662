"""The fair classifiers as learners. Nothing is public here, so they pay for their score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from fairgain.data.dataset import Features
from fairgain.data.schema import Categories, Schema
from fairgain.errors import InputError, not_found
from fairgain.learners.fair.sample import Bits, Sample
from fairgain.learners.fair.training import Exponential, FairTraining, Mixture, NoRegret
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.tabular import Tabular, generator_for
from fairgain.privacy.fair import Budget, budget_per_record, guarantee_fair
from fairgain.privacy.guarantee import Accountant, Guarantee, unit_of

if TYPE_CHECKING:
    from torch import nn

_NEVER = 1e-6


class FairLearner(FairTraining, Tabular):
    level_name = "epsilon"
    default_levels = (1.0,)
    level_ends = 1e-3, 1e3
    needs_two_classes = True
    reads_names = True
    released_as = "network"
    draws = True

    sensitive: str | None = None
    """The column whose two values are the groups. It must be a feature."""

    def guarantee(
        self, base_size: int, delta: float, rows: int = 1, accountant: Accountant = "pld"
    ) -> Guarantee:
        return guarantee_fair(self.budget, f"{self.title}, and its linear model", delta, rows)

    def with_epsilon(
        self,
        epsilon: float,
        base_size: int,
        delta: float,
        rows: int = 1,
        accountant: Accountant = "pld",
    ) -> Self:
        """Return it with that ε for so many rows together, and a δ that they keep within."""
        each = budget_per_record(Budget(epsilon, delta), rows)
        own = {"epsilon": each.epsilon, "delta": min(self.delta, each.delta)}
        try:
            return self.parse(self.model_dump() | own)
        except InputError as error:
            raise InputError(
                f"a fair classifier cannot have ε = {epsilon:.4g} per {unit_of(rows)}, as a "
                f"record's share is out of range ({error}); choose another --epsilon"
            ) from None

    def check_columns(self, schema: Schema, features: Features) -> None:
        self.group_feature(schema, features)

    def group_feature(self, schema: Schema, features: Features) -> int:
        """The feature that is 1 in one group and 0 in the other."""
        if self.sensitive is None:
            raise InputError("a fair classifier needs a column of two values; name it with --group")
        end = 0
        for column in schema.columns:
            end += (width := len(column.is_indicator))
            if column.name.casefold() != self.sensitive.strip().casefold():
                continue
            two = 2 if isinstance(column, Categories) else 1
            if width != two or not np.isin(features[:, end - 1], (0, 1)).all():
                raise InputError(
                    f"a fair classifier compares two groups, but column {column.name!r} does not "
                    "have exactly two values; a missing one counts"
                )
            return end - 1
        names = [column.name for column in schema.columns]
        raise not_found("a fair classifier needs its groups as a feature:", self.sensitive, names)

    def fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> "Mixtures":
        features, labels = data.records.features, data.records.labels
        feature, mixtures = self.group_feature(data.schema, features[: data.size]), []
        for rows, seed in zip(data.included(members), seeds, strict=True):
            own = features[rows].astype(np.float32, copy=False)
            sample = Sample(own, labels[rows], _groups(own, feature), data.size)
            mixtures.append(self.train(sample, None, generator_for(seed)))
        return Mixtures(mixtures, feature)


class FairExponential(FairLearner, Exponential):
    pass


class FairNoRegret(FairLearner, NoRegret):
    pass


@dataclass(frozen=True)
class Mixtures:
    mixtures: list[Mixture]
    feature: int

    @property
    def observed(self) -> dict[str, NDArray[Any]]:
        return {"smallest_cell": np.array([each.smallest_cell for each in self.mixtures])}

    @property
    def networks(self) -> "list[nn.Module]":
        from fairgain.learners.linear.modules import Votes

        own = (each.linear for each in self.mixtures)
        return [Votes(weights, self.feature, _NEVER) for weights in own if weights is not None]

    def scores(self, features: Features) -> NDArray[np.float32]:
        """The logarithms of the chances with which each class is predicted."""
        records = features.astype(np.float32, copy=False), _groups(features, self.feature)
        chances = np.stack([each.chance(*records) for each in self.mixtures])
        return np.log(np.stack([1 - chances, chances], axis=2).clip(_NEVER)).astype(np.float32)


def _groups(features: Features, feature: int) -> Bits:
    return (features[:, feature] > 0.5).astype(np.int64)
