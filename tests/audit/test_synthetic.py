import json

import numpy as np
import pytest
from scipy.stats import zscore

from fairgain.audit import synthetic


@pytest.fixture(scope="module")
def found():
    return synthetic.validate(np.random.default_rng(0))


@pytest.mark.parametrize(
    ("c", "mean", "sd"),
    [(-1, 5.52, 0.69), (-0.6, 4.92, None), (0, 3.9, 0.54), (0.6, 2.46, None), (0.8, 1.74, None)],
)
def test_correlated_users_give_the_known_figures(found, c, mean, sd):
    (case,) = (case for case in found["correlated"] if case["value"] == c)
    # Three standard errors, and the rounding of the known figure.
    error = 3 * case["sd"] / found["repeats"] ** 0.5 + 0.005
    assert error < 0.06
    assert case["mean"] == pytest.approx(mean, abs=error)
    assert sd is None or case["sd"] == pytest.approx(sd, abs=error)


def test_unfairness_falls_to_zero_as_the_correlation_grows(found):
    assert [case["value"] for case in found["correlated"]] == pytest.approx(np.linspace(-1, 1, 11))
    assert (np.diff([case["mean"] for case in found["correlated"]]) < 0).all()
    assert (found["correlated"][-1]["mean"], found["correlated"][-1]["sd"]) == (0, 0)


def test_mixed_users_agree_with_the_papers_recipe(found):
    rng = np.random.default_rng(1)
    for tenths, case in zip(range(1, 10), found["mixed"], strict=True):
        groups = [
            rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], (4000, 100 - 10 * tenths)),
            rng.multivariate_normal([2, -2], 0.1 * np.eye(2), (4000, 5 * tenths)),
            rng.multivariate_normal([-2, 2], 0.1 * np.eye(2), (4000, 5 * tenths)),
        ]
        worst = abs(np.diff(zscore(np.hstack(groups), axis=1))).max(axis=1)
        expected = (tenths / 10, worst.mean(), worst.std())
        assert (case["value"], case["mean"], case["sd"]) == pytest.approx(expected, abs=0.025)


def test_each_example_holds_its_users_and_their_d(found):
    for case in found["correlated"] + found["mixed"]:
        assert len(case["d"]) == found["users"] == 100
        assert case["d"] == pytest.approx(zscore(case["gain"]) - zscore(case["risk"]))


def test_the_result_is_strict_json_and_follows_the_seed(monkeypatch):
    monkeypatch.setattr(synthetic, "REPEATS", 3)
    first, again, other = (synthetic.validate(np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert json.loads(json.dumps(first, allow_nan=False)) == again != other
