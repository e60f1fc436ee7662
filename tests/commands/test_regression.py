from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from support import call, make_table

import fairgain

QUIET = {"label": "pay", "workers": 1, "progress": False, "track": False}
NOISE = 1000


def pay(rows=2000, seed=0):
    frame = make_table(rows, seed).drop(columns="income")
    noise = np.random.default_rng(seed + 9).normal(0, NOISE, rows)
    return frame.assign(
        pay=(20_000 + 200 * frame["age"] + 3000 * (frame["job"] == "nurse") + noise).round(2)
    )


def least_squares(features, labels, seed):
    return LinearRegression().fit(features, labels)


@pytest.mark.parametrize(
    "options",
    [
        {"engine": "fleet", "sigma": 0.1},
        {"engine": "opacus", "sigma": 0.1, "epochs": 15, "games": 2},
        {"learner": "xgboost"},
        {"learner": LinearRegression()},
        {"learner": least_squares, "inputs": "encoded"},
    ],
    ids=["fleet", "opacus", "xgboost", "estimator", "procedure"],
)
def test_every_learner_comes_near_the_noise_in_the_labels_units(options):
    [entry] = fairgain.run_audit(pay(), **QUIET | {"games": 10, "users": 5} | options).summary[
        "results"
    ]
    assert 0.85 * NOISE < entry["rmse"] < 1.3 * NOISE
    assert entry["tolerance"] == pytest.approx(norm.ppf(0.75) * entry["rmse"], rel=0.25)
    assert (entry["accuracy"], entry["auc"]) == (pytest.approx(0.5, abs=0.01), None)


def test_a_model_that_memorises_gains_what_it_otherwise_gets_wrong():
    """One neighbour is exact when in. When out, it is as good as on any new row."""
    rng = np.random.default_rng(0)
    options = {"learner": KNeighborsRegressor(1), "tolerance": NOISE, **QUIET}
    frame, new = (
        pay(seed=each).drop(columns="job").assign(hours=rng.random(2000)) for each in (0, 1)
    )
    plain = make_pipeline(MinMaxScaler(), KNeighborsRegressor(1)).fit(
        frame.iloc[:, :2], frame["pay"]
    )
    expected = ((plain.predict(new.iloc[:, :2]) - new["pay"]).abs() > NOISE).mean()
    audit = fairgain.run_audit(frame, games=40, users=200, select="random", **options)
    assert audit.results["mean_gain"][0] == pytest.approx(expected, abs=0.12)
    census = fairgain.run_census(
        frame, models=20, confirm=5, games=60, **options | {"track": True}, out="o"
    )
    assert census.results["mean_gain"][0] == pytest.approx(expected, abs=0.15)
    assert census.results["certified"][0] == 5
    assert "right within 1,000" in Path("o/report.html").read_text()


def test_a_regression_is_trained_under_a_schema_and_predicts_values(monkeypatch):
    pay().to_csv("t.csv", index=False)
    (new := pay(seed=1)).to_csv("new.csv", index=False)
    for command in (
        "inspect t.csv --label pay --write-schema s.yaml",
        "train t.csv --schema s.yaml --epsilon 8 --held-out new.csv --no-track --out m",
        "predict m new.csv --out p.csv",
    ):
        assert call(command, monkeypatch) == 0
    [found] = pd.read_csv("p.csv").to_numpy().T
    assert (found - new["pay"]).std() < 0.5 * new["pay"].std()
    private = fairgain.train(pay(), label="pay", epsilon=8, schema_epsilon=3, progress=False)
    assert (private.predict(new) - new["pay"]).std() < 0.6 * new["pay"].std()
    with pytest.raises(fairgain.InputError, match="call predict"):
        private.predict_proba(new)


def test_a_label_of_some_dozen_numbers_is_read_as_classes_with_a_note(table, monkeypatch, capsys):
    assert call("inspect people.csv --label age", monkeypatch) == 0
    assert "are read as classes; --task regression" in capsys.readouterr().out
    assert call("inspect people.csv --label age --task regression", monkeypatch) == 0
    assert "Regression: 18 to 79" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("run", "options", "message"),
    [
        ("run_audit", {"learner": "dpboost"}, "this is a regression"),
        ("run_audit", {"defense": "round1"}, "which only a classifier has"),
        ("run_audit", {"label": "job", "tolerance": 1}, "--tolerance is for a regression"),
        ("run_audit", {"label": "job", "task": "regression"}, "at least two numbers"),
        ("run_groups", {"group": "job"}, "needs classes"),
        ("run_rebalance", {}, "needs classes"),
        ("run_calibrate", {"max_advantage": 0.1}, "needs classes"),
    ],
)
def test_what_needs_classes_says_so(run, options, message):
    with pytest.raises(fairgain.InputError, match=message):
        getattr(fairgain, run)(pay(400), **QUIET | options)


def test_a_census_judges_a_ruined_model_by_the_tolerance_of_a_good_one():
    options = QUIET | {"sigma": [0.1, 1000], "models": 12, "confirm": 0}
    good, ruined = fairgain.run_census(pay(1000), **options).summary["results"]
    assert good["tolerance"] == ruined["tolerance"]
    assert ruined["accuracy"] < good["accuracy"] / 2
