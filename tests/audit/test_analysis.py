from dataclasses import replace

import numpy as np
import pytest
from support import gaussian_games

from fairgain.audit.analysis import analyze
from fairgain.audit.config import AnalysisConfig
from fairgain.audit.outcomes import Outcomes


def repeated_audits(shift, games, repeats):
    rng = np.random.default_rng(0)
    offset = rng.normal(0, 2, len(shift))
    for seed in range(repeats):
        outcomes = gaussian_games(rng, shift, games, offset)
        yield outcomes, analyze(outcomes, AnalysisConfig(), seed=seed), seed


def assert_covers(estimates, intervals):
    low, high = np.transpose(intervals)
    assert ((low <= np.mean(estimates)) & (np.mean(estimates) <= high)).mean() >= 0.9
    assert np.mean(high - low) < 2 * (2 * 1.96 * np.std(estimates))


@pytest.mark.parametrize("strongest", [1.0, 3.0])
def test_intervals_cover_the_mean_of_repeated_audits(strongest):
    audits, changes = [], []
    for outcomes, audit, seed in repeated_audits(np.linspace(0, strongest, 30), 400, 120):
        rounded = replace(outcomes, score=outcomes.score.round())
        audits.append(audit)
        changes.append(analyze(rounded, AnalysisConfig(), seed=seed).unfairness_change(audit))
    assert all(audit.leak_detected for audit in audits)
    assert_covers([a.unfairness for a in audits], [a.unfairness_interval for a in audits])
    assert_covers([a.risk.mean() for a in audits], [a.mean_risk_interval for a in audits])
    assert_covers([a.gain.mean() for a in audits], [a.mean_gain_interval for a in audits])
    assert_covers(*zip(*changes, strict=True))


def test_the_interval_of_one_users_risk_covers():
    audits = [audit for _, audit, _ in repeated_audits(np.ones(1), 500, 100)]
    assert_covers([a.risk[0] for a in audits], [a.mean_risk_interval for a in audits])


def test_without_a_leak_unfairness_is_large_but_no_leak_is_detected():
    audits = [audit for _, audit, _ in repeated_audits(np.zeros(100), 300, 100)]
    assert np.mean([audit.leak_detected for audit in audits]) <= 0.1
    assert np.median([audit.unfairness for audit in audits if audit.unfairness]) > 5
    ranges = [(audit.unfairness, *audit.chance.unfairness) for audit in audits if audit.unfairness]
    assert 0.9 <= np.mean([low <= value <= high for value, low, high in ranges]) < 1
    assert np.mean([audit.risk_simultaneous.any() for audit in audits]) <= 0.05


def test_absent_pairs_do_not_pass_for_a_leak():
    # Late games have higher scores, and a user who is mostly in plays mostly late ones.
    rng, late, detected = np.random.default_rng(0), np.arange(300)[:, None] >= 150, []
    for seed in range(40):
        often = rng.random(20) < 0.5
        played = rng.random((300, 20)) < np.where(late == often, 0.9, 0.2)
        member = played & (rng.random((300, 20)) < np.where(often, 0.7, 0.3))
        score = np.where(played, late + rng.normal(size=(300, 20)), -np.inf)
        audit = analyze(Outcomes(member, score, score > 0, played), AnalysisConfig(), seed=seed)
        detected.append(audit.leak_detected)
    assert np.mean(detected) <= 0.15


def test_one_exposed_user_among_many_is_a_leak():
    [(_, audit, _)] = repeated_audits(np.eye(100)[0] * 3, 1000, 1)
    assert audit.leak_detected
    assert 1 < audit.risk_simultaneous[0] < audit.risk_certified[0] < audit.risk[0]


def test_too_few_games_give_no_unfairness_and_say_why():
    [(_, audit, _)] = repeated_audits(np.ones(5), 4, 1)
    assert (audit.unfairness, audit.unfairness_interval, audit.leak_detected) == (None, None, False)
    assert "same risk" in audit.undefined


def test_two_games_give_no_interval():
    found = analyze(
        gaussian_games(np.random.default_rng(0), np.ones(50), 2), AnalysisConfig(), seed=0
    )
    assert (found.mean_gain_interval, found.mean_risk_interval) == (None, None)


def test_games_that_share_their_randomness_bound_nothing():
    outcomes = gaussian_games(np.random.default_rng(0), np.ones(3), 40)
    game = np.repeat(np.arange(40)[:, None], 3, axis=1)
    assert analyze(replace(outcomes, block=game), AnalysisConfig(), seed=0).risk.shape == (3,)
    with pytest.raises(ValueError, match="share their randomness"):
        analyze(replace(outcomes, block=game // 2), AnalysisConfig(), seed=0)


@pytest.mark.parametrize("users", [1, 7])
def test_draws_give_the_same_in_batches_as_one_by_one(users, monkeypatch):
    outcomes = gaussian_games(np.random.default_rng(0), np.linspace(1, 2, users), 40)
    found = []
    for draws in (1, 16):
        monkeypatch.setattr("fairgain.audit.resampling._BATCH_VALUES", draws * users * 40)
        audit = analyze(outcomes, AnalysisConfig(), seed=0)
        found.append([vars(audit.deviations), vars(audit.chance)])
    np.testing.assert_equal(*found)
