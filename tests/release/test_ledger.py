import math

import pytest
from dp_accounting.pld import privacy_loss_distribution as pld
from dp_accounting.pld.common import DifferentialPrivacyParameters

from fairgain.privacy.composition import after_gaussian
from fairgain.privacy.dpsgd import Schedule, guarantee_dpsgd
from fairgain.privacy.gaussian import epsilon_gaussian, guarantee_gaussian
from fairgain.privacy.guarantee import Guarantee
from fairgain.release.ledger import Ledger

GRID = {"value_discretization_interval": 1e-3}


def gaussian(mu):
    return pld.from_gaussian_mechanism(1 / mu, **GRID)


def dpsgd(sigma):
    return pld.from_gaussian_mechanism(sigma, sampling_prob=0.1, **GRID).self_compose(50)


@pytest.mark.parametrize(("first", "second"), [(0.01, 1), (0.3, 0.6), (1, 0.05), (20, 50)])
def test_two_gaussians_are_bounded_by_their_closed_form_and_near_it(first, second):
    exact = epsilon_gaussian(1 / math.hypot(first, second), 1e-5)
    found = after_gaussian(guarantee_gaussian(second, 5e-6), first, 1e-5).epsilon
    assert exact <= found < 1.015 * exact


def test_pure_epsilon_composes_as_dp_accounting_has_it():
    pure = pld.from_privacy_parameters(DifferentialPrivacyParameters(2), 1e-3)
    expected = pure.compose(gaussian(0.3)).get_epsilon_for_delta(1e-5)
    found = after_gaussian(Guarantee(2, 0, ""), 0.3, 1e-5).epsilon
    assert found == pytest.approx(expected, rel=0.003)


def full_ledger(sigma=2.0):
    ledger = Ledger(1e-5)
    ledger.count(1000, 0.02)
    ledger.read("the types", 0.1)
    ledger.read("the classes", 0.2, 2e-6)
    ledger.uncovered("the weather")
    ledger.train(guarantee_dpsgd(Schedule(1000, 100, 5), sigma, ledger.training_delta))
    return ledger


@pytest.mark.parametrize("sigma", [0.7, 2, 10])
def test_the_claim_is_that_of_dp_accounting_for_all_the_entries(sigma):
    whole = dpsgd(sigma).compose(gaussian(0.1)).compose(gaussian(0.2))
    claim = full_ledger(sigma).claim
    assert claim.epsilon == pytest.approx(whole.get_epsilon_for_delta(8e-6) + 0.02, rel=0.004)
    assert 0.999 < claim.advantage / whole.get_delta_for_epsilon(-0.02) < 1.02
    assert claim.delta == 1e-5


def test_measuring_takes_all_that_the_claim_allows_and_no_more():
    ledger = full_ledger()
    before, noise = ledger.claim, ledger.measure()
    assert (ledger.claim.epsilon, ledger.claim.advantage) == (before.epsilon, before.advantage)
    theirs = gaussian(math.hypot(0.1, 0.2, noise.mu))
    assert 0.85 * before.epsilon < theirs.get_epsilon_for_delta(8e-6) + 0.02 <= before.epsilon
    assert theirs.get_delta_for_epsilon(-0.02) <= before.advantage + 1e-4
    for words in ("count the rows", "the types, the classes", "measure", "covered: the weather"):
        assert words in ledger.scope


def test_a_read_that_the_argument_does_not_allow_is_refused():
    ledger = full_ledger()
    for late in (lambda: ledger.count(5, 1), lambda: ledger.read("more", 1)):
        with pytest.raises(ValueError, match="too late"):
            late()
    with pytest.raises(ValueError, match="one training"):
        Ledger(1e-5, rows=3).train(Guarantee(1, 0, "per record"))
    ledger.measure()
    with pytest.raises(ValueError, match="measured once"):
        ledger.measure()
