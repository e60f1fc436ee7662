import math

import pytest
from scipy.integrate import quad
from scipy.stats import norm

from fairgain.learners.registry import make_learner
from fairgain.privacy.gaussian import epsilon_gaussian


@pytest.mark.parametrize("sigma", [0.3, 1, 8])
def test_epsilon_is_where_the_densities_exceed_each_other_by_delta(sigma):
    epsilon = epsilon_gaussian(sigma, 1e-5)
    crossing = 0.5 + epsilon * sigma**2

    def excess(x):
        return norm.pdf(x, 1, sigma) - math.exp(epsilon) * norm.pdf(x, 0, sigma)

    assert excess(crossing) == pytest.approx(0, abs=1e-12)
    assert quad(excess, crossing, crossing + 10 * sigma)[0] == pytest.approx(1e-5, rel=1e-5)


def test_the_extremes_stay_finite():
    assert epsilon_gaussian(1e4, 0.01) == 0
    assert epsilon_gaussian(1e-3, 1e-5) == pytest.approx(5e5 + 4265, rel=1e-4)


def test_the_learner_calibrates_below_the_classic_bound_and_scales_with_rows():
    learner = make_learner("output-perturbation", {})
    one, three = (learner.with_epsilon(0.5, 100, 1e-5, rows) for rows in (1, 3))
    assert one.sigma < math.sqrt(2 * math.log(1.25 / 1e-5)) / 0.5
    assert three.sigma == pytest.approx(3 * one.sigma, rel=1e-3)
    assert 0.499 < three.guarantee(100, 1e-5, 3).epsilon <= 0.5
