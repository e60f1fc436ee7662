import json
from pathlib import Path

import pytest
from dp_accounting.pld.privacy_loss_distribution import from_gaussian_mechanism
from support import call, make_table, mlflow_client, runs_of, shard_times

import fairgain
from fairgain.report.calibrate.page import above_baseline, findings
from fairgain.studies.calibrate.calibration import Calibration
from fairgain.studies.calibrate.command import rounded_advantage

QUIET = {"label": "income", "workers": 1, "progress": False, "track": False}


def test_the_least_noise_for_an_advantage_is_found_and_tuned_when_asked(table, monkeypatch, capsys):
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

    assert "σ" not in findings(entry)[0]
    for lead, words in ((0.01, "within chance"), (0.2, "the baseline is a weak one")):
        figures = {"auc": None, "sd_accuracy": 0.02}
        ahead = entry | figures | {"baseline": figures | {"accuracy": entry["accuracy"] - lead}}
        assert words in findings(ahead)[-1]
    assert above_baseline(entry, [entry["baseline"]]) == []

    printed, games = " ".join(capsys.readouterr().out.split()), shard_times("c")
    assert "were tuned on the raw rows, and no ε covers them" in printed
    [tuned] = (trial["settings"] for trial in entry["trials"] if trial["chosen"])
    assert entry["train_keywords"]["settings"] == {"epochs": 5} | tuned
    assert call(command, monkeypatch) == 0
    assert shard_times("c") == games


def test_neighbouring_tables_get_the_same_command():
    found = []
    for rows in (256, 257):  # One more row makes one more step in each epoch.
        make_table(rows).to_csv("people.csv", index=False)
        result = fairgain.run_calibrate("people.csv", max_advantage=0.2, epochs=2, **QUIET)
        found += result.summary["results"]
    assert found[0]["level"] != found[1]["level"]
    for entry in found:
        assert entry["trials"] == []
        assert entry["train_command"] == (
            "fairgain train people.csv --label income --learner small-fc --max-advantage 0.2 "
            "--set epochs=2 --out model"
        )
        assert entry["train_keywords"].keys() == {"label", "learner", "max_advantage", "settings"}


def test_the_printed_command_trains_a_model_that_keeps_the_advantage(monkeypatch, capsys):
    make_table(2000).to_csv("people.csv", index=False)
    command = "calibrate people.csv --label income --ignore hours --max-advantage 0.2 --epochs 2"
    assert call(f"{command} --workers 1 --no-track --out c", monkeypatch) == 0
    last = capsys.readouterr().out.splitlines()[-1]
    assert call(f"{last.removeprefix('fairgain ')} --no-track", monkeypatch) == 0
    model = fairgain.NetworkModel.load("model")
    assert 0.19 < model.advantage_upper <= 0.2
    assert "hours" not in Path("model/model.json").read_text()


@pytest.mark.parametrize(
    ("advantage", "rounded"),
    [(0.3799, 0.37), (0.29, 0.29), (0.004567, 0.0045), (0.99999, 0.99), (1.0, 0.99)],
)
def test_an_advantage_is_rounded_down_to_two_digits(advantage, rounded):
    assert rounded_advantage(advantage) == rounded


def test_the_plan_writes_nothing_and_counts_the_models_that_are_missing(table, monkeypatch, capsys):
    command = "calibrate people.csv --label income --max-advantage 0.2 --epochs 1 --workers 1 "
    command += "--accountant rdp --no-track"
    assert call(f"{command} --plan --trials 3", monkeypatch) == 0
    printed = capsys.readouterr().out
    assert "Models to train: 36," in printed  # Four for 5 levels, the baseline and 3 trials.
    assert "No ε covers that choice" in printed
    assert [path.name for path in Path().iterdir()] == ["people.csv"]
    assert call(f"{command} --out c", monkeypatch) == 0
    assert call(f"{command} --out c --plan", monkeypatch) == 0
    assert "Models to train: 0," in capsys.readouterr().out


def test_the_plan_of_a_risk_target_has_its_censuses_and_games(table, monkeypatch, capsys):
    command = "calibrate people.csv --label income --learner output-perturbation --models 12 "
    command += "--confirm 4 --games 20 --workers 1 --no-track --plan"
    assert call(f"{command} --max-risk 1", monkeypatch) == 0
    printed = capsys.readouterr().out
    assert "census(es) of 12 models each" in printed
    assert "the 4 worst off then play 20 games" in printed
    assert call(f"{command} --max-risk 9", monkeypatch) == 2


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
    page, handed = Path("c/report.html").read_text(), entry["train_keywords"]["max_advantage"]
    assert "evidence, not a guarantee" in page
    assert "The level was chosen on the raw rows, and no ε covers that choice" in page
    assert handed == float(f"{handed:.2g}")
    assert handed <= entry["advantage_upper"] < handed + 0.011
    assert not {"rows", "sigma", "budget"} & entry["train_keywords"].keys()


def test_fresh_games_overrule_a_census_that_saw_too_little(monkeypatch):
    real = Calibration.screen
    monkeypatch.setattr(Calibration, "screen", lambda *given: (real(*given)[0], 0.0))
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
