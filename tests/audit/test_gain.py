import numpy as np
import pytest

from fairgain.audit.gain import gain, gain_interval


def games(right_in, n_in, right_out, n_out):
    member = np.arange(n_in + n_out) < n_in
    correct = np.concatenate([np.arange(n_in) < right_in, np.arange(n_out) < right_out])
    return member[:, None], ~member[:, None], correct[:, None]


@pytest.mark.parametrize(
    ("counts", "expected", "interval"),
    [  # Newcombe 1998, table II, method 10.
        ((56, 70, 48, 80), 0.2, (0.0524, 0.3339)),
        ((9, 10, 3, 10), 0.6, (0.1705, 0.8090)),
        ((0, 10, 0, 20), 0.0, (-0.1611, 0.2775)),
        ((10, 10, 0, 20), 1.0, (0.6791, 1.0)),
    ],
)
def test_published_intervals(counts, expected, interval):
    assert gain(*games(*counts)) == pytest.approx(expected)
    assert np.ravel(gain_interval(*games(*counts), 0.95)) == pytest.approx(interval, abs=5e-5)


def test_a_user_who_was_never_out_has_an_unknown_gain():
    assert gain(*games(5, 5, 0, 0)) == 0
    assert np.ravel(gain_interval(*games(5, 5, 0, 0), 0.95)).tolist() == [-1, 1]
