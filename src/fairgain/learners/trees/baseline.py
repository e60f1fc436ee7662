"""Stock XGBoost: the baseline without any protection, for which no ε is claimed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fairgain.data.dataset import Features
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.tabular import Tabular

if TYPE_CHECKING:
    import xgboost


class XGBoost(Tabular):
    """The defaults give DP-XGBoost's number, depth and sampling of trees."""

    n_trees: int = Field(20, ge=1)
    subsample: float = Field(0.2, gt=0, le=1)
    max_depth: int = Field(6, ge=1)
    learning_rate: float = Field(0.3, gt=0, le=1)

    def fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> "Boosters":
        import xgboost

        params = self.model_dump(exclude={"n_trees"}) | {"nthread": 1}
        if data.schema.target:
            params |= {"objective": "reg:squarederror"}
        elif data.classes == 2:
            params |= {"objective": "binary:logistic"}
        else:
            params |= {"objective": "multi:softprob", "num_class": data.classes}
        # As with sparse input, zeros count as absent, which makes one-hot rows much faster.
        everyone = xgboost.DMatrix(data.records.features, data.records.labels, missing=0, nthread=1)
        return Boosters(
            [
                xgboost.train(
                    params | {"seed": seed},
                    everyone.slice(np.flatnonzero(rows)),
                    self.n_trees,
                )
                for rows, seed in zip(data.included(members), seeds, strict=True)
            ],
            data.classes,
        )


@dataclass(frozen=True)
class Boosters:
    models: list["xgboost.Booster"]
    classes: int

    def scores(self, features: Features) -> NDArray[np.float32]:
        margins = np.stack(
            [
                each.inplace_predict(features, predict_type="margin", missing=0)
                for each in self.models
            ]
        )
        if self.classes == 1:
            return margins[:, :, None]
        return margins if margins.ndim == 3 else np.stack([np.zeros_like(margins), margins], axis=2)
