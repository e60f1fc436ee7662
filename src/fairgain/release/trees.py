"""Training private trees for use, not for an audit."""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from fairgain.data.config import DataConfig, TableOptions
from fairgain.data.given import Given, load_given, source_of
from fairgain.errors import InputError
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.registry import make_learner
from fairgain.learners.trees.private import PrivateTrees
from fairgain.release.model import Model, Place, opening, read_model

if TYPE_CHECKING:
    import xgboost

_WEIGHTS = "booster.json"


@dataclass(frozen=True)
class TreeModel(Model):
    """Private trees as a stock XGBoost model."""

    booster: "xgboost.Booster"
    """Predicts, for encoded rows, the probability of `classes[1]`; it can leave [0, 1]."""
    notes: tuple[str, ...] = ()
    """How the table was read. They come from the raw data, so they are not saved."""

    def predict_proba(self, data: "Given | NDArray[Any]") -> NDArray[np.float32]:
        """Of shape (records, 2), for a table or its encoded rows."""
        second = self.booster.inplace_predict(self._features(data)).clip(0, 1)
        return np.column_stack([1 - second, second])

    def save(self, folder: Place) -> None:
        """Write booster.json, which XGBoost opens, and model.json."""
        with self._saving(folder, _WEIGHTS) as path:
            path.write_bytes(self.booster.save_raw("json"))

    @classmethod
    def load(cls, folder: Place) -> "TreeModel":
        import xgboost

        about = read_model(folder, _WEIGHTS)
        with opening(path := Path(folder, _WEIGHTS)):
            return cls(xgboost.Booster(model_file=path), **about)


def train_trees(
    data: Given,
    *,
    label: str | None = None,
    learner: str = "dpboost",
    budget: float | None = None,
    epsilon: float | None = None,
    **settings: Any,
) -> TreeModel:
    """Train `dpboost` or `dpxgboost` on a table, at the level `budget` or to a total `epsilon`.

    There is no seed: the noise comes from the operating system's entropy, which is never stored.
    `settings` are the learner's, and the options for reading a table, such as `ignore`.
    """
    reading = {key: settings.pop(key) for key in TableOptions.model_fields if key in settings}
    trees = _private_trees(learner, budget, epsilon, settings)
    dataset = load_given(
        data, DataConfig.parse({"source": source_of(data), "label": label, **reading})
    )
    rows, classes = len(dataset), len(dataset.classes)
    training = TrainingSet(dataset.records(np.arange(rows)), rows, classes, dataset.schema)
    if obstacle := trees.obstacle(training.shape, classes):
        raise InputError(f"{learner} cannot learn this data: {obstacle}")
    nobody = np.zeros((1, 0), dtype=np.bool_)
    [ensemble] = trees.fit(training, nobody, [secrets.randbits(256)], "cpu").models
    claim = trees.guarantee(0, 0.0)
    return TreeModel(
        booster=ensemble.to_xgboost(training.shape[0]),
        classes=dataset.classes,
        epsilon_upper=claim.epsilon,
        epsilon_scope=claim.scope_of_release(),
        notes=dataset.notes,
        _shape=training.shape,
        _schema=dataset.schema,
    )


def _private_trees(
    learner: str, budget: float | None, epsilon: float | None, settings: dict[str, Any]
) -> PrivateTrees:
    trees = cast(PrivateTrees, make_learner(learner, settings, learner))
    if trees.released_as != "booster":
        raise InputError(f"learner must be dpboost or dpxgboost, but is {learner!r}")
    if (budget is None) == (epsilon is None) or trees.level_name in settings:
        raise InputError(f"state the privacy once: budget (its {trees.level_name}) or epsilon")
    if epsilon is not None:
        return trees.with_epsilon(epsilon, 0, 0.0)
    return trees.parse({**settings, trees.level_name: budget}, learner)
