import json
from pathlib import Path

import numpy as np
import pytest
from opacus.accountants import RDPAccountant
from support import TINY, call, make_table, mlflow_client, runs_of, shard_times

import fairgain
from fairgain.privacy.trees import TreeBudget
from fairgain.progress import Progress
from fairgain.studies.audit.config import AuditConfig
from fairgain.studies.audit.result import load_result
from fairgain.studies.audit.study import read_prepared

TREE = "--learner sklearn.tree:DecisionTreeClassifier"
QUICK = "audit people.csv --label income --out o --select random --workers 1 --no-track"


def audit(data, **options):
    return fairgain.run_audit(data, **{"label": "income", **TINY, **options})


@pytest.mark.parametrize("game", ["multi-sample", "one-sample"])
def test_further_attacks_train_nothing_and_add_only_their_own_runs(table, game):
    audit(table, out="out", game=game, users=3)
    stored = shard_times("out")
    attacks = ["loss", "lira", "rmia"]
    result = audit(table, out="out", game=game, users=3, attack=attacks, defense="round1")
    assert shard_times("out") == stored
    assert result.results["attack"].tolist() == np.repeat(attacks, 2).tolist()
    assert result.results["epsilon_one_run"].notna().all() == (game == "multi-sample")
    assert len(runs_of(mlflow_client(), "people")) == 6


def test_groups_are_the_means_of_their_users_and_values_appear_only_on_request(table):
    frame = make_table()
    result = audit(table, group=["job", "income"], out="out", games=60, track=False)
    users = load_result(Path("out")).users
    assert users["group:job"].tolist() == frame["job"][users["user"].astype(int)].tolist()
    assert not [name for name in users if name.startswith("value:")]
    for group in result.summary["results"][0]["groups"]:
        own = users[users[f"group:{group['column']}"] == group["value"]]
        assert (group["users"], group["mean_gain"]) == (len(own), pytest.approx(own["gain"].mean()))
    shown = audit(table, show_values=True).users
    assert (
        shown["value:age"].astype(int).tolist() == frame["age"][shown["user"].astype(int)].tolist()
    )


@pytest.mark.parametrize(
    ("options", "code"),
    [
        (f"{TREE} --games 200 --users 30 --fail-above-risk 1", 3),
        (f"{TREE} --games 200 --users 30 --fail-above-unfairness 0.01", 3),
        (f"{TREE} --games 200 --users 30 --fail-above-unfairness 9", 0),
        ("--learner dpboost --budget 0.001 --fail-above-risk 0 --fail-above-unfairness 0", 0),
    ],
)
def test_a_gate_fails_only_on_evidence_and_keeps_the_results(options, code, table, monkeypatch):
    assert call(f"{QUICK} {options}", monkeypatch) == code
    summary = json.loads(Path("o/summary.json").read_text())
    assert any(gate["failed"] for gate in summary["gates"]) == (code == 3)
    assert summary["results"][0]["unfairness"] > 0


@pytest.mark.parametrize("broken", [False, True])
def test_a_bound_above_the_claim_is_a_loud_finding(broken, table, monkeypatch, capsys):
    if broken:
        monkeypatch.setattr(TreeBudget, "laplace_scale", lambda *_: 0.0)
    trees = "--learner dpboost --budget 0.1 --set my_n_trees=1 --set num_leaves=2"
    assert call(f"{QUICK} {trees} --train-size 6 --users 2 --attack lira", monkeypatch) == 0
    assert ("CLAIMED ε IS CONTRADICTED" in capsys.readouterr().out) == broken
    assert load_result(Path("o")).results["exceeds_claim"].tolist() == [broken]


def people():
    return make_table().assign(who=[f"p{row % 150}" for row in range(400)])


@pytest.mark.parametrize("unit", ["record", "person"])
def test_a_member_brings_one_record_or_all_of_theirs_and_others_none(unit):
    options = {"data": people(), "label": "income", "user": "who", "users": 5, "unit": unit}
    prepared, _ = read_prepared(AuditConfig.parse(options), Progress(quiet=True))
    dataset, candidates = prepared.dataset, prepared.split.candidates
    rows = candidates[np.unique(dataset.users[candidates], return_index=True)[1][:3]]
    training = prepared.job_data(users=rows, test=rows).training
    [included] = training.included(np.array([[False, True, False]]))
    expected = dataset.users == dataset.users[rows[1]] if unit == "person" else [rows[1]]
    added = training.records.features[included][training.base_size :]
    assert sorted(added.tolist()) == sorted(dataset.features[expected].tolist())
    np.testing.assert_array_equal(training.users.features, dataset.features[rows])


def test_whole_people_are_accounted_at_the_most_rows_that_anyone_has():
    options = {"user": "who", "unit": "person", "batch_size": 80, "train_size": 240}
    options["accountant"] = "rdp"
    result = audit(people(), learner=["small-fc", "dpboost"], sigma=6, budget=2, **options)
    network, trees = result.summary["results"]
    accountant = RDPAccountant()
    accountant.history = [(6 / 3, 1 - (2 / 3) ** 3, 2 * 3)]
    assert network["epsilon_upper"] == pytest.approx(accountant.get_epsilon(1e-5))
    assert trees["epsilon_upper"] == 6
    assert "per person (up to 3 rows)" in trees["epsilon_scope"]
    [solved] = audit(people(), sigma=None, epsilon=2, **options).summary["results"]
    assert (solved["epsilon_upper"], solved["epsilon_unit"]) == (pytest.approx(2, 1e-3), "person")
