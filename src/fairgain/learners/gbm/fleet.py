"""Trained models of `dp-gbm`, as the games score them and as one is put to use."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fairgain.audit.census.insides import INSIDES
from fairgain.data.dataset import Features, Records
from fairgain.data.schema import Numbers, Schema
from fairgain.learners.gbm.export import to_xgboost
from fairgain.learners.gbm.insides import insides_of
from fairgain.learners.gbm.trees import Ensemble, Table
from fairgain.learners.protocol import TrainingSet

if TYPE_CHECKING:
    import xgboost


@dataclass(frozen=True)
class Ensembles:
    models: list[Ensemble]
    classes: int
    observed: dict[str, NDArray[np.float32]] = field(default_factory=dict)

    def with_insides(self, table: Table, records: Records) -> "Ensembles":
        """Return them with what each of the table's records does to each."""
        scored = zip(self.models, self._scores(table, len(records)), strict=True)
        found = [insides_of(model, table, outputs, records.labels) for model, outputs in scored]
        return replace(self, observed={INSIDES: np.stack(found)})

    def scores(self, features: Features) -> NDArray[np.float32]:
        return self._scores(Table(features), len(features))

    def _scores(self, table: Table, rows: int) -> NDArray[np.float32]:
        found = np.zeros((len(self.models), self.classes, rows), np.float32)
        for model, logits in zip(self.models, found, strict=True):
            own = logits[-len(model.level) :]  # Of two classes, the first keeps the logit 0.
            own += model.level
            for tree in model.trees:
                table.placing(tree.shape, slice(None)).add(tree.leaves, own)
        return np.ascontiguousarray(found.mT)

    def for_use(self, data: TrainingSet) -> "tuple[xgboost.Booster, Schema]":
        """Return the first model's booster, and the schema with the ranges that it found."""
        model, columns, feature = self.models[0], [], 0
        for column in data.schema.columns:
            if isinstance(column, Numbers) and not column.is_scaled and feature in model.spans:
                low, high = model.spans[feature]
                column = column.model_copy(update={"low": low, "high": high})
            columns.append(column)
            feature += len(column.is_indicator)
        schema = data.schema.model_copy(update={"columns": tuple(columns)})
        return to_xgboost(model, schema, data.shape[0], data.classes), schema
