import numpy as np
import pytest
from scipy.special import expit
from support import gaussian_games

from fairgain.audit.analysis import analyze
from fairgain.audit.config import Bounds
from fairgain.audit.guesses import risk_of_guesses, wrong_guesses


@pytest.mark.parametrize("epsilon", [0, 1])
def test_randomised_response_is_exceeded_at_about_the_level(epsilon):
    rng = np.random.default_rng(0)
    member = rng.random((400, 4000)) < 0.5
    score = (member == (rng.random(member.shape) < expit(epsilon))) + 0.0
    risk = risk_of_guesses(wrong_guesses(member, score), 400, 0, 0.05)
    assert 0.01 < (risk > epsilon).mean() <= 0.055
    assert np.median(risk) >= 0.7 * epsilon


def test_it_certifies_small_risks_that_the_band_alone_does_not():
    games = gaussian_games(np.random.default_rng(0), np.repeat([0, 0.6], 50), 400, offset=3)
    alone, both = (analyze(games, Bounds(), seed=0, guessing=each) for each in (False, True))
    assert not both.risk_overall[:50].any()
    assert (both.risk_overall > 0).sum() > 40 > 25 > (alone.risk_overall > 0).sum()
