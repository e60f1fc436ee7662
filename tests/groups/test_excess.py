import numpy as np
import pytest

from fairgain.groups.cells import intersect
from fairgain.groups.excess import clearly_positive, excess_drawn, excess_predicted, mean_and_error
from fairgain.groups.mixtures import Mixtures
from fairgain.groups.theorems import clipping_hurts_more, noise_hurts_more


def test_the_prediction_is_exact_for_a_quadratic_loss_however_large_the_noise():
    rng = np.random.default_rng(0)
    inputs, targets = rng.normal(size=(2, 30, 8)) * [[[1]], [[3]]], rng.normal(size=(2, 30))
    optimum = np.linalg.lstsq(inputs.reshape(60, 8), targets.ravel())[0]
    draws = excess_drawn(
        lambda at: ((inputs @ at - targets) ** 2).mean(axis=1) / 2, optimum, 5, 3000, rng
    )
    measured, error = mean_and_error(draws)
    predicted = excess_predicted(5, (inputs**2).sum(axis=2).mean(axis=1))
    assert (abs(measured - predicted) < 3 * error).all()
    assert (error < 0.012 * predicted).all()
    assert noise_hurts_more(*predicted[::-1])
    assert clearly_positive(draws[:, 1] - draws[:, 0], 0.95)


def test_mixtures_give_the_means_over_a_groups_rows_and_over_the_rest():
    rng = np.random.default_rng(0)
    first, second = rng.choice(["a", "b"], 50), rng.choice(["x", "y"], 50)
    first[-1], values = "held out", rng.random(49)
    cells = intersect({"first": first, "second": second})
    mixtures, of_row = Mixtures.of(cells, np.arange(49)), cells.of_row[:49]
    means = [values[of_row == cell].mean() if cell in of_row else 0 for cell in range(cells.count)]
    found = mixtures.named({"own": mixtures.own @ means, "others": mixtures.others @ means})
    own = second[:49] == "x"
    expected = {"own": values[own].mean(), "others": values[~own].mean()}
    assert found["second=x"] == pytest.approx(expected)
    assert "first=held out" not in found


def test_theorem_3_is_sufficient_but_not_necessary():
    """Two groups in a full batch, each with its own Hessian in [0, I], at a rate of 1."""
    rng, seen = np.random.default_rng(0), set()
    for _ in range(500):
        size = rng.integers(1, 10)
        gradients = rng.normal(size=(10, 2)) + rng.normal(size=2)
        gradients[:size] *= rng.exponential(20)
        clipped = gradients / np.maximum(np.linalg.norm(gradients, axis=1, keepdims=True), 1)
        g, bar = gradients.mean(axis=0), clipped.mean(axis=0)
        means = gradients[:size].mean(axis=0), gradients[size:].mean(axis=0)
        risks = [own @ (g - bar) + rng.random(2) @ (bar**2 - g**2) / 2 for own in means]
        holds = clipping_hurts_more(*map(np.linalg.norm, means), size / 10, 1)
        seen.add((bool(holds), bool(risks[0] > risks[1])))
    assert seen == {(True, True), (False, True), (False, False)}
    assert clipping_hurts_more(11.01, 1, 0.5, 1)  # 0.375 × 11 = 2.5 + 1.625.
    assert not clipping_hurts_more(10.99, 1, 0.5, 1)
