import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import chisquare, laplace
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from support import TINY, make_table

import fairgain
from fairgain.learners.fair import no_regret
from fairgain.learners.fair.descent import Descent
from fairgain.learners.fair.exponential import draw, losses_and_sensitivity
from fairgain.learners.fair.no_regret import Game
from fairgain.learners.fair.sample import Sample
from fairgain.learners.fair.thresholds import PAIRS, Performance, performance
from fairgain.privacy.fair import Budget, guarantee_fair, size_bound
from fairgain.privacy.gaussian import delta_gaussian


def population(rows, seed=0):
    """Group 1 has fewer positives, so the most accurate classifier misses more of them."""
    rng = np.random.default_rng(seed)
    groups = rng.integers(2, size=rows)
    labels = (rng.random(rows) < 0.6 - 0.35 * groups).astype(int)
    x = rng.normal(2 * labels - 1) + logit(0.6 - 0.35 * groups) / 2  # Half the true log-odds.
    return Sample(x[:, None].astype(np.float32), labels, groups, rows)


def logistic(features):
    return expit(2 * features[:, 0])


class Recording:
    """A generator that notes the scale of its noise."""

    def __init__(self):
        self._rng, self.scales = np.random.default_rng(0), []

    def __getattr__(self, name):
        def noisy(centre, scale):
            self.scales.append(scale)
            return getattr(self._rng, name)(centre, scale)

        return noisy


def test_errors_and_gaps_are_those_of_a_plain_loop():
    sample = population(200)
    scores, y, a = logistic(sample.features), sample.labels, sample.groups
    known = performance(scores, sample, [0, 1])
    for number in range(0, len(PAIRS), 37):
        says = scores > PAIRS[number][a]
        gaps = [says[(y == k) & (a == 0)].mean() - says[(y == k) & (a == 1)].mean() for k in (0, 1)]
        assert known.errors[number] == pytest.approx((says != y).mean())
        assert known.gaps[number] == pytest.approx(gaps)


@pytest.mark.parametrize("compared", [[1], [0, 1]])
def test_no_neighbour_moves_a_loss_by_more_than_the_sensitivity(compared):
    rng, moves = np.random.default_rng(0), []
    for seed in range(200):
        whole = population(rows := rng.integers(4, 60), seed)
        scores = rng.choice([0.0, 1.0], rows)

        def known(part, whole=whole, scores=scores, rows=rows):
            own = Sample(whole.features[part], whole.labels[part], whole.groups[part], rows)
            return performance(scores[part], own, compared)

        before = known(np.arange(1, rows))
        losses, sensitivity = losses_and_sensitivity(before, before.smallest_cell)
        for part in (np.arange(rows), np.arange(2, rows), np.arange(rows - 1)):
            after, _ = losses_and_sensitivity(known(part), 0)
            moves.append(np.abs(after - losses).max() / sensitivity)
    assert max(moves) == pytest.approx(1)


def test_draws_follow_the_exact_distribution_with_the_bound_integrated_out():
    losses = np.array([0.2, 0.25, 0.3, 0.45, 0.6])
    known = Performance(losses - 0.1, np.full((5, 1), -0.1), smallest_cell=30, divisor=100)
    rng = np.random.default_rng(0)
    draws = np.bincount([draw(known, Budget(2, 1e-6), rng)[0][0] for _ in range(6000)])
    bounds = laplace(30 - math.log(1e6)).ppf((np.arange(20_000) + 0.5) / 20_000)
    spreads = np.where(bounds > 3, 2 / (bounds - 1), 1) + 1 / 100
    weights = np.exp(-losses / (2 * spreads[:, None]))
    exact = (weights / weights.sum(axis=1, keepdims=True)).mean(axis=0)
    assert chisquare(draws, 6000 * exact).pvalue > 0.01
    assert chisquare(draws, 6000 * exact**2 / (exact**2).sum()).pvalue < 1e-6


def test_the_bound_is_too_high_with_probability_half_delta():
    rng = np.random.default_rng(0)
    high = [size_bound(50, Budget(0.5, 0.2), rng) > 50 for _ in range(5000)]
    assert np.mean(high) == pytest.approx(0.1, abs=0.015)


def test_the_finite_games_noise_composes_to_its_budget():
    sample, rng = population(4000), Recording()
    known = performance(logistic(sample.features), sample, [1])
    _, bound = no_regret.play_finite(known, Game(rounds=40, alpha=0), Budget(1, 1e-6), rng)
    of_bound, of_first_choice, of_audit, *later = rng.scales
    each = 2 / (bound - 1) / of_audit
    assert (len(later), set(later[1::2])) == (78, {of_audit})
    assert of_first_choice == pytest.approx(2 / 4000 / each)
    assert later[0] == pytest.approx(2 * (1 / 4000 + 0.2 * 2 / (bound - 1)) / each)
    rho = 80 * each**2 / 2
    assert 1 / of_bound + rho + 2 * math.sqrt(rho * math.log(2e6)) == pytest.approx(1)


def test_the_linear_games_noise_composes_to_its_budget():
    rng = Recording()
    no_regret.play_linear(population(500), [0, 1], Game(rounds=5), 1.0, Budget(1, 1e-6), rng)
    joint = sum(scale**-2 for scale in rng.scales) ** -0.5
    assert delta_gaussian(1, joint) == pytest.approx(1e-6, rel=0.01)


def test_a_record_moves_the_oracles_sum_by_at_most_the_clip():
    sample, rng = population(20), np.random.default_rng(0)
    sample.features[0], sums = 1e3, []
    for part in (slice(None), slice(1, None)):
        own = Sample(sample.features[part], sample.labels[part], sample.groups[part], 20)
        sums.append(Descent(own, 0.5, 1, rng).clipped_sum(own.labels, 1.0))
    assert np.linalg.norm(sums[0] - sums[1]) == pytest.approx(0.5, rel=1e-4)


def test_several_rows_cost_group_privacy():
    claim = guarantee_fair(Budget(0.5, 1e-8), "", 1e-5, rows=2)
    assert (claim.epsilon, claim.delta) == pytest.approx((1, 1e-8 * (1 + math.exp(0.5))))
    with pytest.raises(fairgain.InputError, match="lower its own"):
        guarantee_fair(Budget(1, 1e-6), "", 1e-5, rows=5000)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("Exponential", {"public_score": logistic}),
        ("Exponential", {"criterion": "equalised-odds"}),
        ("NoRegret", {"public_score": logistic}),
        ("NoRegret", {"hypotheses": "linear"}),
        ("NoRegret", {"hypotheses": "linear", "criterion": "equalised-odds"}),
    ],
)
def test_estimators_close_a_gap_on_new_records(kind, options):
    train, test = population(20_000), population(20_000, seed=1)
    measured = {"sensitive_features": np.array(["a", "b"])[test.groups]}
    criterion = options.get("criterion", "equal-opportunity")
    assert fairgain.discrimination(test.labels, test.features[:, 0] > 0, **measured).gap > 0.13
    model = clone(getattr(fairgain, f"{kind}FairClassifier")(epsilon=2, random_state=0, **options))
    model.fit(train.features, train.labels, sensitive_features=np.array(["a", "b"])[train.groups])
    predicted = model.predict(test.features, **measured)
    found = fairgain.discrimination(test.labels, predicted, criterion=criterion, **measured)
    assert found.gap < 0.06
    accuracy = model.score(test.features, test.labels, **measured)
    assert (predicted == test.labels).mean() == pytest.approx(accuracy, abs=0.01)
    assert accuracy > 0.8
    assert model.epsilon_upper_ is None


def test_fresh_noise_earns_an_epsilon_and_a_tiny_group_a_warning():
    sample, model = population(30), fairgain.ExponentialFairClassifier(public_score=logistic)
    with pytest.warns(UserWarning, match="close to random"):
        model.fit(sample.features, sample.labels, sensitive_features=sample.groups)
    assert model.epsilon_upper_ == 1
    assert "public_score was made without" in model.epsilon_scope_
    with pytest.raises(fairgain.InputError, match="has 2, which was not seen in fit"):
        model.predict(sample.features, sensitive_features=sample.groups + 1)
    with pytest.raises(fairgain.InputError, match="two distinct values, but has 30"):
        model.fit(sample.features, sample.labels, sensitive_features=np.arange(30))


def test_a_seeded_mixture_draws_anew_for_each_row_and_cross_validates():
    sample, model = population(4000), fairgain.NoRegretFairClassifier(epsilon=3, random_state=0)
    X, y, groups = sample.features, sample.labels, {"sensitive_features": sample.groups}
    chances = model.fit(X, y, **groups).predict_proba(X, **groups)[:, 1]
    row = [np.abs(chances - 0.5).argmin()]
    drawn = [model.predict(X[row], sensitive_features=sample.groups[row]) for _ in range(200)]
    assert np.mean(drawn) == pytest.approx(chances[row[0]], abs=0.12)
    with config_context(enable_metadata_routing=True):
        assert cross_val_score(make_pipeline(model), X, y, cv=2, params=groups).min() > 0.75


@pytest.fixture
def frame():
    return make_table().assign(sex=["f", "m"] * 200)


def test_they_can_be_audited(frame):
    options = TINY | {"sigma": None, "epochs": None, "epsilon": 2, "settings": {"rounds": 3}}
    names = ["fair-exponential", "fair-no-regret", "fair-no-regret-linear"]
    result = fairgain.run_audit(
        frame, label="income", group="sex", learner=names, out="o", track=False, **options
    )
    assert result.results["learner"].tolist() == names
    assert (result.results["epsilon_upper"] == 2).all()
    assert not result.results["exceeds_claim"].any()
    assert "Private-FairNR" in Path("o/report.html").read_text()


def test_they_are_methods_of_a_group_audit_at_its_epsilon(frame):
    options = {"epochs": 1, "runs": 2, "workers": 1, "progress": False, "track": False}
    options |= {"method": ["dpsgd", "fair-no-regret"], "settings": {"alpha": 0.1}}
    fairgain.run_groups(frame, label="income", group="sex", sweep={"sigma": 9}, out="o", **options)
    summary = json.loads(Path("o/summary.json").read_text())
    for _, plain, fair in (summary["results"], summary["sweeps"]):
        assert (fair["epsilon_upper"], fair["settings"]["alpha"]) == (plain["epsilon_upper"], 0.1)
        low, high = fair["equal_opportunity_gap_interval"]
        assert low <= fair["equal_opportunity_gap"] <= min(high, fair["equalised_odds_gap"])
    assert "close to random" in fair["cautions"][0]
    assert "Error against the equal-opportunity gap" in Path("o/report.html").read_text()


def test_swapped_column_names_do_not_reuse_the_games_of_the_other_groups():
    rng = np.random.default_rng(0)
    table = make_table().assign(sex=rng.integers(2, size=400), race=rng.integers(2, size=400))
    options = {"label": "income", "group": "sex", "learner": "fair-exponential", "games": 4}
    options |= {"users": 4, "select": "random", "workers": 1, "progress": False}
    first, second = (
        fairgain.run_audit(each, **options).results["key"][0]
        for each in (table, table.rename(columns={"sex": "race", "race": "sex"}))
    )
    assert first != second


def test_a_score_that_looks_across_rows_cannot_move_the_others():
    """One extreme record would flip every other row's score."""

    def across(features):
        return np.where(features.max() > 50, 1 - logistic(features), logistic(features))

    sample = population(300)
    sample.features[0, 0] = 100
    model = fairgain.ExponentialFairClassifier(public_score=across)
    with pytest.raises(fairgain.InputError, match="must treat each row alone"):
        model.fit(sample.features, sample.labels, sensitive_features=sample.groups)
