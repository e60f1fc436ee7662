import pytest
from opacus.accountants import RDPAccountant
from scipy.optimize import brentq
from scipy.stats import norm

from fairgain.learners.registry import make_learner
from fairgain.privacy.dpsgd import Schedule, guarantee_dpsgd


@pytest.mark.parametrize(
    ("sigma", "published"), [(0.1, 42_967.4), (0.3, 217.0), (0.5, 36.1), (0.7, 12.5)]
)
def test_the_papers_epsilon(sigma, published):
    guarantee = make_learner("fc", {"sigma": sigma}).guarantee(39_073, 1e-5)
    assert guarantee.epsilon == pytest.approx(published, abs=0.1)
    assert "rate 1/77, 3,850 steps" in guarantee.scope(39_073)


@pytest.mark.parametrize("sigma", [2.0, 10.0, 200.0])
def test_full_batches_are_just_above_the_exact_gaussian_mechanism(sigma):
    mu = 4**0.5 / sigma

    def delta(eps):  # Balle and Wang 2018, Theorem 8.
        return norm.cdf(mu / 2 - eps / mu) - 2.718281828**eps * norm.cdf(-mu / 2 - eps / mu)

    exact = brentq(lambda eps: delta(eps) - 1e-5, 0, 50)
    assert exact < guarantee_dpsgd(Schedule(100, 100, 4), sigma, 1e-5).epsilon < 1.2 * exact


@pytest.mark.parametrize("sigma", [0.6, 1.5])
def test_it_is_what_opacuss_own_accountant_says(sigma):
    accountant = RDPAccountant()
    accountant.history = [(sigma, 1 / 20, 600)]
    claim = guarantee_dpsgd(Schedule(2000, 100, 30), sigma, 1e-5)
    assert claim.epsilon == accountant.get_epsilon(1e-5)


def test_a_solved_level_is_the_weakest_that_meets_the_target():
    learner = make_learner("small-fc", {}).with_epsilon(3.0, 2000, 1e-5)
    assert 2.99 < learner.guarantee(2000, 1e-5).epsilon <= 3.0


def test_an_unreachable_epsilon_is_refused():
    with pytest.raises(ValueError, match="out of reach"):
        make_learner("small-fc", {}).with_epsilon(1e-9, 2000, 1e-5)
