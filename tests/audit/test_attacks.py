from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom, norm
from sklearn.metrics import roc_curve
from support import gaussian_games

import fairgain
from fairgain.audit.analysis import analyze
from fairgain.audit.attacks import Reference, likelihood_ratio, relative_ratio
from fairgain.audit.config import AnalysisConfig
from fairgain.audit.gaussian import epsilon_gaussian, separation
from fairgain.audit.one_run import guess_one_game
from fairgain.audit.outcomes import Outcomes
from fairgain.audit.roc import Roc


def rmia(outcomes, seed=0):
    games, users = outcomes.score.shape
    others = np.random.default_rng(seed).normal(size=(games, 50))
    return relative_ratio(outcomes, Reference(others, np.arange(games)[:, None].repeat(users, 1)))


def test_lira_is_the_ratio_of_gaussians_fitted_on_the_other_fold():
    outcomes = gaussian_games(np.random.default_rng(0), np.ones(3), 400)
    attacked = likelihood_ratio(outcomes)
    for scored in (attacked.certifiable, ~attacked.certifiable):
        score, member = outcomes.score[~scored, 0], outcomes.member[~scored, 0]
        inside, outside = (norm(*norm.fit(score[side])) for side in (member, ~member))
        seen = outcomes.score[scored, 0]
        expected = inside.logpdf(seen) - outside.logpdf(seen)
        np.testing.assert_allclose(attacked.score[scored, 0], expected, atol=0.02)


def test_rmia_counts_the_reference_records_that_the_user_beats():
    outcomes = gaussian_games(np.random.default_rng(1), np.ones(2), 40)
    attacked, others = rmia(outcomes), expit(np.random.default_rng(0).normal(size=(40, 50)))
    fit, p = ~attacked.certifiable, expit(outcomes.score[:, 1])
    usual = (p[fit & outcomes.member[:, 1]].mean() + p[fit & outcomes.outside[:, 1]].mean()) / 2
    for game in np.flatnonzero(~fit):
        beaten = p[game] / usual >= others[game] / others[fit].mean(axis=0)
        assert attacked.score[game, 1] == pytest.approx(beaten.mean())


@pytest.mark.parametrize("attack", [likelihood_ratio, rmia])
def test_a_counted_games_score_depends_on_no_other_counted_game(attack):
    outcomes = gaussian_games(np.random.default_rng(0), np.ones(4), 60)
    outcomes.score[::7] = -np.inf
    before = attack(outcomes)
    counted = before.certifiable[:, None]
    score = np.where(counted, 50.0, outcomes.score)
    score[[2, 7]] = outcomes.score[[2, 7]]
    after = attack(replace(outcomes, member=outcomes.member ^ counted, score=score))
    np.testing.assert_array_equal(after.score[[2, 7]], before.score[[2, 7]])


@pytest.mark.parametrize("attack", [likelihood_ratio, rmia])
def test_a_fitted_attack_finds_no_leak_where_there_is_none(attack):
    rng = np.random.default_rng(0)
    audits = [
        analyze(attack(gaussian_games(rng, np.zeros(10), 80)), AnalysisConfig(), seed=seed)
        for seed in range(100)
    ]
    assert np.mean([audit.leak_detected for audit in audits]) <= 0.1
    assert np.mean([audit.risk_simultaneous.any() for audit in audits]) <= 0.05


def test_lira_sees_a_leak_that_lowers_the_confidence():
    outcomes = gaussian_games(np.random.default_rng(0), np.full(5, -3.0), 1000)
    plain, fitted = (
        analyze(each, AnalysisConfig(), seed=0, analyses=50)
        for each in (outcomes, likelihood_ratio(outcomes))
    )
    assert not plain.risk_certified.any()
    assert (fitted.risk_overall > 1.5).all()
    assert (fitted.risk_overall < fitted.risk_simultaneous).all()


@pytest.mark.parametrize("games", [2, 3, 5])
@pytest.mark.parametrize("attack", [likelihood_ratio, rmia])
def test_too_few_games_to_fit_show_nothing(attack, games):
    outcomes = gaussian_games(np.random.default_rng(0), np.ones(4), games)
    assert not analyze(attack(outcomes), AnalysisConfig(), seed=0).risk.any()


def test_the_gaussian_fit_recovers_a_shift_and_its_published_epsilon():
    shift = np.array([-1.0, 0.5, 2.0])
    mu = separation(gaussian_games(np.random.default_rng(0), shift, 20_000, offset=30))
    np.testing.assert_allclose(mu, shift, atol=0.05)
    # Dong, Roth and Su 2022, Corollary 2.13: δ(ε) = Φ(−ε/μ + μ/2) − e^ε·Φ(−ε/μ − μ/2).
    delta = norm.cdf(-3 / 2 + 1) - np.exp(3) * norm.cdf(-3 / 2 - 1)
    found = epsilon_gaussian(np.array([2, -1, np.nan, 1e4]), delta)
    np.testing.assert_allclose(found, [3, 0, np.nan, 5e7], rtol=1e-3)


def test_scores_without_spread_are_infinitely_apart_unless_they_are_equal():
    member = np.arange(10)[:, None].repeat(2, 1) < 3
    score = np.stack([np.full(10, 0.1), member[:, 1] * 0.1], axis=1)
    np.testing.assert_array_equal(separation(Outcomes(member, score, member)), [0, np.inf])


@pytest.mark.parametrize("decimals", [0, 9])
def test_the_roc_agrees_with_scikit_learn(decimals):
    outcomes = gaussian_games(np.random.default_rng(0), np.ones(10), 1000)
    outcomes = replace(outcomes, score=outcomes.score.round(decimals))
    fpr, tpr, _ = roc_curve(
        outcomes.member.ravel(), outcomes.score.ravel(), drop_intermediate=False
    )
    roc = Roc(outcomes)
    for limit in (0.01, 0.001):
        assert roc.true_positive_rate(limit) == pytest.approx(tpr[fpr <= limit].max())
    assert roc.true_positive_rate(1e-4) is None
    for point in zip(*roc.curve().values(), strict=True):
        assert np.hypot(fpr - point[0], tpr - point[1]).min() < 1e-5


def test_the_one_run_bound_has_the_published_values():
    bound = fairgain.epsilon_one_run
    assert bound(canaries=1000, guesses=100, correct=75, delta=1e-4) == pytest.approx(
        0.672985, 1e-6
    )
    assert bound(canaries=100, guesses=100, correct=75, delta=0) == pytest.approx(0.702, abs=1e-3)
    assert bound(canaries=100, guesses=20, correct=0) == 0
    with pytest.raises(ValueError, match="at most the next"):
        bound(canaries=10, guesses=20, correct=5)


def test_one_run_of_randomised_response_stays_below_its_epsilon_and_near_it():
    correct = np.arange(401)
    chance = binom.pmf(correct, 400, expit(1.5))
    bounds = np.array(
        [fairgain.epsilon_one_run(canaries=2000, guesses=400, correct=each) for each in correct]
    )
    assert chance[bounds > 1.5].sum() <= 0.05
    assert chance @ bounds > 1.2


def test_one_run_guesses_the_outer_tenths():
    member = np.isin(np.arange(20), [0, 1, 10, 19])
    assert guess_one_game(member, -np.arange(20.0)) == (4, 3)
