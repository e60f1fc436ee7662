"""The correlation without noise, against a simulated truth."""

import numpy as np
import pytest
from scipy.special import ndtr

from fairgain.audit.census.contrasts import readings
from fairgain.audit.census.together import correlations, with_interval


def draws(rng, blocks, rows, sharing):
    """Return who is a member, and noise of deviation 1, of whose variance a block shares a part."""
    out = rng.integers(4, size=(blocks, 1, rows))
    member = (np.arange(4)[:, None] != out).reshape(-1, rows)
    shared = rng.normal(size=(blocks, rows)).repeat(4, axis=0)
    return member, sharing**0.5 * shared + (1 - sharing) ** 0.5 * rng.normal(size=member.shape)


def true_correlation(separation, centre):
    return np.corrcoef(separation, ndtr(centre + separation) - ndtr(centre))[0, 1]


@pytest.mark.parametrize(
    ("size", "blocks", "rows", "sharing"), [(1, 15, 10_000, 0.9), (0.25, 30, 3000, 0.64)]
)
def test_the_correlation_is_the_true_one_however_small_the_risks(size, blocks, rows, sharing):
    rng = np.random.default_rng(0)
    separation, centre = size * rng.exponential(0.5, rows), rng.normal(1, 1.5, rows)
    truth = true_correlation(separation, centre)
    scale, found, plain = rng.uniform(0.5, 2, rows), [], []
    for _ in range(20):
        member, noise = draws(rng, blocks, rows, sharing)
        margin = scale * (centre + separation * member + noise)
        found.append(with_interval(correlations(margin, member), 0.95))
        means = (readings(each, member).mean(0) for each in (margin / scale, margin > 0))
        plain.append(np.corrcoef(*means)[0, 1])
    assert np.mean([value for value, _ in found]) == pytest.approx(truth, abs=0.015)
    assert sum(low < truth < high for _, (low, high) in found) >= 17
    if size < 1:
        assert np.mean(plain) < truth - 0.05


@pytest.mark.parametrize(("blocks", "rows"), [(15, 1500), (30, 500)])
def test_a_change_has_its_true_level_and_a_paired_interval_that_covers(blocks, rows):
    """A remedy hides those far from the boundary. Most of its noise is that of plain training."""
    rng, runs = np.random.default_rng(0), 60
    plain, centre = rng.exponential(0.5, rows), rng.normal(1, 1.5, rows)
    damped = plain * np.where(np.abs(centre) > 2, 0.7, 1)
    truth = true_correlation(damped, centre) - true_correlation(plain, centre)
    found, alone = [], []
    for _ in range(runs):
        member, noise = draws(rng, blocks, rows, 0.64)
        own_noise = 0.99 * noise + (1 - 0.99**2) ** 0.5 * rng.normal(size=noise.shape)
        before = correlations(centre + plain * member + noise, member)
        after = correlations(centre + damped * member + own_noise, member)
        found.append(with_interval(after - before, 0.95))
        alone.append(np.ptp(with_interval(before, 0.95)[1]))
    assert np.mean([value for value, _ in found]) == pytest.approx(truth, rel=0.1)
    assert sum(low < truth < high for _, (low, high) in found) >= 0.88 * runs
    assert np.mean([np.ptp(ends) for _, ends in found]) < np.mean(alone)
