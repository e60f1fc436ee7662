"""Tables and runs that would give a wrong or an empty answer in silence."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier
from support import TINY, call, make_table

import fairgain
from fairgain.commands.inspect import inspect_data
from fairgain.data.config import DataConfig
from fairgain.progress import Progress

SMALL = {"label": "income", "games": 40, "users": 10, "select": "random", "progress": False}
GROUPS = {"label": "income", "method": "dpsgd", "runs": 2, "epochs": 5, "progress": False}


def inspect(frame, **options):
    frame.to_csv("t.csv", index=False)
    settings = DataConfig(source="t.csv", **{"label": "income"} | options)
    return inspect_data(settings, Progress(quiet=True))


def checks(notes):
    return [note for note in notes if note.startswith("check ")]


def suspects():
    rng, rich = np.random.default_rng(1), make_table()["income"] == "high"
    few = rng.random(400) < 0.1
    return {
        "paid": (np.where(rich ^ (rng.random(400) < 0.02), "yes", "no"), "of the label"),
        "salary": (rich * 1000 + rng.normal(0, 100, 400), "of the label"),
        "patient_nbr": (rng.integers(1, 150, 400), "--user"),
        "x": (rng.choice(rng.integers(10**7, 10**8, 150), 400), "--user"),
        "case": (np.where(few, [f"13{n:05}CF" for n in range(400)], None), "mostly empty"),
        "file": (np.where(few, rng.integers(10**5, 10**6, 400), np.nan), "mostly empty"),
    }


@pytest.mark.parametrize("name", suspects())
def test_a_doubtful_column_is_named_first(name):
    values, advice = suspects()[name]
    frame = make_table().assign(**{name: values}, empty=None)
    notes = inspect(frame)["notes"]
    assert notes[0].startswith(f"check column {name!r}")
    assert advice in notes[0]
    assert not checks(inspect(frame, ignore=name)["notes"])


def test_ordinary_tables_raise_no_doubt():
    adult = inspect_data(DataConfig(source="adult"), Progress(quiet=True))
    assert not checks(adult["notes"] + inspect(make_table())["notes"])


def test_a_run_repeats_its_doubts_at_the_end(monkeypatch, capsys):
    pd.concat([make_table().assign(paid=suspects()["paid"][0])] * 2).to_csv("t.csv", index=False)
    command = "audit t.csv --label income --learner dpboost --budget 9 --games 20 --users 4 "
    command += "--select random --out o --no-track"
    assert call(command, monkeypatch) == 0
    out = capsys.readouterr().out
    assert out.index("check the copies: 40") < out.index("check column 'paid'")
    assert out.index("acc.") < out.index("AUC")
    assert "check column &#39;paid&#39;" in Path("o/report.html").read_text()


@pytest.mark.parametrize("command", ["run_audit", "run_census"])
def test_a_model_no_better_than_the_commonest_class_is_named(command):
    options = SMALL if command == "run_audit" else {"label": "income", "models": 12, "confirm": 0}
    weak, useful = (
        getattr(fairgain, command)(make_table(), learner=each, workers=1, **options).summary
        for each in (DummyClassifier(), KNeighborsClassifier(9))
    )
    assert "commonest class of 'income'" in weak["notes"][0]
    assert not checks(useful["notes"])


def test_exact_probabilities_put_the_most_exposed_first():
    options = SMALL | {"users": 30, "workers": 1}
    result = fairgain.run_audit(make_table(), learner=KNeighborsClassifier(1), **options)
    users = result.users.set_index("user")
    assert users["separation"].notna().all()
    assert users.loc[users["risk"].idxmax(), ["separation", "epsilon_gaussian"]].eq(np.inf).all()
    assert "A separation is infinite" in " ".join(result.summary["notes"])


def test_users_with_games_on_one_side_are_counted():
    options = SMALL | {"games": 3, "users": 40, "workers": 1}
    result = fairgain.run_audit(make_table(), learner=KNeighborsClassifier(1), **options)
    blind = len(result.users.query("gain_low == -1 and gain_high == 1"))
    assert f"{blind} user(s) were in all of their games or in none" in result.summary["notes"][0]


def test_long_values_stay_apart():
    ends = np.random.default_rng(0).choice(["a", "b"], 400)
    frame = make_table().assign(trade=["x" * 90 + end + "y" * 90 for end in ends])
    groups = inspect(frame, group="trade")["groups"]["trade"]
    assert sorted(groups.values()) == sorted(np.unique(ends, return_counts=True)[1])


def test_the_gaps_in_rates_cover_any_number_of_groups():
    y, groups = np.tile([0, 1], 150), np.repeat(["a", "b", "c"], 100)
    predicted = np.where(np.arange(300) % 100 < np.repeat([0, 10, 30], 100), 1 - y, y)
    found = fairgain.discrimination(y, predicted, sensitive_features=groups)
    two = fairgain.discrimination(
        y[groups != "b"], predicted[groups != "b"], sensitive_features=groups[groups != "b"]
    )
    assert found.gap == two.gap == pytest.approx(0.3)
    assert found.low < two.low < two.high < found.high


def test_a_few_blank_groups_leave_the_gaps_and_a_note():
    frame = make_table(1500)
    frame.loc[:30, "job"] = None
    summary = fairgain.run_groups(frame, group="job", workers=1, **GROUPS).summary
    assert 0 < summary["results"][1]["equalised_odds_gap"] < 1
    assert "leave out 1 small group(s) of 'job'" in summary["notes"][-1]


def test_a_diverging_learning_rate_is_left_out():
    options = GROUPS | {"group": "job", "settings": {"optimizer": "sgd"}, "workers": 1}
    summary = fairgain.run_groups(make_table(), learning_rate=[1e30, 0.1], **options).summary
    assert {entry["settings"]["learning_rate"] for entry in summary["results"]} == {0.1}
    assert "1e+30, so that rate is left out" in " ".join(summary["notes"])
    with pytest.raises(fairgain.InputError, match="diverged"):
        fairgain.run_groups(make_table(), learning_rate=1e30, **options)


def test_train_repeats_its_warnings_at_the_end_and_saves_none(monkeypatch, capsys):
    make_table().assign(paid=suspects()["paid"][0]).to_csv("t.csv", index=False)
    command = "train t.csv --label income --learner dpboost --budget 9 --no-track --out m"
    assert call(command, monkeypatch) == 0
    assert "check column 'paid'" in capsys.readouterr().out.partition("ε = ")[2]
    assert "check column" not in Path("m/summary.json").read_text()


def test_words_for_gaps_read_like_empty_cells_in_training_and_in_use():
    clean = make_table()
    clean.loc[:20, "hours"], clean.loc[30:40, "age"], clean.loc[50:60, "job"] = np.nan, np.nan, None
    worded = clean.astype(object).fillna({"hours": -999.0, "age": "Refused", "job": "refused"})
    missing = [-999, "refused"]
    assert inspect(worded, missing=missing)["digest"] == inspect(clean)["digest"]
    assert "no cell holds 'x'" in inspect(clean, missing="x")["notes"][0]
    options = {"label": "income", "learner": "dpboost", "budget": 9, "track": False}
    fairgain.train(worded, missing=missing, out="m", public_values=True, **options)
    model = fairgain.TreeModel.load("m")
    assert np.array_equal(model.encode(worded), model.encode(clean))

    def fit(features, labels, seed):
        assert features["age"].dtype == float
        assert features["hours"].min() > 0
        return DummyClassifier().fit(features, labels)

    options = SMALL | {"games": 2, "workers": 1, "missing": missing}
    assert len(fairgain.run_audit(worded, learner=fairgain.Procedure(fit), **options).users) == 10


def test_repeated_names_and_codes_with_letters():
    codes = np.random.default_rng(0).choice(["250.01", "428", "V57"], 400, p=[0.5, 0.48, 0.02])
    frame = make_table().assign(code=codes).rename(columns={"hours": "age"})
    found = inspect(frame)
    assert (found["columns"]["age.1"], found["columns"]["code"]) == ("numeric", "categorical")
    assert "repeat a name" in found["notes"][0]


def test_one_run_reports_every_column_at_fault():
    frame = make_table().astype(object).assign(who="a")
    frame.loc[5, ["age", "hours", "who"]] = "old", "many", None
    with pytest.raises(fairgain.InputError, match=r"(?s)3 problems.*'who'.*'old'.*'many'"):
        inspect(frame, user="who")


@pytest.mark.parametrize("size", [{"games": 10**9}, {"games": 10**6, "users": 60}])
def test_games_have_a_limit(size):
    with pytest.raises(fairgain.InputError, match="games"):
        fairgain.run_audit(make_table(), label="income", **TINY | size)


def test_running_out_of_memory_is_one_message(table, monkeypatch, capsys):
    monkeypatch.setattr(json, "dumps", lambda *_, **__: np.empty(2**60, np.uint8))
    assert call("inspect people.csv --json", monkeypatch) == 1
    assert capsys.readouterr().err.startswith("error: out of memory")


def test_a_near_copy_of_a_rare_outcome_and_a_repeating_id_are_named():
    rng = np.random.default_rng(0)
    rare = rng.random(3000) < 0.05
    frame = make_table(3000).assign(income=rare, leak=rare ^ (rng.random(3000) < 0.02))
    notes = inspect(frame.assign(id=np.arange(3000) // 2))["notes"]
    assert {note.split("'")[1] for note in checks(notes) if "column" in note} == {"leak", "id"}
