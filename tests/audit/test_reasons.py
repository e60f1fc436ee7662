import tracemalloc

import numpy as np
import pytest

from fairgain.audit.census.reasons import leverage_shares

FIRST = np.array([0])


def one_hot(codes, width):
    return np.eye(width, dtype=np.float32)[codes]


def test_the_shares_are_the_terms_of_the_weighted_leverage(monkeypatch):
    monkeypatch.setattr("fairgain.audit.census.reasons._VALUES_AT_ONCE", 50)
    rng = np.random.default_rng(0)
    features = np.c_[rng.random(60), one_hot(rng.integers(3, size=60), 3), rng.random((60, 2))]
    features, weights, rows = features.astype(np.float32), rng.random(60), np.arange(59, 0, -3)
    centred = features - np.average(features, axis=0, weights=weights)
    moment = centred.T @ np.diag(weights / weights.mean()) @ centred + np.eye(6)
    found = leverage_shares(features, [1, 3, 2], rows, 1e-6 * weights)
    for row, shares in zip(rows, found, strict=True):
        terms = centred[row] * np.linalg.solve(moment, centred[row])
        own = np.maximum([terms[0], terms[1:4].sum(), terms[4:].sum()], 0)
        assert shares == pytest.approx(own / own.sum(), abs=1e-5)


def test_two_columns_that_say_the_same_share_the_credit():
    job = one_hot([2, *[0, 1] * 100], 3)
    noise = np.random.default_rng(0).random((201, 1), np.float32)
    [shares] = leverage_shares(np.c_[job, noise, job], [3, 1, 3], FIRST)
    assert shares == pytest.approx([0.5, 0, 0.5], abs=0.03)


def test_a_value_counts_as_rare_among_the_rows_that_the_training_pulls_on():
    features = np.zeros((200, 2), np.float32)
    features[:20, 0], features[[0, *range(100, 104)], 1] = 1, 1
    pull = np.ones(200)
    pull[1:20] = 0
    assert leverage_shares(features, [1, 1], FIRST).argmax() == 1
    assert leverage_shares(features, [1, 1], FIRST, pull).argmax() == 0
    assert leverage_shares(features, [1, 1], FIRST, 0 * pull).argmax() == 1


@pytest.mark.parametrize("end", [0, 1])
def test_bins_see_the_end_of_a_range_but_not_one_that_many_share(end):
    rng = np.random.default_rng(0)
    features = np.c_[rng.random(1000), one_hot(np.arange(1000) % 20, 20)].astype(np.float32)
    features[0, 0] = end
    assert leverage_shares(features, [1, 20], FIRST).argmax() == 1
    assert leverage_shares(features, [1, 20], FIRST, binned=[0]).argmax() == 0
    features[:300, 0] = end
    assert leverage_shares(features, [1, 20], FIRST, binned=[0]).argmax() == 1


def test_a_wide_table_needs_no_square_of_its_width_in_memory():
    features = np.zeros((300, 8001), np.float32)
    features[:, 0] = np.random.default_rng(0).random(300)
    features[np.arange(300), [8000, *[1] * 299]] = 1
    tracemalloc.start()
    [shares] = leverage_shares(features, [1, 8000], FIRST)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert shares[1] > 0.95
    assert peak < 100e6  # The square would take 512 MB.


def test_a_row_like_all_others_has_no_shares():
    assert not leverage_shares(np.ones((3, 2), np.float32), [1, 1], FIRST, binned=[0]).any()
