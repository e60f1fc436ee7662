import math

import pytest
from dp_accounting.pld.privacy_loss_distribution import from_mixture_gaussian_mechanism
from opacus.accountants import RDPAccountant
from scipy.optimize import brentq
from scipy.stats import binom, norm

from fairgain.learners.registry import make_learner
from fairgain.privacy.dpsgd import Schedule, guarantee_dpsgd
from fairgain.privacy.gaussian import epsilon_gaussian
from fairgain.privacy.guarantee import Guarantee
from fairgain.privacy.rdp import _ORDERS, epsilon_rdp


@pytest.mark.parametrize(
    ("sigma", "published"), [(0.1, 42_967.4), (0.3, 217.0), (0.5, 36.1), (0.7, 12.5)]
)
def test_the_papers_epsilon(sigma, published):
    guarantee = make_learner("fc", {"sigma": sigma}).guarantee(39_073, 1e-5, accountant="rdp")
    assert guarantee.epsilon == pytest.approx(published, abs=0.1)
    assert "rate 1/77, 3,850 steps" in guarantee.scope(39_073)


@pytest.mark.parametrize("sigma", [0.059, 2.0, 10.0, 200.0])
def test_full_batches_are_just_above_the_exact_gaussian_mechanism(sigma):
    mu = 4**0.5 / sigma

    def delta(eps):  # Balle and Wang 2018, Theorem 8.
        return norm.cdf(mu / 2 - eps / mu) - math.exp(eps + norm.logcdf(-mu / 2 - eps / mu))

    exact = brentq(lambda eps: delta(eps) - 1e-5, 0, 5000)
    assert exact < guarantee_dpsgd(Schedule(100, 100, 4), sigma, 1e-5).epsilon < 1.01 * exact


@pytest.mark.parametrize("sigma", [0.6, 1.5])
def test_it_is_what_opacuss_own_accountant_says(sigma):
    accountant = RDPAccountant()
    accountant.history = [(sigma, 1 / 20, 600)]
    claim = guarantee_dpsgd(Schedule(2000, 100, 30), sigma, 1e-5, accountant="rdp")
    assert claim.epsilon == accountant.get_epsilon(1e-5)


@pytest.mark.filterwarnings("ignore:Optimal order is the")
@pytest.mark.parametrize("sigma", [0.05, 0.7, 3, 300])
@pytest.mark.parametrize(("rate", "steps"), [(0.001, 1), (0.02, 5000), (0.4, 6), (1, 30)])
def test_no_order_that_is_left_out_gives_a_smaller_epsilon(sigma, rate, steps):
    accountant = RDPAccountant()
    accountant.history = [(sigma, rate, steps)]
    assert epsilon_rdp(sigma, rate, steps, 1e-5) == accountant.get_epsilon(1e-5, alphas=_ORDERS)


def test_a_solved_level_is_the_weakest_that_meets_the_target():
    learner = make_learner("small-fc", {}).with_epsilon(3.0, 2000, 1e-5)
    assert 2.99 < learner.guarantee(2000, 1e-5).epsilon <= 3.0


def test_an_unreachable_epsilon_is_refused():
    with pytest.raises(ValueError, match="out of reach"):
        make_learner("small-fc", {}).with_epsilon(1e-9, 2000, 1e-5)


@pytest.mark.parametrize(
    ("size", "sigma", "rows", "reference"),
    [
        (5000, 2, 1, 2.79),
        (5000, 0.7, 1, 18.16),
        (5000, 0.1, 1, 2603),
        (5000, 2, 5, 19.5),
        (39_073, 0.7, 1, 5.91),
    ],
)
def test_the_values_of_dp_accountings_own_accountant(size, sigma, rows, reference):
    claim = make_learner("small-fc", {"sigma": sigma}).guarantee(size, 1e-5, rows)
    assert claim.epsilon == pytest.approx(reference, rel=0.01)


@pytest.mark.parametrize(("sigma", "rows"), [(1.5, 2), (12, 20)])
def test_a_persons_distribution_is_dp_accountings_mixture(sigma, rows):
    counts = list(range(rows + 1))
    theirs = from_mixture_gaussian_mechanism(
        sigma, counts, binom.pmf(counts, rows, 0.1), value_discretization_interval=0.02
    ).self_compose(50)
    ours = guarantee_dpsgd(Schedule(1000, 100, 5), sigma, 1e-5, rows)
    assert ours.epsilon == pytest.approx(theirs.get_epsilon_for_delta(1e-5), rel=0.005)
    assert ours.advantage == pytest.approx(theirs.get_delta_for_epsilon(0), rel=0.005)


@pytest.mark.parametrize(("sigma", "rows"), [(2, 1), (8, 1), (9, 3)])
def test_the_best_attack_on_full_batches_is_that_on_a_gaussian(sigma, rows):
    claim, mu = guarantee_dpsgd(Schedule(100, 100, 4), sigma, 1e-5, rows), rows * 4**0.5 / sigma
    for found, exact in (
        (claim.advantage, 2 * norm.cdf(mu / 2) - 1),
        (claim.true_positive_rate, norm.cdf(mu + norm.ppf(0.01))),
    ):
        assert exact <= found < 1.01 * exact


def test_the_best_attack_on_a_pure_epsilon_is_that_on_randomised_response():
    claim = Guarantee(0.7, 0, "")
    assert claim.advantage == pytest.approx(math.tanh(0.35))
    assert claim.true_positive_rate == pytest.approx(0.01 * math.exp(0.7), rel=1e-3)
    assert claim.advantage < claim.plus(0.3, 0, "").advantage <= math.tanh(0.5)


@pytest.mark.parametrize(("size", "sigma", "rows"), [(500, 1, 3000), (200, 1e-3, 1), (9, 1e4, 7)])
def test_extremes_never_exceed_rdp(size, sigma, rows):
    tight, loose = (
        guarantee_dpsgd(Schedule(size, 256, 30), sigma, 1e-5, rows, each) for each in ("pld", "rdp")
    )
    assert 0 < tight.epsilon <= loose.epsilon


@pytest.mark.parametrize("delta", [1e-12, 3e-10])
def test_many_steps_at_a_tiny_delta_stay_above_the_exact_gaussian_mechanism(delta):
    claim = guarantee_dpsgd(Schedule(1, 1, 100_000), 3 * 100_000**0.5, delta)
    assert claim.epsilon >= epsilon_gaussian(3, delta)
