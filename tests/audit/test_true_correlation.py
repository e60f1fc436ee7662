"""The correlation without noise, against a simulated truth."""

import numpy as np
import pytest
from scipy.special import ndtr

from fairgain.audit.census.contrasts import readings
from fairgain.audit.census.together import correlations, with_interval


@pytest.mark.parametrize(
    ("size", "blocks", "rows", "sharing"), [(1, 15, 10_000, 0.9), (0.25, 30, 3000, 0.64)]
)
def test_the_correlation_is_the_true_one_however_small_the_risks(size, blocks, rows, sharing):
    rng = np.random.default_rng(0)
    separation, centre = size * rng.exponential(0.5, rows), rng.normal(1, 1.5, rows)
    truth = np.corrcoef(separation, ndtr(centre + separation) - ndtr(centre))[0, 1]
    scale, found, plain = rng.uniform(0.5, 2, rows), [], []
    for _ in range(20):
        out = rng.integers(4, size=(blocks, 1, rows))
        member = (np.arange(4)[:, None] != out).reshape(-1, rows)
        shared = rng.normal(size=(blocks, rows)).repeat(4, axis=0)
        noise = sharing**0.5 * shared + (1 - sharing) ** 0.5 * rng.normal(size=member.shape)
        margin = scale * (centre + separation * member + noise)
        found.append(with_interval(correlations(margin, member), 0.95))
        means = (readings(each, member).mean(0) for each in (margin / scale, margin > 0))
        plain.append(np.corrcoef(*means)[0, 1])
    assert np.mean([value for value, _ in found]) == pytest.approx(truth, abs=0.015)
    assert sum(low < truth < high for _, (low, high) in found) >= 17
    if size < 1:
        assert np.mean(plain) < truth - 0.05
