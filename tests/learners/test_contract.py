"""What every learner must do."""

import numpy as np
import pytest
from support import make_training_set

from fairgain.learners.registry import make_learner

FAST = {"epochs": 8, "batch_size": 32, "sigma": 0.05}
IMAGES = {**FAST, "kernel": 1, "channels": 8, "units": 16, "learning_rate": 0.02}
LEARNERS = {
    "small-fc": ("small-fc", FAST, (6,)),
    "small-fc on opacus": ("small-fc", {**FAST, "engine": "opacus"}, (6,)),
    "fc": ("fc", {**FAST, "units": 100}, (6,)),
    "convnet": ("convnet", IMAGES, (2, 4, 4)),
    "convnet on opacus": ("convnet", {**IMAGES, "engine": "opacus"}, (2, 4, 4)),
    "dpboost": ("dpboost", {"my_n_trees": 5, "inner_boost_round": 1, "total_budget": 1e4}, (6,)),
    "dpxgboost": ("dpxgboost", {"min_child_weight": 5, "subsample": 0.5}, (6,)),
    "output-perturbation": ("output-perturbation", {}, (6,)),
    "scikit-learn": ("sklearn.ensemble:RandomForestClassifier", {}, (6,)),
    "xgboost": ("xgboost", {"subsample": 0.9}, (6,)),
}


@pytest.fixture(params=LEARNERS)
def case(request):
    kind, options, shape = LEARNERS[request.param]
    return make_learner(kind, options), make_training_set(base=256, users=2, shape=shape)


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
    data.records.features[-1] = np.nan
    np.testing.assert_array_equal(scores(learner, data, [[1, 0], [0, 0]], [1, 1]), before)
    assert not np.allclose(*before, atol=1e-4)
