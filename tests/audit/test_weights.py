import numpy as np
import pytest
from scipy.optimize import differential_evolution
from scipy.stats import norm
from support import gaussian_games

import fairgain
from fairgain.audit.analysis import analyze
from fairgain.audit.config import AnalysisConfig
from fairgain.audit.response import WEIGHTS, Played, simulate_response
from fairgain.audit.risk import ThresholdAttack, as_sides
from fairgain.audit.weights import choose_weights

# Ten users at the boundary gain from their risk; ten far from it risk as much for nothing.
SHIFT = np.r_[np.linspace(0.5, 2, 10), np.linspace(0.5, 2, 10), np.zeros(10)]
OFFSET = np.r_[-SHIFT[:10] / 2, np.full(10, -8), np.full(10, 5)]


def play(weights, seed, offset=OFFSET):
    outcomes = gaussian_games(np.random.default_rng(seed), SHIFT * weights, 1000, offset)
    return Played(weights, outcomes)


def respond(*history):
    return simulate_response(history, AnalysisConfig(), np.random.default_rng(0))


def audit(played):
    return analyze(played.outcomes, AnalysisConfig(), seed=0)


def test_the_simulation_foresees_gain_and_risk_at_a_weight_that_was_never_played():
    response, half = respond(play(np.ones(30), 0)), list(WEIGHTS).index(0.5)
    exact = norm.cdf(OFFSET + SHIFT / 2) - norm.cdf(OFFSET)
    np.testing.assert_allclose(response.gain[half].mean(axis=1), exact, atol=0.05)
    repeats = (play(np.full(30, 0.5), seed).outcomes for seed in range(1, 101))
    risks = [ThresholdAttack(o.score, delta=1e-5).risk(as_sides(o.member), 0.05) for o in repeats]
    risk = np.mean(risks, axis=0)
    np.testing.assert_allclose(response.risk[half].mean(axis=1), risk, atol=0.25)


def test_the_latest_games_say_where_a_user_stands():
    moved = play(np.full(30, 0.5), 1, offset=np.full(30, -8))
    assert respond(play(np.ones(30), 0), moved).gain.mean(axis=2).max() < 0.001


@pytest.mark.parametrize("keep", [0.8, 0.95])
def test_weights_take_risk_from_those_who_gain_nothing_and_keep_the_gain(keep):
    first = play(np.ones(30), 0)
    before = audit(first)
    weights = choose_weights(respond(first), first.weights, keep * before.gain.sum())
    after = audit(play(weights, 1))
    assert weights[13:20].max() < 0.3
    assert after.unfairness < before.unfairness / 2
    assert after.gain.sum() / before.gain.sum() > keep - 0.05


@pytest.mark.parametrize("seed", range(4))
def test_rewards_are_as_good_as_a_global_search_finds(seed):
    risk, gain = np.random.default_rng(seed).exponential([[1], [0.1]], (2, 5))
    rewards = fairgain.fair_rewards(risk, gain, budget=0.1)
    best = differential_evolution(
        lambda shares: fairgain.unfairness(risk, gain + 0.1 * shares / shares.sum()),
        [(1e-9, 1)] * 5,
        seed=0,
        tol=1e-4,
    )
    assert (rewards.min() >= 0, rewards.sum()) == (True, pytest.approx(0.1))
    assert fairgain.unfairness(risk, gain + rewards) <= best.fun + 0.005


def test_a_larger_budget_is_never_less_fair_and_a_large_one_is_exactly_fair():
    risk, gain = np.random.default_rng(0).exponential([[1], [0.1]], (2, 100))
    left = [
        fairgain.unfairness(risk, gain + fairgain.fair_rewards(risk, gain, budget=budget))
        for budget in (0, 0.1, 1, 10, 100)
    ]
    assert (np.diff(left) < 0).all()
    assert left[-1] == pytest.approx(0, abs=1e-9)


def test_equal_gains_are_rewarded_by_risk_and_bad_input_is_refused():
    assert fairgain.fair_rewards([0, 1, 3], [0, 0, 0], budget=4) == pytest.approx([0, 1, 3])
    for risk, budget, message in (([1, 1], 1, "same risk"), ([0, 1], -1, "at least 0")):
        with pytest.raises(fairgain.InputError, match=message):
            fairgain.fair_rewards(risk, [0, 1], budget=budget)
