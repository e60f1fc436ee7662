import numpy as np
import pytest
from scipy.stats import norm

from fairgain import epsilon_lower_bound
from fairgain.audit.census.contrasts import contrast, leak_p_value, without_certainty
from fairgain.audit.census.estimates import Known, risk_at, separations
from fairgain.audit.census.fit import Answers
from fairgain.audit.census.leverage import unusualness
from fairgain.audit.census.together import count_interval, level_factor
from fairgain.game.designs import Blocks

EXPOSED = 0.715
"""The separation at which the risk is 1."""


def members(rng, rows, models=60):
    seeds = np.repeat(rng.integers(2**32, size=models // 4), 4)
    return np.stack(
        [Blocks().members(n, rows, np.random.default_rng(seed)) for n, seed in enumerate(seeds)]
    )


def scores(rng, member, shift, offset=0.0):
    """Of deviation 1: a part that a block shares, one that tilts a whole model, and a row's own."""
    models, rows = member.shape
    shared = np.repeat(rng.normal(size=(models // 4, rows)), 4, axis=0)
    tilt = rng.normal(size=(models, 4)) @ rng.choice([-0.5, 0.5], (4, rows))
    noise = 0.6 * shared + 0.48 * tilt + 0.64 * rng.normal(size=member.shape)
    return (offset + shift * member + noise).astype(np.float32)


def test_a_block_leaves_out_each_user_once_and_shares_one_seed():
    member = members(np.random.default_rng(0), 10, 4000)
    assert ((~member).reshape(-1, 4, 10).sum(axis=1) == 1).all()
    assert (~member).reshape(-1, 4, 10).mean(axis=0) == pytest.approx(0.25, abs=0.05)
    seeds = [Blocks().seed("stream", model) for model in range(8)]
    assert seeds == [seeds[0]] * 4 + [seeds[4]] * 4 != [seeds[0]] * 8


def test_a_contrast_is_the_plain_difference_and_its_variances_have_no_bias():
    rng = np.random.default_rng(0)
    member = members(rng, 5000, 12)
    score = scores(rng, member, 1.0)
    found = contrast(score, member)
    plain = score.mean(axis=0, where=member) - score.mean(axis=0, where=~member)
    assert found.shift == pytest.approx(plain, abs=1e-5)
    assert found.shift_variance.mean() == pytest.approx(plain.var(), rel=0.05)
    assert found.variance.mean() == pytest.approx(1, rel=0.15)


def similar_rows(rng, models, rows=500):
    """Return scores in which each row moves those that resemble it, and the true separations.

    A row's score is the sum of the members' pulls on it, as in a kernel regression.
    """
    place = rng.standard_t(4, size=(rows, 3))
    near = np.exp(-((place[:, None] - place) ** 2).sum(axis=2) / 2)
    pull = rng.choice([-1, 1], rows)[:, None] * near / near.sum(axis=0) ** 0.5
    pull *= np.sign(np.diag(pull))
    member = members(rng, rows, models)
    score = member @ pull - 0.75 * pull.sum(axis=0) + 0.4 * scores(rng, member, 0)
    others = (pull**2).sum(axis=0) - np.diag(pull) ** 2
    true = np.diag(pull) / np.sqrt(3 / 16 * others + 0.4**2)
    return score.astype(np.float32), member, np.log(near.sum(axis=0))[:, None], true


@pytest.mark.parametrize(("models", "runs", "within"), [(12, 8, 0.25), (60, 8, 0.1), (400, 3, 0.1)])
def test_similar_rows_leave_the_level_and_the_coverage_as_they_are(models, runs, within):
    estimated, truth, covered = [], [], []
    for seed in range(runs):
        score, member, traits, true = similar_rows(np.random.default_rng(seed), models)
        found = separations(score, member, Known(traits, np.arange(len(true))))
        top, exposed = np.argsort(-found.estimate)[:100], true > EXPOSED
        low, high = found.interval(0.95)
        count = found.chance_above(EXPOSED).sum()
        estimated.append([found.estimate.mean(), found.estimate[top].mean(), count])
        truth.append([true.mean(), true[top].mean(), exposed.sum()])
        covered += list(((low <= true) & (true <= high))[exposed])
    assert np.mean(estimated, axis=0) == pytest.approx(np.mean(truth, axis=0), rel=within)
    assert np.mean(covered) >= 0.9


def test_the_counts_interval_holds_the_truth_and_says_something():
    held, widths = 0, []
    for seed in range(10):
        score, member, traits, true = similar_rows(np.random.default_rng(seed), 60, rows=300)
        found = separations(score, member, Known(traits, np.arange(len(true))))
        factor = level_factor(score, member, found, EXPOSED, 0.95)
        chances = np.array([found.chance_above(EXPOSED * each) for each in (factor, 1 / factor)])
        low, high = count_interval(chances, np.ones(len(true), int), 0.95)
        held += low <= (true > EXPOSED).sum() <= high
        widths.append((high - low) / (true > EXPOSED).sum())
    assert held >= 9
    assert np.mean(widths) < 0.7


def test_gains_are_counted_where_scores_are_not_bell_shaped():
    rng = np.random.default_rng(8)
    member = members(rng, 1000, 200)
    score = (rng.exponential(size=member.shape) - 1.5 + 0.5 * member).astype(np.float32)
    fitted = separations(score, member, Known(np.zeros((1000, 1)), np.arange(1000)))
    true = np.exp(-1) - np.exp(-1.5)
    assert Answers.of(fitted, score > 0, member).gain.mean() == pytest.approx(true, rel=0.05)
    assert fitted.gain.mean() != pytest.approx(true, rel=0.15)


def test_estimates_beat_the_plain_difference_and_their_intervals_cover():
    rng, rows = np.random.default_rng(1), 3000
    trait, offset = rng.exponential(0.4, rows), rng.normal(size=rows)
    shift, member = trait * rng.lognormal(0, 0.3, rows), members(rng, rows)
    score = scores(rng, member, shift, offset)
    found = separations(score, member, Known(trait[:, None], np.arange(rows)))
    plain = score.mean(axis=0, where=member) - score.mean(axis=0, where=~member)
    assert np.std(found.estimate - shift) < 0.6 * np.std(plain - shift)
    low, high = found.interval(0.95)
    covered = (low <= shift) & (shift <= high)
    assert covered.mean() > 0.93
    assert covered[np.argsort(-shift)[:60]].mean() > 0.8
    assert np.median(high - low) < 3.92 * np.std(plain - shift)
    gain = norm.cdf(offset + shift) - norm.cdf(offset)
    assert np.corrcoef(found.gain, gain)[0, 1] > 0.9
    assert found.gain.mean() == pytest.approx(gain.mean(), rel=0.1)


def test_one_exposed_row_that_looks_like_all_others_is_found():
    rng, shift = np.random.default_rng(2), np.zeros(2000)
    shift[7], member = 5, members(rng, 2000)
    score = scores(rng, member, shift)
    found = separations(score, member, Known(np.zeros((2000, 1)), np.arange(2000)))
    assert found.estimate.argmax() == 7
    assert found.estimate[7] > 3
    assert np.delete(found.estimate, 7).max() < 0.5
    assert leak_p_value(score, member, np.arange(2000)) < 0.05


@pytest.mark.parametrize("rows_each", [1, 5])
def test_the_leak_test_keeps_its_level_on_skewed_scores_and_finds_a_small_leak(rows_each):
    rng, person = np.random.default_rng(3), np.repeat(np.arange(40), rows_each)

    def p_value(shift):
        member = members(rng, 40, 20)[:, person]
        score = rng.exponential(size=(20, 40))[:, person] ** 2 + shift * member
        return leak_p_value(score.astype(np.float32), member, person)

    assert np.mean([p_value(0) <= 0.1 for _ in range(400)]) <= 0.1
    assert np.mean([p_value(1) <= 0.1 for _ in range(50)]) > 0.8


def test_without_a_leak_nobody_is_exposed():
    rng = np.random.default_rng(4)
    member = members(rng, 2000)
    found = separations(
        scores(rng, member, 0), member, Known(rng.normal(size=(2000, 3)), np.arange(2000))
    )
    risk = risk_at(found.estimate, 1e-5, 0.05)
    assert np.quantile(risk, 0.99) < 0.1
    assert risk.max() < 1  # Above that, a person counts as exposed.
    assert found.estimate.mean() < 0.03


def test_exact_probabilities_put_the_memorised_first():
    member = members(np.random.default_rng(5), 200)
    memorised = np.arange(200) % 10 == 0
    score = np.where(member | ~memorised, np.inf, -708).astype(np.float32)
    found = separations(without_certainty(score), member, Known(np.zeros((200, 1)), np.arange(200)))
    assert found.estimate == pytest.approx(8 * memorised, abs=0.01)
    assert found.gain == pytest.approx(1 * memorised, abs=0.01)


def test_risk_lies_between_one_thresholds_bound_and_the_perfect_attacks():
    separation = np.array([1, 2, 3, 4])
    errors = np.round(500 * norm.cdf(-separation / 2))
    midway = [epsilon_lower_bound(fp=n, fn=n, n_out=500, n_in=500) for n in errors]
    perfect = epsilon_lower_bound(fp=0, fn=0, n_out=500, n_in=500)
    assert (midway < risk_at(separation, 1e-5, 0.05)).all()
    assert (np.diff(risk_at(np.linspace(0, 5, 50), 1e-5, 0.05)) > 0).all()
    assert risk_at(np.array([0, 8]), 1e-5, 0.05) == pytest.approx([0, perfect], abs=0.01)


def test_leverage_is_the_diagonal_of_the_ridge_hat_matrix():
    rng = np.random.default_rng(6)
    features, labels = rng.random((40, 3), np.float32), rng.integers(2, size=40)

    def hat(rows):
        inputs = np.column_stack([features[rows], np.ones(rows.sum())])
        return np.diag(inputs @ np.linalg.solve(inputs.T @ inputs + np.eye(4), inputs.T))

    found = unusualness(features, labels)
    assert found[:, 1] == pytest.approx(np.log(hat(labels >= 0)))
    assert found[labels == 1, 2] == pytest.approx(np.log(hat(labels == 1)))
