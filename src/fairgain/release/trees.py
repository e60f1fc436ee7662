"""Private trees for use, and their files."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fairgain.release.model import Model, Place, opening_weights, read_model

if TYPE_CHECKING:
    import xgboost

_WEIGHTS = "booster.json"
_LEAST_CHANCE = 0.005


@dataclass(frozen=True)
class TreeModel(Model):
    """Private trees as a stock XGBoost model, from `train`, `train_trees` or `TreeModel.load`.

    `epsilon_upper` is their guarantee, and `epsilon_scope` says what that covers.
    """

    booster: "xgboost.Booster"
    """Gives the uncalibrated probability of `classes[1]` for encoded rows; it can leave [0, 1]."""

    def _logits(self, features: NDArray[Any]) -> NDArray[np.float32]:
        return np.log(self._own_chances(features).clip(_LEAST_CHANCE))

    def _own_chances(self, features: NDArray[Any]) -> NDArray[np.float32]:
        second = self.booster.inplace_predict(features).clip(0, 1)
        return np.column_stack([1 - second, second])

    def save(self, folder: Place) -> None:
        """Write booster.json, which XGBoost opens, and model.json."""
        import xgboost

        with self._saving(folder, _WEIGHTS, f"xgboost {xgboost.__version__}") as path:
            path.write_bytes(self.booster.save_raw("json"))

    @classmethod
    def load(cls, folder: Place) -> "TreeModel":
        """Open a folder that `save` or `fairgain train` wrote."""
        import xgboost

        about = read_model(folder, _WEIGHTS)
        with opening_weights(path := Path(folder, _WEIGHTS), f"xgboost {xgboost.__version__}"):
            return cls(xgboost.Booster(model_file=path), **about)
