from itertools import combinations

import numpy as np
import pytest

from fairgain.groups.vocabulary import correlation_over_users, distinct_in_sample, share_by_rank


def test_variety_is_the_mean_over_all_samples():
    expected = np.mean([len(set(sample)) for sample in combinations("aaaabbcd", 5)])
    assert distinct_in_sample(np.array([4, 2, 1, 1]), 5) == pytest.approx(expected)
    assert np.isnan(distinct_in_sample(np.array([4]), 5))


def test_the_correlation_skips_users_without_a_score():
    scores = np.array([1, 3, 2, 4, 50, np.nan])
    rho, (low, high) = correlation_over_users(scores, np.arange(6.0), 0.95)
    assert rho == pytest.approx(1 - 6 * 2 / (5 * 24))
    assert -1 < low < rho < high < 1
    assert correlation_over_users(np.ones(6), np.arange(6.0), 0.95) == (None, None)


def test_shares_add_up_by_rank():
    assert share_by_rank(np.array([5, 0, 3, 2]), [1, 3, 10]) == [0.5, 0.8, 1]
