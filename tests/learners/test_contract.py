"""What every learner must do."""

from dataclasses import replace

import numpy as np
import pytest
from support import make_training_set

from fairgain.data.schema import Numbers, Schema
from fairgain.learners.methods import FAIR_METHODS, METHODS, PLAIN
from fairgain.learners.registry import _LEARNERS, make_learner

FAST = {"epochs": 8, "batch_size": 32, "sigma": 0.05}
IMAGES = {**FAST, "kernel": 1, "channels": 8, "units": 16, "learning_rate": 0.02}
FAIR = {"sensitive": "x5", "epsilon": 50}
OPTIONS = {
    "small-fc": FAST,
    "fc": {**FAST, "units": 100},
    "convnet": IMAGES,
    "resnet18": {**FAST, "epochs": 2, "sigma": 0.001, "learning_rate": 1e-4},
    "dp-gbm": {"epsilon": 30},
    "dpboost": {"my_n_trees": 5, "inner_boost_round": 1, "total_budget": 1e4},
    "dpxgboost": {"min_child_weight": 5, "subsample": 0.5},
    "xgboost": {"subsample": 0.9},
    "xgboost-default": {"subsample": 0.9},
    **dict.fromkeys(FAIR_METHODS, FAIR),
}
"""What suits a few hundred rows. Any other learner of the registry has its defaults."""
CASES = [
    *((kind, {}) for kind in (*_LEARNERS, "sklearn.ensemble:RandomForestClassifier")),
    *((kind, {"engine": "opacus"}) for kind in ("small-fc", "convnet")),
]


@pytest.fixture(params=CASES, ids=str)
def case(request):
    kind, options = request.param
    learner = make_learner(kind, OPTIONS.get(kind, {}) | options)
    if learner.obstacle((6,), 2):
        side = 12 if kind == "resnet18" else 4
        return learner, make_training_set(base=256, users=2, shape=(2, side, side))
    data = make_training_set(base=256, users=2)
    if learner.draws:  # A fair classifier needs a column of two groups.
        data.records.features[:, 5] = data.records.features[:, 5].round()
    columns = (Numbers(name=f"x{n}", low=0, high=1, marks_missing=False) for n in range(6))
    return learner, replace(data, schema=Schema(columns=tuple(columns)))


def scores(learner, data, members, seeds):
    models = learner.fit(data, np.array(members, dtype=bool), seeds, "cpu")
    return models.scores(data.records.features[: data.base_size])


def test_it_learns_and_its_seed_decides_the_model(case):
    learner, data = case
    (first, other), (again, _) = (scores(learner, data, [[1, 0]] * 2, [1, 2]) for _ in range(2))
    assert first.shape == (256, 2)
    assert (first.argmax(axis=1) == data.records.labels[:256]).mean() > 0.8
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_members_reach_the_model_and_nobody_else_does(case):
    learner, data = case
    data.records.labels[-2] ^= 1
    before = scores(learner, data, [[1, 0], [0, 0]], [1, 1])
    data.records.features[-1, :5] = np.nan
    np.testing.assert_array_equal(scores(learner, data, [[1, 0], [0, 0]], [1, 1]), before)
    assert not np.allclose(*before, atol=1e-4)


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {PLAIN.name}))
def test_every_method_trains_by_a_rule_of_its_own(method):
    data = replace(make_training_set(users=0), groups=np.arange(64) % 2, group_count=2)
    options = {"epochs": 2, "batch_size": 32, "clip": 0.1, "units": 4}
    plain, own = (
        scores(make_learner("small-fc", options | {"method": each}), data, [[]], [1])
        for each in (PLAIN.name, method)
    )
    assert not np.allclose(plain, own, atol=1e-5)
