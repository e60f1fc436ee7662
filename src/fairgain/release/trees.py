"""Private trees for use, and their files."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fairgain.release.model import Model

if TYPE_CHECKING:
    import xgboost

_LEAST_CHANCE = 0.005


@dataclass(frozen=True)
class TreeModel(Model):
    """Private trees as a stock XGBoost model, from `train`, `train_trees` or `TreeModel.load`.

    `epsilon_upper` is their guarantee, and `epsilon_scope` says what that covers.
    """

    booster: "xgboost.Booster"
    """Gives the uncalibrated probability of `classes[1]` for encoded rows; it can leave [0, 1]."""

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
        return np.log(self._own_chances(features).clip(_LEAST_CHANCE))

    def _own_chances(self, features: NDArray[Any]) -> NDArray[np.float32]:
        second = self.booster.inplace_predict(features).clip(0, 1)
        return np.column_stack([1 - second, second])
