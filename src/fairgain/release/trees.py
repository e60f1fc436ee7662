"""Private trees for use, and their files."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from fairgain.release.model import Model

if TYPE_CHECKING:
    import xgboost

_LEAST_CHANCE = 0.005


@dataclass(frozen=True, repr=False)
class TreeModel(Model):
    """Private trees as a stock XGBoost model, from `train`, `train_trees` or `TreeModel.load`.

    `epsilon_upper` is their guarantee, and `epsilon_scope` says what that covers.
    """

    booster: "xgboost.Booster"
    """For encoded rows, gives the probabilities or a regression's value. That of `dpboost` or
    `dpxgboost` gives the uncalibrated probability of `classes[1]`, which can leave [0, 1]."""

    _weights_file = "booster.json"

    @staticmethod
    def _library() -> str:
        import xgboost

        return f"xgboost {xgboost.__version__}"

    def _weights(self) -> bytes:
        return bytes(self.booster.save_raw("json"))

    @staticmethod
    def _open_weights(path: Path) -> "xgboost.Booster":
        import xgboost

        return xgboost.Booster(model_file=path)

    def _logits(self, features: NDArray[Any]) -> NDArray[np.float32]:
        if self._gives_chances:
            return np.log(self._own_chances(features).clip(_LEAST_CHANCE))
        margins = self.booster.inplace_predict(features, predict_type="margin")
        margins = margins.reshape(len(features), len(self.classes) if self.classes[2:] else 1)
        if target := self._schema.target:
            return target.scaled(margins).astype(np.float32)
        return margins if self.classes[2:] else np.hstack([np.zeros_like(margins), margins])

    def _own_chances(self, features: NDArray[Any]) -> NDArray[np.float32]:
        if not self._gives_chances:
            return softmax(self._logits(features), axis=1)
        second = self.booster.inplace_predict(features).clip(0, 1)
        return np.column_stack([1 - second, second])

    @property
    def importances(self) -> dict[str, float]:
        """Each column's share of the trees' gain, which costs no ε. Only `dp-gbm` has gains."""
        gains, start, totals = self.booster.get_score(importance_type="total_gain"), 0, {}
        names = self.booster.feature_names or []
        for column in self._schema.columns:
            own = names[start : (start := start + len(column.is_indicator))]
            totals[column.name] = float(np.sum([gains.get(name, 0) for name in own]))
        whole = sum(totals.values()) or 1
        return {name: gain / whole for name, gain in totals.items()}

    def _importances(self) -> dict[str, float]:
        return self.importances

    @cached_property
    def _gives_chances(self) -> bool:
        """Whether its leaves add up to a probability, as those of the paper's two learners do."""
        objective = json.loads(self.booster.save_config())["learner"]["objective"]["name"]
        return bool(self.classes) and objective == "reg:squarederror"
