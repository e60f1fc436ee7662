import json
from pathlib import Path

import pytest
from dp_accounting.pld.privacy_loss_distribution import from_gaussian_mechanism
from support import call, make_table, mlflow_client, runs_of, shard_times

import fairgain
from fairgain.commands.calibrate.bench import Bench

QUIET = {"label": "income", "workers": 1, "progress": False, "track": False}


def test_the_least_noise_for_an_advantage_ends_in_a_command_that_keeps_it(
    table, monkeypatch, capsys
):
    command = "calibrate people.csv --label income --ignore hours --max-advantage 0.2 --epochs 5 "
    command += "--trials 3 --workers 1 --out c"
    assert call(command, monkeypatch) == 0
    [entry] = json.loads(Path("c/summary.json").read_text())["results"]
    steps = -(-400 // entry["settings"]["batch_size"])

    def advantage(sigma):
        step = from_gaussian_mechanism(
            sigma, sampling_prob=1 / steps, value_discretization_interval=1e-3
        )
        return step.self_compose(5 * steps).get_delta_for_epsilon(0)

    assert advantage(entry["level"]) <= 0.2001 < advantage(0.99 * entry["level"])
    assert all(0.199 < trial["advantage_upper"] <= 0.2 for trial in entry["trials"])
    assert not any("epochs" in trial["settings"] for trial in entry["trials"])
    assert len(entry["levels"]) == 5
    assert entry["baseline"]["accuracy"] > entry["majority_accuracy"]
    assert "does not cover the choice itself" in Path("c/report.html").read_text()
    assert len(runs_of(mlflow_client(), "people/calibrate")) == 5 + len(entry["trials"])

    last, games = capsys.readouterr().out.splitlines()[-1], shard_times("c")
    assert call(f"{last.removeprefix('fairgain ')} --no-track", monkeypatch) == 0
    model = fairgain.NetworkModel.load("model")
    assert (model.epsilon_upper, model.advantage_upper) == (
        entry["epsilon_upper"],
        entry["advantage_upper"],
    )
    assert model.encode("people.csv").shape[1] == 4
    assert call(command, monkeypatch) == 0
    assert shard_times("c") == games


def test_a_risk_target_stops_between_a_level_that_fails_and_one_that_is_confirmed():
    frame = make_table(100).assign(job=lambda each: "j" + (each.index // 2).astype(str))
    options = {
        "learner": "output-perturbation",
        "models": 20,
        "confirm": 5,
        "games": 60,
        "trials": 2,
    }
    result = fairgain.run_calibrate(frame, max_risk=1, out="c", **QUIET | options)
    [entry], levels = result.summary["results"], result.levels
    below = levels[levels["level"] < entry["level"]].iloc[-1]
    assert entry["risk_estimate_high"] < 1 <= below["risk_estimate_high"]
    assert entry["level"] <= 1.21 * below["level"]
    assert entry["risk_certified"] <= 1 < entry["epsilon_upper"]
    assert result.confirmation.summary["results"][0]["level"] == entry["level"]
    assert "evidence, not a guarantee" in Path("c/report.html").read_text()


def test_fresh_games_overrule_a_census_that_saw_too_little(monkeypatch):
    real = Bench.screen
    monkeypatch.setattr(Bench, "screen", lambda *given: (real(*given)[0], 0.0))
    frame = make_table(60).assign(job=lambda each: "j" + (each.index // 2).astype(str))
    options = {
        "learner": "output-perturbation",
        "models": 12,
        "confirm": 4,
        "games": 200,
        "trials": 0,
    }
    result = fairgain.run_calibrate(frame, max_risk=0.5, **QUIET | options)
    *failed, last = result.levels["risk_certified"].dropna()
    assert failed
    assert min(failed) > 0.5 >= last


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give one target"),
        ({"max_risk": 1, "max_advantage": 0.1}, "give one target"),
        ({"max_advantage": 10}, "max_advantage"),
        ({"max_advantage": 0.1, "learner": "xgboost"}, "not private"),
        ({"max_advantage": 0.1, "sigma": 1}, "option 'sigma' not found"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(fairgain.InputError, match=message):
        fairgain.run_calibrate(make_table(), **QUIET | options)
