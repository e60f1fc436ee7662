import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, ndtr, ndtri
from scipy.stats import beta

from fairgain.audit.defenses import Defense
from fairgain.audit.gaussian import epsilon_gaussian
from fairgain.audit.group_risk import Expected, certify_group, evidence_of_membership, group_ceiling
from fairgain.audit.one_run_fdp import Guesses, epsilon_of_guesses, refutes

DELTA, ALPHA = 1e-5, 0.05


def largest_refuted_mu(guesses):
    def side(mu):
        return refutes(guesses, lambda rate: ndtr(ndtri(rate) - mu), ALPHA) - 0.5

    return brentq(side, 1e-3, 10, xtol=1e-7)


def expecting(separation, users, outside=0.0):
    ones = np.ones(users)
    return Expected(separation * ones, outside * ones, ones, np.arange(users) % 2)


def certified(member, score, expected, defense="none", alpha=ALPHA):
    evidence = evidence_of_membership(score, expected, Defense.parse(defense), 2)
    return certify_group(member, evidence, DELTA, alpha).risk


@pytest.mark.parametrize(
    ("guesses", "epsilon"),
    [
        (Guesses(1000, 100, 75), 1.005916),
        (Guesses(400, 80, 78), 4.266971),
        (Guesses(10_000, 1000, 800), 1.711909),
        (Guesses(200, 200, 150), 1.734801),
    ],
)
def test_a_gaussian_curve_gives_the_figures_of_jax_privacy(guesses, epsilon):
    # From `_epsilon_one_run_fdp` of jax_privacy 2.0.0, which states the refuted μ as an ε at δ.
    mu = np.array([largest_refuted_mu(guesses)])
    assert epsilon_gaussian(mu, DELTA)[0] == pytest.approx(epsilon, abs=1e-4)


@pytest.mark.parametrize(("made", "correct"), [(40, 40), (100, 75), (2000, 1500)])
def test_pure_dp_is_just_below_the_exact_bound_for_randomised_response(made, correct):
    chance = beta.ppf(ALPHA, correct, made - correct + 1)
    exact = math.log(chance / (1 - chance))
    assert exact - 0.03 < epsilon_of_guesses(Guesses(made, made, correct), 0, ALPHA) <= exact


def test_randomised_response_is_certified_below_its_epsilon_and_near_it():
    rng, found = np.random.default_rng(0), []
    for _ in range(60):
        member = rng.random((8, 250)) < 0.5
        answer = member == (rng.random(member.shape) < expit(1.5))
        found.append(
            certified(member, np.where(answer, np.inf, -np.inf), expecting(2, 250, -1), "label")
        )
    assert np.mean(np.array(found) > 1.5) <= ALPHA
    assert np.median(found) > 1.3


def test_a_gaussian_mechanism_is_certified_below_its_mu_and_its_epsilon():
    rng = np.random.default_rng(0)
    member = rng.random((100, 200)) < 0.5
    evidence = member - 0.5 + rng.normal(size=member.shape)
    found = certify_group(member, evidence, DELTA, ALPHA)
    assert 0.7 < largest_refuted_mu(found.guesses) < 1
    # The surest twentieth lie beyond ±2.18, where the odds of a right guess are e^2.53.
    assert 2.0 < found.risk < 2.53 < epsilon_gaussian(np.ones(1), DELTA)[0]


@pytest.mark.parametrize("games", [2, 8])
def test_without_a_leak_false_certificates_stay_within_their_level(games):
    rng, alpha, false = np.random.default_rng(0), 0.2, []
    for _ in range(500):
        member = rng.random((games, 100)) < 0.5
        score = rng.normal(size=member.shape) + rng.normal(size=(games, 1)) + rng.normal(size=100)
        false.append(certified(member, score, expecting(rng.random(100), 100), alpha=alpha) > 0)
    assert 0 < np.mean(false) <= alpha


def test_offsets_of_games_and_classes_cost_little():
    rng, expected = np.random.default_rng(0), expecting(2, 200)
    member = rng.random((8, 200)) < 0.5
    score = 2 * member + rng.normal(size=member.shape)
    tilts = rng.normal(size=(8, 1)) * np.where(expected.label, 1, -1) + 1.5
    assert (
        certified(member, score + tilts, expected) > 0.85 * certified(member, score, expected) > 2
    )


def test_the_attacker_abstains_where_rounding_hides_the_score():
    member = np.random.default_rng(0).random((4, 100)) < 0.5
    outside = np.where(np.arange(100) < 20, -4.0, 12.0)
    logits = np.stack([np.zeros(member.shape), outside + 8 * member], axis=2)
    score = Defense.parse("round1").score(logits, np.ones(100, int))
    evidence = evidence_of_membership(score, expecting(8, 100, outside), Defense.parse("round1"), 2)
    assert certify_group(member, evidence, DELTA, ALPHA).guesses == Guesses(400, 80, 80)


def test_the_ceiling_is_what_a_perfect_attacker_certifies():
    member = np.random.default_rng(0).random((4, 100)) < 0.5
    ceiling = group_ceiling(400, DELTA, ALPHA)
    assert certify_group(member, member - 0.5, DELTA, ALPHA).risk == ceiling
    chance = (ALPHA / 4) ** (1 / 400)  # Four numbers of guesses share α.
    assert ceiling == pytest.approx(math.log(chance / (1 - chance)), abs=0.01)
