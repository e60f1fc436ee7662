"""The trees' mechanisms, measured on whole fits against the formulas of the two papers."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn.metrics import roc_auc_score
from support import make_training_set

from fairgain.data.config import DataConfig
from fairgain.data.dataset import Records
from fairgain.data.schema import Categories, Schema
from fairgain.data.sources import load_dataset
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.registry import make_learner
from fairgain.learners.trees.grid import to_bins


def fit(kind, data, models, **options):
    nobody = np.zeros((models, len(data.users)), dtype=bool)
    return make_learner(kind, options).fit(data, nobody, range(models), "cpu").models


NOTHING = TrainingSet(Records(np.zeros((0, 1), dtype=np.float32), np.zeros(0, dtype=int)), 0, 2)


def test_dpboost_leaf_noise_decays_and_ensembles_share_the_budget():
    options = {"total_budget": 6, "my_n_trees": 30, "inner_boost_round": 12}
    leaves = np.stack([each.leaves for each in fit("dpboost", NOTHING, 200, **options)])
    sensitivity = np.minimum(1 / 1.1, 2 * 0.9 ** (np.arange(30) % 12))
    # Three ensembles; half of a tree's ε for its leaves; learning rate 0.1; labels ±1 to 0 and 1.
    noise = leaves / (sensitivity / (6 / 3 / 2) * 0.1 / 2)[:, None]
    assert leaves.shape == (200, 30, 30)
    assert np.abs(noise).mean(axis=(0, 2)) == pytest.approx(1, abs=0.05)
    assert stats.kstest(noise.ravel(), "laplace").pvalue > 0.001
    assert len(np.unique(noise.round(9))) > 0.99 * noise.size


@pytest.mark.parametrize(("floor", "sensitivity"), [(500, 2 / 501.1), (0, 1 / 1.1)])
def test_dpxgboost_leaf_noise(floor, sensitivity):
    trained = fit("dpxgboost", NOTHING, 30, dp_epsilon_per_tree=3, min_child_weight=floor)
    noise = np.ravel([each.leaves for each in trained]) / (0.3 * sensitivity / 1.5)
    assert stats.kstest(noise, "laplace").pvalue > 0.001


@pytest.mark.parametrize(
    ("kind", "options", "target", "floor", "levels"),
    [
        (
            "dpboost",
            {"total_budget": 20, "my_n_trees": 1, "inner_boost_round": 1, "num_leaves": 5},
            1,
            0,
            3,
        ),
        (
            "dpxgboost",
            {
                "dp_epsilon_per_tree": 60,
                "n_trees": 1,
                "subsample": 1,
                "max_depth": 2,
                "min_child_weight": 8,
            },
            0.5,
            8,
            2,
        ),
    ],
)
def test_the_root_is_drawn_by_the_exponential_mechanism(kind, options, target, floor, levels):
    records = make_training_set(base=20, users=0, shape=(2,)).records
    features, labels = records.features, records.labels
    features = np.hstack([features, np.eye(2, dtype=np.float32)[np.arange(20) % 2]])
    number = {"name": "n", "low": 0, "high": 1, "marks_missing": False}
    schema = Schema(columns=(number, number, Categories(name="c", values=("a", "b"))))
    candidates = [(f, j / 32) for f in (0, 1) for j in range(1, 32)] + [(2, 0.5), (3, 0.5)]
    gradient = -target * (2 * labels - 1)
    utility = [
        sum(gradient[side].sum() ** 2 / (max(side.sum(), floor) + 0.1) for side in (left, ~left))
        for left in (features[:, feature] < cut for feature, cut in candidates)
    ]
    epsilon = next(iter(options.values())) / (2 * levels)
    expected = 4000 * softmax(epsilon * np.array(utility) / 6)
    trained = fit(kind, TrainingSet(Records(features, labels), 20, 2, schema), 4000, **options)
    roots = [candidates.index((each.feature[0, 0], each.threshold[0, 0])) for each in trained]
    counts, common = np.bincount(roots, minlength=len(candidates)), expected >= 5
    assert stats.chisquare(counts[common], expected[common], sum_check=False).pvalue > 0.001
    assert expected.max() > 5 * expected.mean()


def test_with_almost_no_noise_every_node_takes_its_best_split():
    data = make_training_set(base=400, users=0, shape=(3,))
    data.records.labels[::3] ^= 1
    options = {"n_trees": 1, "subsample": 1, "max_depth": 4, "min_child_weight": 0}
    [model] = fit("dpxgboost", data, 1, dp_epsilon_per_tree=1e6, **options)
    features, gradient = data.records.features, 0.5 - data.records.labels

    def sides(rows, feature, threshold):
        left = features[:, feature] < threshold
        return rows & left, rows & ~left

    def utility(*split):
        return sum(gradient[side].sum() ** 2 / (side.sum() + 0.1) for side in sides(*split))

    nodes = [np.ones(400, dtype=bool)]
    for rows, *split in zip(nodes, model.feature[0], model.threshold[0], strict=False):
        best = max(utility(rows, feature, j / 32) for feature in range(3) for j in range(1, 32))
        assert utility(rows, *split) == pytest.approx(best, abs=1e-3)
        nodes += sides(rows, *split)
    assert len(nodes) == 31


@pytest.mark.parametrize("gradients", ["clip", "filter"])
def test_with_almost_no_noise_leaves_are_those_of_a_slow_boosting_loop(gradients):
    data = make_training_set(base=300, users=0)
    data.records.labels[::7] ^= 1
    options = {"my_n_trees": 6, "inner_boost_round": 1, "num_leaves": 6, "learning_rate": 0.5}
    [model] = fit("dpboost", data, 1, total_budget=1e6, gradients=gradients, **options)
    features, score = data.records.features, np.zeros(300)
    for feature, threshold, leaves in zip(
        model.feature, model.threshold, model.leaves, strict=True
    ):
        leaf = []
        for row in features:
            node = 0
            while node < 5:
                node = 2 * node + (1 if row[feature[node]] < threshold[node] else 2)
            leaf.append(node - 5)
        gradient = score - (2 * data.records.labels - 1)
        used = np.abs(gradient) <= (1 if gradients == "filter" else np.inf)
        sums, counts = (np.bincount(leaf, used * each, 6) for each in (gradient.clip(-1, 1), 1))
        assert 2 * leaves == pytest.approx(-0.5 * sums / (counts + 0.1), abs=1e-4)
        score += 2 * leaves[leaf]
    assert np.abs(gradient).max() > 1


def test_rows_are_drawn_as_the_accounting_assumes():
    rng, rows = np.random.default_rng(0), 100_000
    drawn = [each for each, _ in make_learner("dpboost", {}).rounds(rows, rng)]
    shares = 0.1 * 0.9 ** np.arange(50) / (1 - 0.9**50)
    assert sorted(np.concatenate(drawn)) == list(range(rows))
    assert stats.chisquare(list(map(len, drawn)), rows * shares).pvalue > 0.001
    short = make_learner("dpboost", {"my_n_trees": 5}).rounds(rows, rng)
    assert sum(len(each) for each, _ in short) == rows
    drawn = [each for each, _ in make_learner("dpxgboost", {}).rounds(rows, rng)]
    uses = np.bincount(np.concatenate(drawn), minlength=rows)
    assert (uses.mean(), uses.var()) == pytest.approx((20 * 0.2, 20 * 0.2 * 0.8), rel=0.02)


@pytest.mark.parametrize(
    ("kind", "options", "least"),
    [
        ("dpxgboost", {"dp_epsilon_per_tree": 10}, 0.89),
        ("dpxgboost", {"dp_epsilon_per_tree": 1}, 0.86),
        ("dpboost", {"total_budget": 10}, 0.88),
    ],
)
def test_auc_on_full_adult(kind, options, least):
    adult = load_dataset(DataConfig(source="adult"))
    order = np.random.default_rng(0).permutation(len(adult))
    data, test = TrainingSet(adult.records(order[:39_073]), 39_073, 2, adult.schema), order[39_073:]
    bins = to_bins(adult.features[test])
    scores = [each.probability(bins) for each in fit(kind, data, 10, **options)]
    assert np.mean([roc_auc_score(adult.labels[test], each) for each in scores]) >= least
