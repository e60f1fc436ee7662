import numpy as np
import pytest

import fairgain
from fairgain.audit.fairness import mismatch


def test_d_uses_the_population_deviation():
    root = 1.5**0.5
    assert mismatch([1, 2, 3], [30, 20, 10]) == pytest.approx([2 * root, 0, -2 * root])


@pytest.mark.parametrize(
    ("c", "expected"), [(-1, 5.52), (-0.6, 4.92), (0, 3.90), (0.6, 2.46), (0.8, 1.74), (1, 0)]
)
def test_mean_unfairness_of_correlated_gaussian_users(c, expected):
    risk, noise = np.random.default_rng(0).normal(size=(2, 2000, 100))
    gain = c * risk + (1 - c**2) ** 0.5 * noise
    assert np.mean(list(map(fairgain.unfairness, risk, gain))) == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize(
    ("risk", "gain", "reason"),
    [
        ([0, 0, 0], [1, 2, 3], "same risk"),
        ([1, 2, 3], [0.3, 0.1 + 0.2, 0.3], "same gain"),
        ([1, np.nan], [1, 2], "NaN"),
        ([1, 2], [1, 2, 3], "shapes"),
        ([], [], "two users"),
    ],
)
def test_undefined_unfairness_says_why(risk, gain, reason):
    with pytest.raises(ValueError, match=reason):
        fairgain.unfairness(risk, gain)


def test_proposition_one_holds_for_every_pair_of_users():
    rng = np.random.default_rng(0)
    for _ in range(200):
        risk = rng.exponential(size=rng.integers(2, 30))
        gain = rng.normal() * risk + rng.exponential() * rng.normal(size=len(risk))
        gap = rng.exponential()
        close = np.abs(risk[:, None] - risk) <= gap
        widest = np.abs(gain[:, None] - gain)[close].max()
        assert widest <= fairgain.gain_gap_bound(risk, gain, risk_gap=gap) + 1e-9


def test_proposition_one_is_tight_when_gain_follows_risk():
    assert fairgain.gain_gap_bound([0, 1, 4], [1, 3, 9], risk_gap=3) == pytest.approx(6)
