"""A model's own figures, against those of the population that its rows come from."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import expit, ndtri, softmax
from sklearn.metrics import roc_auc_score

from fairgain.data.dataset import Records
from fairgain.data.schema import Schema, Target
from fairgain.privacy.figures import NoisyTable
from fairgain.privacy.histograms import Noise
from fairgain.release.measuring import Group, Measuring, measured
from fairgain.release.model import Model
from fairgain.report.train.wording import verdict

RUNS = 40


@dataclass(frozen=True, kw_only=True)
class Given(Model):
    """Its features are its logits."""

    def _logits(self, features):
        return features

    def _own_chances(self, features):
        return softmax(features, axis=1)

    _library = _weights = _open_weights = None


def measure(records, seed, mu=0.24, groups=None, target=None, rows=1, **more):
    width = records.features.shape[1]
    model = Given(
        classes=() if target else tuple("abcde"[:width]),
        epsilon_upper=1,
        epsilon_scope="",
        _shape=(width,),
        _schema=Schema(target=target),
        **more,
    )
    noise = Noise(mu, rows, np.random.default_rng([seed, 1]))
    return measured(model, Measuring(records, groups or {}), noise, may_shift=True)


def two_classes(rows, seed, skill=2.0):
    """The model is three times too sure, and leans to the first class."""
    rng = np.random.default_rng(seed)
    hint = rng.normal(size=rows)
    labels = (rng.random(rows) < expit(skill * hint - 2)).astype(np.int64)
    return Records(np.column_stack([0 * hint, 6 * hint - 9]), labels)


def holds(found, name, truth):
    low, high = found[f"{name}_interval"]
    return low <= truth <= high


@pytest.mark.parametrize(("rows", "mu"), [(300, 0.65), (4000, 0.24), (50_000, 2)])
def test_the_intervals_hold_the_populations_figures(rows, mu):
    hint, held, errors = ndtri((np.arange(20_000) + 0.5) / 20_000), [], []
    positive, everyone = expit(2 * hint - 2), np.column_stack([0 * hint, 6 * hint - 9])
    auc = roc_auc_score(
        np.repeat([0, 1], len(hint)),
        np.tile(hint, 2),
        sample_weight=np.append(1 - positive, positive),
    )
    for seed in range(RUNS):
        model = measure(two_classes(rows, seed), seed, mu)
        says_so, found = model.predict(everyone) == "b", model.quality
        held.append(
            [
                holds(found, "auc", auc),
                holds(found, "accuracy", np.where(says_so, positive, 1 - positive).mean()),
                holds(found, "majority_accuracy", 1 - positive.mean()),
                holds(found["classes"][1], "recall", np.average(says_so, weights=positive)),
            ]
        )
        errors.append([found["auc"] - auc, np.diff(found["auc_interval"])[0]])
    assert (np.mean(held, axis=0) >= 0.85).all()
    assert np.mean(held) >= 0.92
    bias, width = np.mean(errors, axis=0)
    assert abs(bias) < width / 5 < 1.1 / rows**0.5


def test_calibration_makes_the_probabilities_true_and_keeps_the_ranking():
    fresh, model = two_classes(100_000, 999), measure(two_classes(4000, 0), 0)
    true, chances = expit((fresh.features[:, 1] + 9) / 3 - 2), model.predict_proba(fresh.features)
    assert np.abs(chances[:, 1] - true).mean() < 0.03
    assert np.abs(model._own_chances(fresh.features)[:, 1] - true).mean() > 0.12
    assert (np.diff(chances[np.argsort(true), 1]) >= 0).all()
    assert model.quality["calibration_error"] < 0.05


def test_many_classes_get_a_temperature_and_each_its_recall():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(5000, 5))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    model = measure(Records(3 * logits, labels), 0)
    assert model._calibration.slope == pytest.approx(1 / 3, rel=0.25)
    assert holds(model.quality, "accuracy", (logits.argmax(axis=1) == labels).mean())
    assert [each["class"] for each in model.quality["classes"]] == list("abcde")


def test_a_group_on_which_the_model_fails_is_shown():
    parts = two_classes(4000, 0), two_classes(3000, 1, skill=0), two_classes(500, 2)
    records = Records(
        *map(np.concatenate, zip(*((p.features, p.labels) for p in parts), strict=True))
    )
    codes = np.repeat([0, 1, -1], list(map(len, parts)))
    good, bad = measure(records, 0, 0.6, {"town": Group(("x", "y"), codes)}).quality["groups"]
    assert (good["column"], good["value"], bad["value"]) == ("town", "x", "y")
    assert holds(bad, "auc", 0.5)
    assert good["auc_interval"][0] > bad["auc_interval"][1]
    assert good["measured_rows"] == pytest.approx(4000, abs=50)


@pytest.mark.parametrize(
    ("rows", "skill", "mu", "words"),
    [
        (4000, 2, 0.24, "is better than always answering"),
        (20_000, 0.4, 0.24, "ranks people better than chance"),
        (4000, 0, 0.24, "NO BETTER THAN GUESSING"),
        (40, 2, 0.003, "Too few rows"),
        (0, 2, 0.65, "Too few rows"),
    ],
)
def test_it_says_plainly_what_the_model_is_worth(rows, skill, mu, words):
    assert words in verdict(measure(two_classes(rows, 0, skill), 0, mu).quality)


def test_a_model_that_serves_flipped_answers_is_measured_by_them():
    records = two_classes(20_000, 0)
    plain, flipped = (
        measure(records, 0, 2, **own).quality for own in ({}, {"defense": "flip20", "_key": b"k"})
    )
    assert flipped["accuracy"] == pytest.approx(0.2 + 0.6 * plain["accuracy"], abs=0.01)
    assert not {"auc", "calibration_error"} & set(flipped)


def test_a_regressions_intervals_hold_its_errors():
    held, target = [], Target(name="pay", low=0, high=800)
    for seed in range(RUNS // 2):
        rng = np.random.default_rng(seed)
        predicted = rng.normal(size=3000)
        found = measure(
            Records(predicted[:, None], predicted + rng.normal(0, 0.5, 3000)), seed, target=target
        ).quality
        truth = {"rmse": 50, "mean_error": 39.9, "median_error": 33.7, "guess_rmse": 111.8}
        held.append([holds(found, *each) for each in truth.items()])
        assert found["verdict"] == "better than guessing"
    assert (np.mean(held, axis=0) >= 0.85).all()


def test_noise_that_pushes_a_figure_past_its_end_gives_no_certainty():
    wrong_and_right = NoisyTable(np.array([-30.0, 130.0]), deviation=10, rows=1)
    recall = wrong_and_right.estimate(lambda tables: tables[:, 1] / tables.sum(axis=1))
    assert (recall.value, recall.high) == (1, 1)
    assert recall.low < 0.85
