import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import ksone

from fairgain import epsilon_lower_bound
from fairgain.audit.band import crossing_probability, simultaneous_bounds
from fairgain.audit.risk import ABSENT, ThresholdAttack, as_sides


def slow_risk(member, score):
    counts = {"n_out": (~member).sum(), "n_in": member.sum()}
    return max(
        epsilon_lower_bound(
            fp=(score[~member] >= cut).sum(), fn=(score[member] < cut).sum(), **counts
        )
        for cut in set(score)
    )


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_risk_is_the_best_threshold_of_a_slow_loop(decimals):
    rng = np.random.default_rng(decimals)
    member, kept = rng.random((150, 8)) < 0.5, rng.random(150) < 0.8
    score = (np.linspace(-2, 4, 8) * member + rng.normal(size=member.shape)).round(decimals)
    sides = as_sides(member)
    sides[:, ~kept] = ABSENT
    expected = [slow_risk(member[kept, user], score[kept, user]) for user in range(8)]
    assert ThresholdAttack(score, delta=1e-5).risk(sides, 0.05) == pytest.approx(expected)
    assert expected[0] == 0 < expected[-1]


@pytest.mark.parametrize("value", [0.0, -np.inf])
def test_no_threshold_cuts_inside_a_tie(value):
    member = np.arange(200)[:, None] < [100, 0, 200]
    attack = ThresholdAttack(np.full((200, 3), value), delta=1e-5)
    assert not attack.risk(as_sides(member), 0.05).any()


@pytest.mark.parametrize(("n", "distance"), [(1, 0.7), (20, 0.2), (700, 0.05)])
def test_crossing_probability_gives_the_one_sided_kolmogorov_law(n, distance):
    bounds = np.minimum(np.arange(n) / n + distance, 1.0)
    assert crossing_probability(bounds) == pytest.approx(ksone.sf(distance, n), rel=1e-7)


@pytest.mark.parametrize(("trials", "least"), [(30, 0.04), (512, 0.04), (515, 0.0)])
def test_the_band_fails_as_often_as_it_says(trials, least):
    # 515 trials borrow the band of 512, and so fail less often.
    draws = np.sort(np.random.default_rng(0).random((10_000, trials)), axis=1)
    failed = (draws > simultaneous_bounds(trials, 0.05)[:-1]).any(axis=1).mean()
    assert least < failed < 0.055


def laplace(rng, member, epsilon):
    return member + rng.laplace(scale=1 / epsilon, size=member.shape)


def randomised_response(rng, member, epsilon):
    # The jitter tells nothing, but gives the search a threshold at every game.
    return (member == (rng.random(member.shape) < expit(epsilon))) + rng.random(member.shape)


@pytest.mark.parametrize("mechanism", [laplace, randomised_response])
@pytest.mark.parametrize("epsilon", [0.5, 1.0, 2.0])
def test_certified_risk_stays_below_the_true_epsilon_and_comes_near_it(mechanism, epsilon):
    rng = np.random.default_rng(0)
    for games, trials, slack in [(1000, 1000, 0.75), (20_000, 40, 0.2)]:
        member = rng.random((games, trials)) < 0.5
        attack = ThresholdAttack(mechanism(rng, member, epsilon), delta=0.0)
        certified = attack.risk_certified(as_sides(member), 0.05)
        assert (certified > epsilon).mean() <= 0.05
        assert np.median(certified) > epsilon - slack


def test_without_a_leak_only_the_certified_risk_keeps_its_confidence():
    rng = np.random.default_rng(0)
    sides = as_sides(rng.random((1000, 4000)) < 0.5)
    attack = ThresholdAttack(rng.random((1000, 4000)), delta=1e-5)
    assert 0.055 < (attack.risk(sides, 0.05) > 0).mean() < 0.08
    assert (attack.risk_certified(sides, 0.05) > 0).mean() <= 0.05
