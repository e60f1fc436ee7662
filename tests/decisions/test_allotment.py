"""Allotments against the published values, quadrature and a plain simulation."""

import numpy as np
import pytest
from scipy import stats

from fairgain.decisions.allotment import Allotment, shortfall
from fairgain.decisions.sampling import Sampler, spread_interval
from fairgain.decisions.shares import cool, project, proportional, tune_temperature
from fairgain.privacy.counts import Noise, release_counts

METHODS = ("raw", "clamp", "linear-proxy", "projection", "temperature")
LAWS = {"laplace": stats.laplace, "gaussian": stats.norm}


def allotment(counts, weights=None, epsilon=0.1, kind="laplace"):
    weights = np.ones(len(counts)) if weights is None else np.array(weights, float)
    return Allotment(np.array(counts, float), weights, release_counts(kind, epsilon, 1e-5, 1))


def by_sorting(shares):
    down = np.sort(shares)[:, ::-1]
    shifts = (down.cumsum(axis=1) - 1) / np.arange(1, shares.shape[1] + 1)
    return np.maximum(shares - shifts.max(axis=1, keepdims=True), 0)


def test_curvature_favours_the_large():
    three, known = allotment([100, 300, 600]), [-1.4e-4, -0.2e-4, 1.6e-4]
    assert three.taylor_bias("raw") == pytest.approx(known)
    [found] = three.sample_bias(["raw"], Sampler(100_000))
    assert found.mean == pytest.approx(known, abs=4e-6)
    assert shortfall(found.mean) == pytest.approx(1.6e-4, abs=4e-6)


@pytest.mark.parametrize("kind", LAWS)
@pytest.mark.parametrize("method", ["raw", "clamp", "linear-proxy"])
def test_predictions_hold_with_weights(method, kind):
    weighted = allotment([3, 4000, 9000], [3, 1, 0.5], 1, kind)
    [found] = weighted.sample_bias([method], Sampler(20_000))
    predicted = weighted.predicted_bias(method)
    assert (abs(found.mean - predicted) < 4 * found.se + 0.01 * abs(predicted)).all()
    assert found.se[2] < 0.03 * abs(predicted[2])


def test_non_negativity():
    assert allotment([5, 9]).non_negativity_bias[0] == pytest.approx(3.033, abs=5e-4)
    expected = stats.norm(5, 10).expect(lambda x: x, lb=0) - 5
    assert Noise("gaussian", 10).excess(np.array(5.0)) == pytest.approx(expected)


def test_clamping_counts_even_if_no_draw_meets_it():
    [found] = allotment([120, 1e9]).sample_bias(["clamp"], Sampler(100))
    assert found.mean[0] == pytest.approx(5 * np.exp(-12) / 1e9, rel=0.02, abs=0)


def test_the_projection():
    shares = np.array([0.7, 0.5, -0.2])
    assert project(shares) == pytest.approx([0.6, 0.4, 0])
    assert proportional(np.maximum(shares, 0)) == pytest.approx([7 / 12, 5 / 12, 0])
    assert proportional(np.array([1.0, -3.0])) == pytest.approx([0.5, 0.5])
    many = proportional(np.random.default_rng(0).normal(0.3, 1, (50, 40)))
    assert project(many) == pytest.approx(by_sorting(many))


def test_every_method_matches_a_plain_simulation():
    small, rng, draws = allotment([0, 5, 30, 400], [2, 1, 0.5, 1]), np.random.default_rng(1), 10**5
    noisy = small.counts + rng.laplace(0, 10, (draws, 4))
    clamped = noisy.clip(0)
    cooled = (clamped - small.temperature / (clamped + 1)).clip(0)
    raw, clamp, temperature = (
        each * small.weights / (each @ small.weights)[:, None] for each in (noisy, clamped, cooled)
    )
    proxy = noisy * small.weights / (420 + rng.laplace(0, 20, (draws, 1)))
    plain = (raw, clamp, proxy, by_sorting(raw), temperature)
    for shares, found in zip(plain, small.sample_bias(METHODS, Sampler(20_000)), strict=True):
        bias = shares.mean(axis=0) - np.array([0, 5, 15, 400]) / 420
        error = np.hypot(shares.std(axis=0) / draws**0.5, found.se)
        assert (np.abs(found.mean - bias) < 4 * error).all()


def test_standard_errors_match_the_spread_over_seeds():
    small = allotment([2, 40, 900])
    runs = [small.sample_bias(METHODS, Sampler(200, seed)) for seed in range(150)]
    means, errors = (np.array([[getattr(e, k) for e in r] for r in runs]) for k in ("mean", "se"))
    assert means.std(axis=0) / np.sqrt((errors**2).mean(axis=0)) == pytest.approx(1, abs=0.2)


def test_among_equals_all_disparity_could_be_sampling_error():
    [found] = allotment([500] * 200).sample_bias(["raw"], Sampler(500))
    margin = found.margin(500, 0.95)
    assert np.ptp(found.mean) > 0 == spread_interval(found.mean - margin, found.mean + margin)[0]


@pytest.mark.parametrize("kind", LAWS)
def test_the_temperature_evens_out_the_bias(kind):
    noise, counts = Noise(kind, 10), np.arange(0, 200, 4.0)
    assert noise.quantiles(4) == pytest.approx(LAWS[kind](0, 10).ppf([1 / 8, 3 / 8, 5 / 8, 7 / 8]))
    drawn = LAWS[kind](0, 10).rvs(5000, random_state=0)
    noisy, tuned = counts[:, None] + [*drawn, *-drawn], tune_temperature(noise)
    none, best, more = (
        np.ptp(np.abs(cool(noisy, each).mean(axis=1) - counts)) for each in (0, tuned, 2 * tuned)
    )
    assert best < min(0.8 * none, more)


def test_laplace_calibration():
    release = release_counts("laplace", 0.5, 1e-5, 3)
    proxy = release.with_total(4)
    assert (release.noise.scale, release.delta) == (6, 0)
    assert (proxy.total_noise.scale, proxy.epsilon) == (24, 1)


@pytest.mark.parametrize("epsilon", [0.01, 1, 8])
def test_gaussian_calibration_is_tight(epsilon):
    def delta(shift, epsilon):
        """The privacy loss of a shift by so many deviations is normal."""
        loss = stats.norm(shift**2 / 2, shift)
        return loss.sf(epsilon) - np.exp(epsilon) * loss.cdf(-epsilon)

    release = release_counts("gaussian", epsilon, 1e-5, 3)
    proxy, shift = release.with_total(4), 3**0.5 / release.noise.scale
    assert 0.99e-5 < delta(shift, epsilon) <= 1e-5
    assert 0.99e-5 < delta(np.hypot(shift, 12 / proxy.total_noise.scale), proxy.epsilon) <= 1e-5
