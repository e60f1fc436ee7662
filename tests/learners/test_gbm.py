"""dp-gbm: the noise that it adds, what one row can move, and its booster."""

import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score
from support import ROOT

import fairgain
from fairgain.commands.train import run_train
from fairgain.data.config import DataConfig
from fairgain.data.given import load_given
from fairgain.learners.gbm import kernels
from fairgain.learners.gbm.columns import Number
from fairgain.learners.gbm.cuts import private_cuts
from fairgain.learners.gbm.learner import DPGBM
from fairgain.learners.protocol import TrainingSet
from fairgain.privacy.histograms import Noise

pytestmark = pytest.mark.filterwarnings("ignore:column .* which the model does not know")
LABELS = {"two": 2, "three": 3, "amount": 1}


def people(rows, seed=0):
    """Every kind of column. The label needs a bend, a pair, a gap, a date and a word."""
    rng = np.random.default_rng(seed)
    pay, job = rng.lognormal(8, 2, rows), rng.choice(list("abcd"), rows)
    day, angry, unsaid = rng.integers(400, size=rows), *(rng.random((2, rows)) < 0.3)
    effect = np.abs(np.log(pay) - 8) - 1.6 + np.where(job < "c", 1, -1) * (day - 200) / 130
    effect += 1.5 * angry - 1.5 * unsaid
    seen = effect + rng.logistic(size=rows)
    return pd.DataFrame(
        {
            "pay": pay,
            "job": job,
            "day": (np.datetime64("2020-01-01") + day).astype(str),
            "age": np.where(unsaid, np.nan, rng.integers(18, 80, rows)),
            "remark": np.where(angry, "this is awful", "this is fine"),
            "two": seen > 0,
            "three": np.array(["low", "mid", "top"])[np.digitize(seen, [-1, 1])],
            "amount": 500 + 40 * seen,
        }
    ), effect


def options(label):
    return {"label": label, "text": "remark", "ignore": [each for each in LABELS if each != label]}


def training_set(label, rows=600):
    dataset = load_given(people(rows)[0], DataConfig(source="table", **options(label)))
    return TrainingSet(dataset.records(np.arange(rows)), rows - 6, LABELS[label], dataset.schema)


@pytest.mark.parametrize("label", LABELS)
def test_each_release_has_the_sensitivity_and_the_noise_that_the_claim_counts(label, monkeypatch):
    """The releases are replayed with one more row, so that both trainings take the same path."""
    data, learner, real, tape = training_set(label), DPGBM(epsilon=3, paired=3), Noise.added_to, []
    data.records.features[-3:] = [[0], [1], [1e30]]
    data.records.labels[-3:] = 1e6 if label == "amount" else 1

    def recording(noise, exact):
        tape.append((np.array(exact, float), real(noise, exact), noise.mu))
        return tape[-1][1]

    monkeypatch.setattr(Noise, "added_to", recording)
    learner.fit(data, np.zeros((1, 6), bool), [0], "cpu")
    assert 0.9 < sum(mu**2 for *_, mu in tape) / learner.mu**2 <= 1
    noise = np.concatenate([mu * (noisy - exact).ravel() for exact, noisy, mu in tape])
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.02)

    moves = []

    def replaying(noise, exact):
        before, noisy, mu = next(replayed)
        assert noise.mu == mu
        moves.append(np.linalg.norm(exact - before))
        return noisy

    monkeypatch.setattr(Noise, "added_to", replaying)
    for member in np.eye(6, dtype=bool):
        replayed = iter(tape)
        learner.fit(data, member[None], [0], "cpu")
    assert len(moves) == 6 * len(tape)
    assert 0.99 < max(moves) <= 1


@pytest.mark.parametrize("classes", [2, 3, 20])
def test_a_rows_gradient_is_unbiased_and_its_worst_label_reaches_the_bound(classes):
    scores = np.random.default_rng(0).normal(size=(classes, 500)) * np.geomspace(0.01, 300, 500)
    scores = (scores[1:] if classes == 2 else scores).astype(np.float32)
    parts = np.empty((classes, 2 * len(scores), 500), np.float32)
    fill = kernels.of_two_classes if classes == 2 else kernels.of_many_classes
    for label, own in enumerate(parts):
        fill(scores, np.full(500, label, np.float32), own)
    worst = np.linalg.norm(parts.astype(float), axis=1).max(axis=0)
    assert 0.9999 < worst.min() <= worst.max() <= 1
    chances = expit([-scores[0], scores[0]]) if classes == 2 else softmax(scores, axis=0)
    assert np.abs((chances[:, None] * parts[:, : len(scores)]).sum(axis=0)).max() < 1e-3


def test_its_level_is_the_epsilon_of_the_gaussian_accountant():
    from dp_accounting import get_epsilon_gaussian

    for epsilon, rows in ((0.3, 1), (3, 1), (1, 5)):
        learner = DPGBM().with_epsilon(epsilon, 1000, 1e-5, rows)
        assert get_epsilon_gaussian(1 / (rows * learner.mu), 1e-5) == pytest.approx(epsilon, 1e-3)
        assert learner.guarantee(1000, 1e-5, rows).epsilon <= epsilon


def test_canaries_refute_a_tenth_of_the_noise_but_not_the_claim():
    script = runpy.run_path(str(ROOT / "benchmarks/dp_gbm.py"))
    assert (
        script["certified"](DPGBM(), 400)
        < 1
        < script["certified"](script["TenthOfTheNoise"](), 400)
    )


@pytest.mark.parametrize(
    ("middle", "spread"),
    [(2015, 3), (0, 1e-3), (-5e9, 1e8), (19_000, 2), (40.71, 0.005), (1.7e18, 1e15), (1e-7, 1e-8)],
)
def test_cuts_divide_numbers_of_any_size_and_place(middle, spread):
    rng = np.random.default_rng(0)
    values = np.sort(rng.normal(middle, spread, 20_000)).astype(np.float32)
    found = private_cuts(Number(0), values, np.ones(20_000), Noise(0.05, 1, rng), 20)
    assert np.diff(np.searchsorted(values, found.cuts), prepend=0, append=20_000).max() < 4000


@pytest.mark.parametrize("label", LABELS)
def test_the_booster_is_the_model_that_the_games_score(label):
    data = training_set(label, 3000)
    models = DPGBM(epsilon=20, paired=4).fit(data, np.ones((1, 6), bool), [0], "cpu")
    booster, features = models.for_use(data)[0], data.records.features
    [logits] = models.scores(features)
    expected = data.schema.target.unscaled(logits) if label == "amount" else softmax(logits, axis=1)
    stock = xgboost.Booster(model_file=booster.save_raw("json"))
    rows = xgboost.DMatrix(features[:200], feature_names=stock.feature_names)
    found = stock.predict(rows).reshape(200, -1)
    np.testing.assert_allclose(found, expected[:200, -found.shape[1] :], atol=1e-4, rtol=1e-4)
    shap = stock.predict(rows, pred_contribs=True).sum(axis=-1)
    np.testing.assert_allclose(shap, stock.predict(rows, output_margin=True), atol=1e-2)
    assert stock.feature_names[:2] == ["pay", "job=a"]


def test_a_fleets_model_is_the_one_that_trains_alone():
    data, members = training_set("two"), np.random.default_rng(0).random((3, 6)) < 0.5
    fleet = DPGBM().fit(data, members, [4, 5, 6], "cpu").scores(data.records.features)
    rows = np.flatnonzero(data.included(members)[1])
    own = replace(data, records=data.records[rows], base_size=len(rows), planned_size=data.size)
    [alone] = DPGBM().fit(own, members[:1, :0], [5], "cpu").scores(data.records.features)
    np.testing.assert_array_equal(fleet[1], alone)


@pytest.fixture(scope="module")
def tables():
    return people(12_000)[0], *people(4000, seed=1)


def test_the_default_model_comes_near_the_best_possible_and_knows_its_columns(tables, tmp_path):
    table, new, effect = tables
    table = table.assign(dice=np.arange(len(table)) % 6)
    model = fairgain.train(table, epsilon=2, out=tmp_path, track=False, **options("two"))
    [entry] = json.loads((tmp_path / "summary.json").read_text())["results"]
    assert (entry["learner"], 1.99 < model.epsilon_upper <= 2) == ("dp-gbm", True)
    chances = fairgain.TreeModel.load(tmp_path).predict_proba(new.assign(dice=1))[:, 1]
    assert roc_auc_score(new["two"], chances) > roc_auc_score(new["two"], effect) - 0.025
    assert chances.mean() == pytest.approx(expit(effect).mean(), abs=0.01)
    assert min(model.importances, key=model.importances.get) == "dice"
    assert "ε: 2.00" in repr(model)
    assert "<td>auc</td>" in model._repr_html_()
    with pytest.warns(UserWarning, match="'age' is outside the model's range, 8 to 256"):
        model.predict(new.assign(dice=1, age=14_600))


def test_it_learns_many_classes_and_a_quantity(tables):
    table, new, effect = tables
    three, amount = (fairgain.train(table, epsilon=2, **options(n)) for n in ("three", "amount"))
    best = (np.where(effect > 0, "top", "low") == new["three"]).mean()
    assert (three.predict(new) == new["three"]).mean() > best - 0.03
    errors, least = amount.predict(new) - new["amount"], 40 * np.pi / 3**0.5
    assert np.sqrt(np.mean(errors**2)) < 1.1 * least


@pytest.mark.parametrize("lowest", [0, -10, -20, -30])
def test_a_label_far_from_the_middle_of_its_range_is_no_worse_than_its_mean(lowest):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1500, 12))).add_prefix("x")
    table["y"] = np.append([lowest, lowest + 100], rng.normal(size=1498))
    options = {"label": "y", "task": "regression", "epsilon": 3, "public_values": True}
    models = (fairgain.train(table, **options) for _ in range(3))
    errors = [model.predict(table[2:]) - table["y"][2:] for model in models]
    assert np.mean(np.square(errors)) ** 0.5 < 1.1


def test_a_regression_learns_a_large_effect_in_a_small_group():
    rng = np.random.default_rng(0)
    is_special = rng.random(20_000) < 0.03
    table = pd.DataFrame({"kind": is_special, "y": 100 * is_special + rng.normal(size=20_000)})
    predicted = fairgain.train(table, label="y", task="regression", epsilon=1).predict(table)
    assert predicted[is_special].mean() == pytest.approx(100, abs=10)


def test_the_types_that_are_chosen_do_not_change_what_the_reading_spends():
    given = {
        "label": "two",
        "task": "classification",
        "epsilon": 3,
        "rows": 1000,
        "progress": False,
    }
    tables = (
        people(1000)[0][[name, "two"]].set_axis(["x", "two"], axis=1) for name in ("pay", "job")
    )
    first, second = (run_train(each, **given).summary["results"][0]["ledger"] for each in tables)
    assert first == second


def test_it_covers_whole_people_with_as_many_times_the_noise(tables, tmp_path):
    table = tables[0].assign(who=lambda each: each.index // 4)
    given = {"user": "who", "rows_per_person": 4, "out": tmp_path, "track": False}
    fairgain.train(table, epsilon=2, **options("two"), **given)
    [entry] = json.loads((tmp_path / "summary.json").read_text())["results"]
    assert (
        4 * DPGBM(**entry["settings"]).mu < DPGBM(epsilon=2).mu < 5 * DPGBM(**entry["settings"]).mu
    )


@pytest.mark.parametrize(
    ("given", "kind"),
    [({}, "TreeModel"), ({"epochs": 1}, "NetworkModel"), ({"method": "boundary"}, "NetworkModel")],
)
def test_an_option_of_networks_still_means_the_network(given, kind):
    table = people(600)[0][["pay", "job", "two"]]
    assert type(fairgain.train(table, label="two", epsilon=5, **given)).__name__ == kind


def test_it_is_a_learner_of_every_study():
    table = people(300)[0][["pay", "job", "two"]]
    given = {"label": "two", "learner": "dp-gbm", "workers": 1, "track": False}
    census = fairgain.run_census(
        table, epsilon=1e3, models=12, confirm=4, games=4, out="c", **given
    )
    assert census.results.loc[0, ["level", "leak_detected"]].tolist() == [1e3, True]
    assert "dp-gbm" in repr(census)
    assert "exposed_high" in census._repr_html_()
    audit = fairgain.run_audit(table, games=4, users=4, select="random", out="a", **given)
    assert audit.results["epsilon_upper"].tolist() == pytest.approx([1, 3], rel=1e-4)
    groups = fairgain.run_groups(
        table, group="job", runs=2, sweep={"epsilon": [5]}, out="g", **given
    )
    assert groups.results["method"].tolist() == ["non-private", "dp-gbm"]
    assert "does not explain their costs" in (page := Path("g/report.html").read_text())
    assert "Why groups lose" not in page
    with pytest.raises(fairgain.InputError, match="dpsgd-f is for networks"):
        fairgain.run_groups(table, group="job", method="dpsgd-f", **given)
    found = fairgain.run_calibrate(table, label="two", max_advantage=0.3, workers=1)
    assert "--learner dp-gbm --max-advantage 0.3" in found.summary["results"][0]["train_command"]
