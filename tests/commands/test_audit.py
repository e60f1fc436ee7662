import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import TINY, call, make_table, mlflow_client, runs_of, shard_times

import fairgain
from fairgain.studies.audit.result import load_result

ENTRY_KEYS = """dataset learner level defense attack games users train_size delta confidence
epsilon_upper epsilon_scope unfairness unfairness_interval leak_detected mean_risk mean_gain
accuracy auc"""
USER_COLUMNS = (
    "dataset learner level defense attack user risk risk_certified gain gain_low gain_high d"
)


def audit(data, **options):
    return fairgain.run_audit(data, **{"label": "income", "track": False, **TINY, **options})


def test_the_files_hold_the_promised_keys_and_the_returned_result(table):
    result = audit(table, out="out", sigma=[0.1, 0.7], defense="round1")
    summary = json.loads(Path("out/summary.json").read_text(), parse_constant=pytest.fail)
    assert (summary["format"], len(summary["results"])) == (1, 4)
    assert set(ENTRY_KEYS.split()) <= set(summary["results"][0])
    assert list(result.users)[:12] == USER_COLUMNS.split()
    assert summary == result.summary
    pd.testing.assert_frame_equal(load_result(Path("out")).users, result.users)


def test_a_frame_gives_what_its_file_gives_and_leaves_nothing_behind(table):
    from_frame, from_file = (audit(data, track=True).users for data in (make_table(), table))
    assert from_frame.drop(columns="dataset").equals(from_file.drop(columns="dataset"))
    assert list(Path().iterdir()) == [Path(table.name)]


def test_a_new_defense_or_confidence_trains_nothing(table):
    first = audit(table, out="out", games=60)
    stored = shard_times("out")
    second = audit(table, out="out", games=60, defense=["temp5"], confidence=0.8)
    assert shard_times("out") == stored
    assert second.results["defense"].tolist() == ["none", "temp5"]
    assert second.results["risk_ceiling"][0] > first.results["risk_ceiling"][0]
    assert second.results["mean_risk_change"].tolist() == [0, 0]


def memorable_table():
    """Random labels on wide rows: a model can only be right about those it has seen."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.binomial(1, 0.1, (60, 80))).assign(income=rng.integers(3, size=60))


@pytest.mark.parametrize("game", ["multi-sample", "one-sample"])
def test_a_memorising_model_shows_risk_and_gain_that_noise_removes(game):
    options = {"sigma": [0.01, 300], "epochs": 25, "users": 4, "games": 60, "defense": "top1"}
    weak, _, strong, _ = audit(memorable_table(), game=game, **options).summary["results"]
    assert weak["leak_detected"]
    assert weak["mean_risk"] > 1
    assert weak["mean_gain"] > 0.4
    assert strong["max_risk_simultaneous"] <= strong["epsilon_upper"] < 0.1


def test_the_two_engines_agree_on_gain():
    options = {"sigma": 0.3, "epochs": 22, "users": 6, "games": 60, "select": "random"}
    fleet, opacus = (audit(memorable_table(), engine=e, **options) for e in ("fleet", "opacus"))
    assert fleet.users["user"].equals(opacus.users["user"])
    assert fleet.results["mean_gain"][0] > 0.1
    assert (fleet.users["gain_low"] < opacus.users["gain_high"]).all()
    assert (opacus.users["gain_low"] < fleet.users["gain_high"]).all()


@pytest.mark.parametrize("game", ["multi-sample", "one-sample"])
def test_trees_and_the_baseline_share_a_report(table, game):
    options = {"sigma": None, "epochs": None, "epsilon": 3, "budget": 100, "track": True}
    learners, settings = ["dpboost", "dpxgboost", "xgboost"], {"gradients": "filter"}
    result = audit(table, out="out", learner=learners, game=game, settings=settings, **options)
    claims = [entry["epsilon_upper"] for entry in result.summary["results"]]
    assert claims[:-1] == pytest.approx([100, 3, 1967.8, 3], rel=1e-3)
    assert claims[-1] is None
    assert result.summary["results"][-1]["level"] is None
    assert "No ε is claimed" in Path("out/report.html").read_text()
    assert len(runs_of(mlflow_client(), "people")) == 5


def test_epsilon_solves_for_the_level(table):
    [entry] = audit(table, sigma=None, epsilon=2).summary["results"]
    assert 1.99 < entry["epsilon_upper"] <= 2
    assert f"σ = {entry['level']:g}," in entry["epsilon_scope"]


def test_named_users_stay_text_in_the_files():
    names = ["=1+1", "</script><b>", "007", "'quoted", "-5", "NA"]
    frame = make_table().assign(who=(names + [f"p{n}" for n in range(94)]) * 4)
    audit(frame, user="who", categorical="who", user_id=names, out="out")
    assert load_result(Path("out")).users["user"].tolist() == names
    assert ",'=1+1," in Path("out/users.csv").read_text()
    assert "</script><b>" not in Path("out/report.html").read_text()


def test_the_plan_and_the_report_say_what_was_left_out(table, capsys):
    audit(table, out="out", train_size=100, progress=True)
    plan = capsys.readouterr().err
    assert "more than these games could contradict" in plan
    for text in (plan, Path("out/report.html").read_text()):
        assert "train on about 105 of 400 rows; 295 are left out" in text


def test_the_training_size_counts_the_audited_users(table):
    [entry] = audit(table, out="out", users=200, train_size=50, games=40).summary["results"]
    member = np.concatenate(
        [np.load(path)["member"] for path in Path("out/shards", entry["key"]).glob("*.npz")]
    )
    assert entry["mean_train_size"] == pytest.approx(
        entry["train_size"] + member.sum(axis=1).mean(), rel=0.03
    )
    assert f"trained on {entry['mean_train_size']} rows" in entry["epsilon_scope"]


def test_one_named_user_gets_a_risk_and_a_statement_but_no_unfairness(table, monkeypatch, capsys):
    result = audit(table, out="out", user_id=7)
    assert result.users["user"].tolist() == ["7"]
    assert "at least two users" in result.summary["results"][0]["unfairness_undefined"]
    assert call("person out 7", monkeypatch) == 0
    assert f"Your risk (estimate): {result.users['risk'][0]:.2f}" in capsys.readouterr().out
