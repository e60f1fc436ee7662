"""Training private trees for use, not for an audit."""

import secrets
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.data.encode import encode_features
from fairgain.data.schema import Schema
from fairgain.data.sources import DataSettings
from fairgain.errors import InputError
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.registry import learner_type, make_learner
from fairgain.learners.trees.private import PrivateTrees
from fairgain.studies.given import Given, load_given, source_of

if TYPE_CHECKING:
    import xgboost


@dataclass(frozen=True)
class TreeModel:
    """Private trees as a stock XGBoost model."""

    booster: "xgboost.Booster"
    """Predicts, for encoded rows, the probability of `classes[1]`; it can leave [0, 1]."""
    classes: tuple[str, ...]
    epsilon_upper: float
    epsilon_scope: str
    _schema: Schema

    def encode(self, table: pd.DataFrame) -> NDArray[np.float32]:
        """The booster's input. The ranges and category lists behind it are outside ε."""
        return encode_features(table, self._schema)


def train_trees(
    data: Given,
    *,
    label: str | None = None,
    learner: str = "dpboost",
    budget: float,
    **settings: Any,
) -> TreeModel:
    """Train `dpboost` or `dpxgboost` on every row of a table, at the level `budget`.

    There is no seed: the noise comes from the operating system's entropy, which is never stored.
    """
    kind: Any = learner_type(learner)
    if not issubclass(kind, PrivateTrees):
        raise InputError(f"learner must be dpboost or dpxgboost, but is {learner!r}")
    trees = make_learner(learner, {**settings, kind.level_name: budget}, learner)
    assert isinstance(trees, PrivateTrees)
    dataset = load_given(data, DataSettings.parse({"source": source_of(data), "label": label}))
    rows, classes = len(dataset), len(dataset.classes)
    training = TrainingSet(dataset.records(np.arange(rows)), rows, classes, dataset.schema)
    if obstacle := trees.obstacle(training.shape, classes):
        raise InputError(f"{learner} cannot learn this data: {obstacle}")
    nobody = np.zeros((1, 0), dtype=np.bool_)
    [ensemble] = trees.fit(training, nobody, [secrets.randbits(256)], "cpu").members
    guarantee = trees.guarantee(rows, 0.0)
    booster = ensemble.to_xgboost(training.shape[0])
    return TreeModel(
        booster, dataset.classes, guarantee.epsilon, guarantee.scope(rows), dataset.schema
    )
