"""No limit that cannot fail."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier
from support import call, make_table, shard_times

import fairgain
from fairgain.audit.analysis import analyze, ceiling
from fairgain.audit.config import Attacking
from fairgain.audit.outcomes import Outcomes
from fairgain.studies.gates import largest_unfairness
from fairgain.studies.limits import MARGIN, Evidence, hardest_limit

QUIET = {"label": "income", "workers": 1, "progress": False, "track": False}


def guessing(features, labels, seed):
    return DummyClassifier().fit(features, labels)


@pytest.mark.parametrize("guesses", [False, True])
@pytest.mark.parametrize("risk", [0, 1, 3])
def test_the_games_needed_let_a_complete_leak_fail_and_are_not_many_more(risk, guesses):
    settings = Attacking(fail_above_risk=risk)
    games = Evidence(settings, 10, 2, guesses).games_needed(hardest_limit(settings))
    assert risk + MARGIN <= ceiling(games, settings, 20, guessing=guesses) < risk + 2 * MARGIN
    member = np.random.default_rng(0).random((games, 10)) < 0.5
    leak = Outcomes(member, member.astype(float), member)
    found = analyze(leak, settings, seed=0, analyses=2, guessing=guesses)
    assert np.median(found.risk_overall) > risk


def test_the_largest_unfairness_is_that_of_one_user_with_all_the_risk_and_no_gain():
    risk = np.arange(10) == 0
    assert fairgain.unfairness(risk, ~risk) == pytest.approx(largest_unfairness(10))


def test_a_census_plays_the_games_with_which_a_memorising_tree_fails(capsys):
    frame = make_table(60)[["hours", "income"]]  # The label is noise, so every row is memorised.
    options = {"learner": DecisionTreeClassifier(), "models": 12, "confirm": 4, "progress": True}
    result = fairgain.run_census(frame, fail_above_risk=3.8, **QUIET | options)
    needed, played = re.search(
        r"needs (\d+) games. It gets (\d+)", capsys.readouterr().err
    ).groups()
    assert 400 < int(needed) <= int(played) == result.confirmation.results["games"][0]
    assert not result.passed


def test_the_plan_of_an_audit_has_the_games_that_its_gate_needs(table, monkeypatch, capsys):
    command = "audit people.csv --label income --learner sklearn.dummy:DummyClassifier --users 4"
    command += " --select random --workers 1 --no-track --fail-above-risk 4 --out o --plan"
    assert call(command, monkeypatch) == 0
    # By the union bound, n games a side leave an error rate of 1 − (α/8n)^(1/n), which gives a
    # risk of 4.25 at n = 834.
    plan = " ".join(capsys.readouterr().out.split())
    assert "needs 1,668 games. It gets 1,680." in plan
    assert "1,680 shadow models" in plan


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("audit", {"fail_above_risk": 2, "games": 100}, r"in 100 games.*play \d+ games or more"),
        ("audit", {"fail_above_risk": 7}, r"in 1,000 games.*play \d\d,\d+ games or more"),
        ("audit", {"fail_above_risk": 30}, "more than the 500,000 games allowed"),
        ("audit", {"fail_above_unfairness": 6, "users": 10}, r"unfairness is 6\.00 at most"),
        ("audit", {"fail_above_unfairness": 1, "games": 4}, "could pass the unfairness gate"),
        ("audit", {"learner": fairgain.Procedure(guessing, epsilon=8)}, "declared ε = 8; play"),
        ("rebalance", {"fail_above_risk": 2, "games": 100}, "could pass the risk gate at 2"),
        ("census", {"fail_above_risk": 4, "games": 400}, "could pass the risk gate at 4"),
        ("census", {"fail_above_unfairness": 4, "confirm": 5}, r"unfairness is 4\.00 at most"),
        ("census", {"learner": fairgain.Procedure(guessing, epsilon=8)}, "declared ε = 8; play"),
        ("calibrate", {"max_risk": 5}, r"estimates no risk above 4\.9"),
    ],
)
def test_a_limit_that_cannot_fail_is_refused_before_training(command, options, message):
    with pytest.raises(fairgain.InputError, match=message):
        getattr(fairgain, f"run_{command}")(make_table(), out="o", **QUIET | options)
    assert not shard_times("o")


def test_a_budget_of_time_is_not_stretched_for_a_gate():
    options = {"learner": DummyClassifier(), "minutes": 1, "fail_above_risk": 7}
    with pytest.raises(fairgain.InputError, match="could pass the risk gate at 7"):
        fairgain.run_census(make_table(), **QUIET | options)


PARAMS = """\
profile: p
profiles:
  p:
    data: {people: {source: people.csv, label: income}}
    learners: {"sklearn.dummy:DummyClassifier": {}}
    users: {count: 4, select: random}
    game: {games: 20}
    audit: {fail_above_risk: 2}
    compute: {workers: 1}
"""


def test_the_pipeline_refuses_such_a_gate_first_and_never_passes_it(table, monkeypatch, capsys):
    Path("params.yaml").write_text(PARAMS)
    assert call("stage prepare", monkeypatch) == 2
    assert "could pass the risk gate at 2" in capsys.readouterr().err
    for stage in ("tune", "select", "play", "audit"):
        assert call(f"stage {stage}", monkeypatch) == 0
    assert call("stage gate", monkeypatch) == 2


def test_the_gate_of_a_census_fails_the_pipeline(monkeypatch):
    Path("params.yaml").write_text(PARAMS)
    Path("results/p/census").mkdir(parents=True)
    Path("results/p/summary.json").write_text('{"gates": []}')
    gate = {"gate": "risk", "limit": 1, "value": 2, "failed": True, "tested": True}
    Path("results/p/census/.manifest.json").write_text(json.dumps({"all": {"gates": [gate]}}))
    assert call("stage gate", monkeypatch) == 3
