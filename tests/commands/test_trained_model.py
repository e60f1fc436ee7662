"""A trained model is read rightly, from wherever it is kept, or is refused with the cause."""

import json
from pathlib import Path
from types import SimpleNamespace

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import torch
import xgboost
from scipy.special import expit, softmax
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from torch import nn

import fairgain
from fairgain.progress import Progress
from fairgain.report.trained import findings
from fairgain.studies.census.attack import attacks_on_models
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.setup import read_census

COLUMNS = ["net pay", "age"]
FEW = {"label": "y", "models": 12, "confirm": 0, "workers": 1, "progress": False, "track": False}


def rows(seed, classes=("bad", "good"), count=150):
    """The class follows the first column, with noise."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(count, 2)), columns=COLUMNS)
    noisy = table["net pay"] + rng.normal(size=count) / 2
    return table.assign(y=np.array(classes)[pd.qcut(noisy, len(classes), labels=False)])


TRAIN, TEST = rows(0), rows(1)
X, GOOD, BOTH = TRAIN[COLUMNS], (TRAIN["y"] == "good").astype(int), pd.concat([TRAIN, TEST])


def census(model, train=TRAIN, test=TEST, **options):
    result = fairgain.run_census(train, model=model, held_out=test, **FEW | options)
    return result.summary["results"][0]


def asked(model, train=TRAIN, test=TEST, **options):
    """The probabilities that a census would attack, by class, and its warnings. Nothing trains."""
    config = CensusConfig.parse({"data": train, "model": model, "held_out": test} | FEW | options)
    progress = Progress(quiet=True)
    planned = read_census(config, progress)
    [attack], prepared = attacks_on_models(config, planned, progress), planned.prepared
    order = np.append(prepared.split.base, prepared.split.test)
    chances = pd.DataFrame(softmax(attack.outputs, axis=1), order, prepared.dataset.classes)
    return chances.sort_index(), attack.notes


@pytest.fixture(autouse=True)
def _no_blind_attack(monkeypatch):
    """It is tested elsewhere, and would take most of the time here."""
    monkeypatch.setattr(
        "fairgain.studies.census.attack.blind_scores", lambda _, member: (0.0 * member, member)
    )


def test_reversed_classes_leak_as_much_as_sorted_ones():
    right, wrong = (DecisionTreeClassifier(random_state=0).fit(X, y) for y in (GOOD, 1 - GOOD))
    found = census(wrong)["model_attack"]
    assert found == census(right)["model_attack"]
    assert (found["accuracy_members"], found["references_know_members"]) == (1, False)


@pytest.mark.parametrize(
    ("classes", "codes"),
    [
        ((0, 1), (1, 0)),
        (("no", "yes"), ("rejected", "approved")),
        (("no", "yes"), ("N", "Y")),
        (("low", "mid", "high", "top"), (0, 1, 2, 3)),
        ((1, 2, 3), (3, 1, 2)),
    ],
)
def test_each_column_is_given_to_the_class_that_it_was_trained_for(classes, codes):
    train, test, coding = rows(0, classes), rows(1, classes), dict(zip(classes, codes, strict=True))
    model = LogisticRegression().fit(X, train["y"].map(coding))
    own = pd.DataFrame(model.predict_proba(BOTH[COLUMNS]), columns=model.classes_)
    chances, [note] = asked(model, train, test)
    for name, code in coding.items():
        np.testing.assert_allclose(chances[str(name)], own[code])
    assert "its classes are read that way" in note


@pytest.mark.parametrize("reverse", [False, True])
def test_a_model_that_favours_a_rare_class_is_not_judged_by_its_accuracy(reverse):
    train = TRAIN.assign(y=np.where(X["net pay"] + 2 * X["age"] > 3, "bad", "good"))
    labels = (train["y"] == "good") ^ reverse
    model = LogisticRegression(class_weight="balanced", C=0.01).fit(X, labels)
    chances, _ = asked(model, train)
    own = model.predict_proba(BOTH[COLUMNS])
    np.testing.assert_allclose(chances["good"], own[:, 0 if reverse else 1])


@pytest.mark.parametrize("weights", [(0, 0), (0, 50), (-30, 40)])
def test_a_model_that_noise_has_ruined_is_read_as_it_is_with_a_warning(weights):
    model = LogisticRegression().fit(X, TRAIN["y"])
    model.coef_ = np.array([weights], float)
    chances, [note] = asked(model)
    np.testing.assert_allclose(chances["good"], model.predict_proba(BOTH[COLUMNS])[:, 1], atol=1e-9)
    assert "too poor on its own training rows" in note


def linear(weights, bias=0.0):
    layer = nn.Linear(2, len(weights))
    layer.load_state_dict(
        {"weight": torch.tensor(weights).float(), "bias": torch.full((len(weights),), bias)}
    )
    return layer


def predicting(answer):
    return SimpleNamespace(predict=lambda table: answer(table["net pay"].to_numpy()))


@pytest.mark.parametrize(
    "model",
    [
        linear([[2, 0]]),
        nn.Sequential(linear([[2, 0]]), nn.Sigmoid()),
        nn.Sequential(linear([[1, 0], [3, 0]]), nn.Sigmoid()),
        nn.Sequential(linear([[-1, 0], [1, 0]]), nn.Softmax(1)),
        nn.Sequential(linear([[-1, 0], [1, 0]]), nn.LogSoftmax(1)),
        predicting(lambda pay: 2 * pay),
        predicting(lambda pay: expit(2 * pay)),
        predicting(lambda pay: expit(np.outer(pay, [-2, 2]))),
        SimpleNamespace(predict_proba=lambda table: expit(2 * table["net pay"])),
        SimpleNamespace(predict_proba=lambda table: expit(2 * table[["net pay"]])),
    ],
)
def test_every_form_of_one_model_gives_the_same_probabilities(model):
    chances, notes = asked(model)
    np.testing.assert_allclose(chances["good"], expit(2 * BOTH["net pay"]), atol=1e-5)
    assert notes == []


def test_small_logits_are_not_taken_for_probabilities():
    chances, _ = asked(linear([[0.05, 0]], bias=0.5))
    np.testing.assert_allclose(chances["good"], expit(0.05 * BOTH["net pay"] + 0.5), atol=1e-5)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (
            DecisionTreeClassifier().fit(X, np.resize(["cat", "dog"], len(X))),
            {},
            r"classes \(cat, dog\) are not the label's \(bad, good\)",
        ),
        (
            LogisticRegression().fit(X, GOOD),
            {"train": rows(0, (0, 1, 2)), "test": rows(1, (0, 1, 2))},
            "50 training rows have the label '2'",
        ),
        (LogisticRegression(class_weight={0: 1, 1: 2}).fit(X, 1 - GOOD), {}, "Its class_weight"),
        (predicting(lambda pay: pay > 0), {}, "gives classes, and no confidences"),
        (LinearRegression().fit(X, GOOD), {"learner": "xgboost"}, "gives no probabilities"),
        (
            SimpleNamespace(
                decision_function=lambda table: expit(table["net pay"]),
                predict=lambda table: table["net pay"] > 0,
            ),
            {},
            "decision_function gives probabilities",
        ),
        (
            linear([[2, 0]]),
            {"learner": nn.Sequential(nn.Linear(2, 1), nn.Sigmoid())},
            "ends in a sigmoid or a softmax",
        ),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(model, options, message):
    with pytest.raises(fairgain.InputError, match=message):
        asked(model, **options)


def test_a_frozen_part_that_no_setting_shows_is_found_by_its_effect():
    tree = DecisionTreeClassifier(random_state=0).fit(X, GOOD)
    model = make_pipeline(FunctionTransformer(tree.predict_proba), LogisticRegression())
    found = census(model.fit(X, GOOD))["model_attack"]
    assert found["references_know_members"]
    assert findings(found)[0].startswith("These figures are too low")


@pytest.mark.parametrize("library", [lightgbm, xgboost])
def test_a_native_booster_is_attacked_with_its_own_training(library):
    if library is lightgbm:
        settings = {"objective": "binary", "verbose": -1, "num_threads": 1, "min_data": 2}
        model, given = lightgbm.train(settings, lightgbm.Dataset(X, GOOD), 10), TEST[COLUMNS]
    else:
        settings = {"objective": "binary:logistic", "nthread": 1}
        model = xgboost.train(settings, xgboost.DMatrix(X, GOOD), 10)
        given = xgboost.DMatrix(TEST[COLUMNS])
    entry = census(model)
    right = (model.predict(given) > 0.5) == (TEST["y"] == "good")
    assert entry["learner"] == "Booster"
    assert entry["model_attack"]["accuracy_held_out"] == right.mean()


def test_a_text_pipeline_gets_its_one_column():
    def texts(table):
        words = (table["net pay"] * 9).round().astype(int) + 50
        return table.assign(note=[f"pay{n} again" for n in words], team="a")

    train, test = texts(TRAIN), texts(TEST)
    model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(train["note"], train["y"])
    entry = census(model, train, test, text="note")
    assert entry["model_attack"]["accuracy_held_out"] == model.score(test["note"], test["y"])
    assert entry["accuracy"] > 0.65
    with pytest.raises(fairgain.InputError, match="name that one alone with --text"):
        asked(model, train, test)


@pytest.mark.parametrize(("name", "save"), [("m.joblib", joblib.dump), ("m.skops", skops.io.dump)])
def test_a_file_is_opened_by_its_path_and_a_pickle_says_that_it_runs_code(name, save, capsys):
    save(model := DecisionTreeClassifier(max_depth=2).fit(X, GOOD), name)
    chances, _ = asked(name, progress=True)
    np.testing.assert_allclose(chances, model.predict_proba(BOTH[COLUMNS]), atol=1e-9)
    assert ("runs any code" in capsys.readouterr().err) == (name == "m.joblib")


def test_a_file_that_cannot_be_trusted_or_read_is_named():
    skops.io.dump(FunctionTransformer(json.dumps), "m.skops")
    Path("m.pkl").write_text("cut short")
    Path("m.onnx").touch()
    for name, message in (
        ("m.skops", "could run code: json.dumps"),
        ("m.pkl", "loading m.pkl raised"),
        ("m.onnx", "module:loader"),
    ):
        with pytest.raises(fairgain.InputError, match=message):
            asked(name)


def test_a_folder_of_train_is_its_own_reference_unless_another_is_named():
    own = {"learner": "dpboost", "budget": 7, "settings": {"my_n_trees": 3}}
    fairgain.train(TRAIN, label="y", out="m", track=False, progress=False, **own)

    def reference(**options):
        config = CensusConfig.parse({"data": TRAIN, "model": "m", "held_out": TEST} | FEW | options)
        [setting] = read_census(config, Progress(quiet=True)).settings
        return setting.name, setting.level, setting.learner.model_dump().get("my_n_trees")

    assert reference() == reference(learner="dpboost") == ("dpboost", 7, 3)
    assert reference(budget=2) == ("dpboost", 2, 3)
    assert reference(settings={"my_n_trees": 4}) == ("dpboost", 7, 4)
    assert reference(learner="xgboost") == ("xgboost", None, None)
