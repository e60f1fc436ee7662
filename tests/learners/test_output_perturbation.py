from dataclasses import replace

import numpy as np
import pytest
from support import make_training_set

from fairgain.errors import InputError
from fairgain.groups.excess import excess_drawn, excess_predicted
from fairgain.learners.linear import logistic
from fairgain.learners.registry import make_learner


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("rows", [1, 3])
def test_the_worst_rows_come_near_the_sensitivity_and_none_exceed_it(classes, rows):
    """The base set is sure of its first feature and has no second. The added rows are huge."""
    data = make_training_set(base=1000, users=rows, shape=(2,), classes=classes)
    features, labels = data.records.features, data.records.labels
    labels[:] = np.arange(len(labels)) % 2
    features[:, 0], features[:, 1] = 1e3 * (2 * labels - 1), 0
    learner = make_learner("output-perturbation", {"input_norm": 100, "lambda_l2": 100})
    without, moves = learner.optimum(data, slice(1000)), []
    for angle in np.linspace(0, np.pi / 2, 6):
        features[1000:], labels[1000:] = 1e6 * np.array([np.cos(angle), np.sin(angle)]), 0
        moves.append(np.linalg.norm(learner.optimum(data, slice(None)) - without))
    assert 0.65 < max(moves) / (rows * learner.sensitivity(data)) <= 1


def test_the_noise_is_sigma_times_the_sensitivity():
    data = make_training_set(base=20, users=0, shape=(399,))
    learner = make_learner("output-perturbation", {"sigma": 2, "lambda_l2": 0.5})
    released = learner.fit(data, np.zeros((8, 0), bool), range(8), "cpu").weights
    noise = released - learner.optimum(data, slice(None))
    assert noise.std() == pytest.approx(2 * 1.01 * 20 / (20 * 0.5), rel=0.04)


def test_the_tolerance_is_met_when_the_fast_solver_gives_up(monkeypatch):
    data = make_training_set(classes=3)
    inputs = logistic.bounded_inputs(data.records.features, 2)
    problem = inputs, data.records.labels, 3, 64, 0.01
    exact = logistic.solve(*problem, 1e-10)
    monkeypatch.setattr(logistic, "minimize", lambda _, start, **__: type("", (), {"x": start}))
    assert np.linalg.norm(logistic.solve(*problem, 1e-6) - exact) <= 1e-6 / 0.01


@pytest.mark.parametrize("outputs", [1, 3])
def test_traces_match_second_differences(outputs):
    rng = np.random.default_rng(0)
    inputs, weights = rng.normal(size=(5, 4)), rng.normal(size=(4, outputs))

    def loss(at):
        return logistic.losses(inputs @ at, np.array([0, 1, 1, 0, 1]))

    steps = 1e-3 * np.eye(weights.size).reshape(-1, *weights.shape)
    slow = sum(loss(weights + h) + loss(weights - h) - 2 * loss(weights) for h in steps) / 1e-6
    np.testing.assert_allclose(logistic.hessian_traces(inputs, weights), slow, rtol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_noisy_weights_lose_what_the_trace_predicts_under_small_noise(classes):
    data = make_training_set(base=100, users=0, classes=classes)
    learner, labels = make_learner("output-perturbation", {"sigma": 0.02}), data.records.labels
    inputs = logistic.bounded_inputs(data.records.features, learner.bound(data))
    optimum, deviation = learner.optimum(data, slice(None)), learner.deviation(data)
    rng = np.random.default_rng(0)
    draws = excess_drawn(
        lambda at: logistic.losses(inputs @ at, labels).mean(), optimum, deviation, 2000, rng
    )
    predicted = excess_predicted(deviation, logistic.hessian_traces(inputs, optimum).mean())
    assert draws.mean() == pytest.approx(predicted, rel=0.06)


def test_weights_are_refused():
    data = replace(make_training_set(users=1), weights=(0.5,))
    with pytest.raises(InputError, match="only networks take weights"):
        make_learner("output-perturbation", {}).fit(data, np.ones((1, 1), bool), [0], "cpu")
