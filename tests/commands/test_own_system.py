"""The user's own pipeline, training function and trained model."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from lightgbm import LGBMClassifier
from opacus.accountants import PRVAccountant
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from support import ROOT, call, make_table, shard_times
from torch import nn
from xgboost import XGBClassifier

import fairgain
from fairgain.tracking.store import import_mlflow

QUIET = {"label": "income", "workers": 1, "progress": False, "track": False}
FEW = {"games": 4, "users": 4, "select": "random"}


def audit(data, **options):
    return fairgain.run_audit(data, **QUIET | FEW | options)


def census(data, **options):
    return fairgain.run_census(data, **QUIET | {"models": 12, "confirm": 0} | options)


def pipeline(age="age", job="job", last=None):
    steps = (StandardScaler(), [age]), (OneHotEncoder(handle_unknown="ignore"), [job])
    return make_pipeline(make_column_transformer(*steps), last or LogisticRegression())


@pytest.mark.parametrize("columns", [("age", "job"), (1, 0)])
@pytest.mark.parametrize("from_file", [False, True])
def test_a_pipeline_is_audited_as_its_owner_trains_it(columns, from_file, capsys):
    frame = make_table(1500)[["job", "age", "hours", "income"]]
    frame.to_csv("t.csv", index=False)
    own, new = pipeline(*columns), make_table(5000, seed=1)[frame.columns]
    own.fit(frame.iloc[:, :3].to_numpy() if columns[0] == 1 else frame.iloc[:, :3], frame["income"])
    given = new.iloc[:, :3].to_numpy() if columns[0] == 1 else new.iloc[:, :3]
    expected = roc_auc_score(new["income"], own.predict_proba(given)[:, 1])
    found = census("t.csv" if from_file else frame, learner=pipeline(*columns), progress=True)
    assert found.results["auc"][0] == pytest.approx(expected, abs=0.015)
    assert "gets the raw rows, as it has a ColumnTransformer" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("learner", "inputs"),
    [
        (
            XGBClassifier(
                n_estimators=5, monotone_constraints={"age": -1}, enable_categorical=True
            ),
            None,
        ),
        (LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1), "raw"),
    ],
)
def test_boosters_get_names_and_categories(learner, inputs, table):
    assert audit(table, learner=learner, inputs=inputs).results["auc"][0] > 0.85


def test_a_game_may_lack_a_class():
    frame = make_table()
    frame.loc[7, "income"] = "absent"
    result = audit(frame, learner=XGBClassifier(n_estimators=3), games=40, users=None, user_id="7")
    assert result.users["risk"][0] > 1


class Exact:
    """Right about everybody, in sorted order of the classes."""

    def predict_proba(self, features):
        return (features["age"].to_numpy()[:, None] % 3 == np.arange(3)) * 0.97 + 0.01


def noting(features, labels, seed):
    import builtins

    builtins.seen.append((features, labels, seed))
    return Exact()


def test_a_procedure_gets_the_frame_as_it_came_and_answers_in_sorted_order(monkeypatch):
    monkeypatch.setattr("builtins.seen", seen := [], raising=False)
    frame = make_table().astype({"job": "category", "hours": "float32"}).rename(index="r{}".format)
    frame = frame.assign(income=np.array([2, 10, 33])[frame["age"] % 3], who=frame.index, no=1)
    result = audit(frame, learner=fairgain.Procedure(noting), user="who", ignore="no")
    features, labels, _ = seen[0]
    pd.testing.assert_frame_equal(features, frame.loc[features.index, ["age", "job", "hours"]])
    pd.testing.assert_series_equal(labels, frame.loc[features.index, "income"])
    assert len({seed for *_, seed in seen}) == len(seen)
    assert (result.results["accuracy"][0], result.results["epsilon_upper"][0]) == (1, None)


def test_raw_rows_leave_the_games_of_other_learners_as_they_were(table):
    audit(table, learner="dpboost", budget=5, out="o")
    games = shard_times("o")
    both = audit(table, learner=["dpboost", pipeline()], budget=5, out="o")
    assert games.items() < shard_times("o").items()
    assert both.results["key"][0] in str(next(iter(games)))


def test_the_example_keeps_its_claim_and_fails_without_its_noise(table, monkeypatch):
    source = (ROOT / "examples/opacus_loop.py").read_text()
    example, accountant = runpy.run_path(ROOT / "examples/opacus_loop.py"), PRVAccountant()
    accountant.history = [
        (example["SIGMA"], 1 / example["STEPS"], example["STEPS"] * example["EPOCHS"])
    ]
    assert accountant.get_epsilon(example["DELTA"]) <= example["EPSILON"]
    Path("right_loop.py").write_text(source)
    Path("wrong_loop.py").write_text(source.replace("multiplier=SIGMA", "multiplier=SIGMA / 100"))
    options = "--canaries 12 --users 2 --select random --train-size 200 --games 400"
    for name, code in (("right", 0), ("wrong", 3)):
        command = f"audit adult --learner {name}_loop:procedure {options} --workers 1 --no-track"
        assert call(f"{command} --out {name}", monkeypatch) == code
    [entry] = json.loads(Path("wrong/summary.json").read_text())["results"]
    assert entry["exceeds_claim"]
    assert entry["max_risk_overall_user"].startswith("canary-")


def memorising(features, labels, seed):
    return pipeline(last=DecisionTreeClassifier(random_state=seed)).fit(features, labels)


def test_a_census_confirms_its_canaries_and_fails_a_false_claim():
    learner = fairgain.Procedure(memorising, epsilon=0.5)
    result = census(make_table(), learner=learner, canaries=4, confirm=2, games=100)
    canaries = result.people[result.people["user"].str.startswith("canary-")]
    assert canaries["risk_certified"].notna().sum() == 4
    assert (result.results["exceeds_claim"][0], result.passed) == (True, False)


@pytest.fixture
def forest():
    train, test = make_table(600), make_table(600, seed=1)
    steps = (OneHotEncoder(), ["job"]), ("passthrough", ["age", "hours"])
    model = make_pipeline(
        make_column_transformer(*steps), RandomForestClassifier(10, random_state=0)
    )
    return model.fit(train.drop(columns="income"), train["income"]), train, test


def test_the_attack_on_a_trained_model_beats_its_confidence_and_counts_as_sklearn_does(forest):
    model, train, test = forest
    result = census(train, model=model, held_out=test, models=24, out="o")
    found, records = result.summary["results"][0]["model_attack"], result.attack
    assert found["auc"] == pytest.approx(roc_auc_score(records["member"], records["lira"]))
    fpr, tpr, _ = roc_curve(records["member"], records["lira"], drop_intermediate=False)
    assert found["tpr_at_1pct"] == pytest.approx(tpr[fpr <= 0.01].max())
    assert found["tpr_at_01pct"] is None
    both = pd.concat([train, test])
    chances = model.predict_proba(both.drop(columns="income"))
    confidence = np.where(both["income"] == "high", chances[:, 0], chances[:, 1])
    assert found["auc_interval"][0] > roc_auc_score(records["member"], confidence)
    assert found["accuracy_held_out"] == model.score(test.drop(columns="income"), test["income"])
    assert (len(result.people), result.people["attack_score"].notna().all()) == (600, True)
    assert [note.partition(":")[0] for note in result.summary["notes"]] == ["check the copies"]
    assert f"The attack on “{found['model']}”" in Path("o/report.html").read_text()


def test_a_model_that_saw_neither_side_gives_chance_and_a_shift_is_named(forest):
    model, _, test = forest
    found = census(make_table(600, seed=2), model=model, held_out=test).summary["results"][0]
    low, high = found["model_attack"]["auc_interval"]
    assert low < 0.5 < high
    older = census(make_table(600, seed=2), model=model, held_out=test[test["age"] > 45])
    assert "an attack without the model tells them apart" in older.summary["notes"][0]


def test_a_model_comes_from_a_loader_from_mlflow_or_from_train(forest, monkeypatch):
    import_mlflow()
    import mlflow.sklearn

    model, train, test = forest
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    pd.to_pickle(model, "model.pkl")
    Path("my_loader.py").write_text(
        "import pandas\ndef load(): return pandas.read_pickle('model.pkl')"
    )
    mlflow.sklearn.save_model(
        model, "saved", pip_requirements=[], serialization_format="cloudpickle"
    )
    private = fairgain.train(
        train, learner="dpboost", budget=50, out="m", register="own", label="income"
    )
    monkeypatch.setattr("sys.path", [*sys.path])
    found = {}
    for source in ("my_loader:load", "saved", "m", "models:/own/1"):
        options = "--learner dpboost --budget 50" * (source[0] == "m" and "load" not in source)
        command = f"census train.csv --label income --model {source} --held-out test.csv {options}"
        assert (
            call(f"{command} --models 12 --confirm 0 --workers 1 --no-track --out o", monkeypatch)
            == 0
        )
        found[source] = json.loads(Path("o/summary.json").read_text())["results"][0]["model_attack"]
        assert found[source].pop("model") == source
        assert (found[source].pop("card") is None) == (found[source].pop("sha256") is None)
    assert found["m"].pop("claim")["epsilon_upper"] == private.epsilon_upper
    del found["models:/own/1"]["claim"]
    assert found["saved"] == found["my_loader:load"]
    assert found["m"] == found["models:/own/1"]
    assert found["m"]["accuracy_held_out"] == (private.predict(test) == test["income"]).mean()


def test_an_audit_attacks_a_trained_model_too(forest):
    model, train, test = forest
    result = audit(train, model=model, held_out=test, out="o")
    assert result.summary["results"][0]["model_attack"]["auc"] > 0.6
    assert len(pd.read_csv("o/model/attack.csv")) == 1200
    assert "model/attack.csv" in Path("o/report.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "m.pkl"}, "go together"),
        ({"model": "m.pkl", "held_out": make_table()}, "not found; give a .joblib"),
        ({"model": LogisticRegression(), "held_out": make_table()}, "the model raised"),
        (
            {"learner": fairgain.Procedure(memorising, epsilon=1, delta=0.01)},
            "pass that as --delta",
        ),
        ({"learner": lambda features, labels, seed: None}, "raised AttributeError"),
        ({"inputs": "raw"}, "setting 'inputs' not found"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(fairgain.InputError, match=message):
        census(make_table(), **options)


def test_held_out_rows_that_the_model_saw_are_named(forest):
    model, train, test = forest
    notes = census(train, model=model, held_out=pd.concat([train, test[:1]])).summary["notes"]
    assert any("600 of the 601 held-out rows are training rows" in note for note in notes)


def test_a_claim_is_not_passed_untested_or_tested_on_the_wrong_unit():
    notes = census(make_table(), learner=fairgain.Procedure(memorising, epsilon=1)).summary["notes"]
    assert any("was not tested" in note for note in notes)
    people = make_table().assign(who=np.arange(400) // 2)
    learner = fairgain.Procedure(memorising, epsilon=1, unit="person")
    with pytest.raises(fairgain.InputError, match="--unit person"):
        census(people, user="who", unit="record", learner=learner)


class Remembering(nn.PReLU):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(()))

    def forward(self, rows):
        self.total += rows.sum()
        return super().forward(rows)


@pytest.mark.parametrize(
    ("front", "cause"),
    [
        (nn.Embedding(9, 2, max_norm=0.1), "max_norm"),
        (Remembering(), "changes its parameters or buffers"),
    ],
)
def test_a_frozen_front_that_keeps_traces_of_the_records_is_refused(front, cause):
    class Network(nn.Module):
        def __init__(self):
            super().__init__()
            self.front, self.head = front.requires_grad_(False), nn.Linear(1, 2)

        def forward(self, rows):
            given = rows.long() if cause == "max_norm" else rows
            return self.head(self.front(given).flatten(1)[:, :1])

    with pytest.raises(fairgain.InputError, match=cause):
        fairgain.train(make_table(), label="income", learner=Network(), sigma=1, progress=False)
