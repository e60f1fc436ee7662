import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from support import TINY, call, make_table, mlflow_client, runs_of, shard_times

import fairgain
from fairgain.learners.registry import _LEARNERS
from fairgain.studies.costs import Rehearsed

SMALL = {"label": "income", "models": 20, "confirm": 5, "games": 20, "workers": 1}
QUIET = {"track": False, "progress": False}
COMMAND = "census people.csv --label income --sigma 0.1 --epochs 1 --workers 1 --no-track"
COLUMNS = """dataset learner level method defense user rank separation separation_low
separation_high risk_estimate gain_estimate d risk_certified"""
KEYS = """dataset learner level method defense people models train_size epsilon_upper leak_detected
exposed_low exposed_high true_correlation unfairness_estimate correlation
bad_deals mean_risk mean_gain accuracy auc confirmed certified
exceeds_claim"""


def census(data, **options):
    return fairgain.run_census(data, **SMALL | QUIET | options)


def planted():
    """Income follows age, but for eight people, each of whom has a job of their own."""
    frame = make_table().assign(income=lambda each: np.where(each["age"] > 49, "high", "low"))
    odd = frame.index[frame["age"] < 30][:8]
    frame.loc[odd, "income"], frame.loc[odd, "job"] = "high", [f"rare{n}" for n in range(8)]
    return frame, set(odd.astype(str))


def test_the_memorised_come_first_are_certified_and_fail_the_gate():
    frame, odd = planted()
    options = {"confirm": 10, "games": 100, "fail_above_risk": 0.5, "show_values": True}
    result = census(frame, learner=DecisionTreeClassifier(), group="income", **options)
    [entry], people = result.summary["results"], result.people
    assert set(people["user"][:8]) == odd
    assert (people["risk_estimate"][:8] > 1).all()
    assert (people["gain_estimate"][:8] > 0.5).all()
    assert set(people["user"][people["risk_certified"] > 0]) == odd
    assert (entry["confirmed"], entry["certified"], result.passed) == (10, 8, False)
    assert people["risk_certified"].notna().sum() == 10
    assert people["risk_certified"].max() == result.confirmation.summary["gates"][0]["value"]
    assert entry["group_certificate"]["risk"] == result.summary["gates"][0]["value"]
    trait = entry["traits"][0]
    assert (trait["kind"], trait["column"], trait["share_everyone"]) == ("rare", "job", 0.02)
    assert all(value.startswith("rare") for value in trait["values"])
    sizes = {group["value"]: group["people"] for group in entry["groups"]}
    assert sizes == frame["income"].value_counts().to_dict()


def test_the_files_resume_extend_and_reach_mlflow(table):
    options = {"out": "out", "sigma": [0.1, 0.7], "epochs": 2, "defense": "round1"}
    result = census(table, **options, attack=["loss", "rmia"], track=True)
    summary = json.loads(Path("out/summary.json").read_text(), parse_constant=pytest.fail)
    people = pd.read_csv("out/people.csv")
    assert summary == result.summary
    assert set(KEYS.split()) <= set(summary["results"][0])
    assert list(people)[:14] == COLUMNS.split()
    assert people["rank"].tolist() == list(range(1, 401)) * 4
    risks = people.pivot_table("risk_estimate", ["level", "user"], "defense")
    assert (risks["round1"] <= risks["none"]).all()
    assert not any(entry["traits"] and entry["traits"][0]["values"] for entry in summary["results"])
    confirmed = json.loads(Path("out/confirm/summary.json").read_text())["results"][0]
    assert confirmed["epsilon_upper"] == summary["results"][0]["epsilon_upper"]
    varying = pd.read_csv("out/confirm/users.csv").drop_duplicates(["level", "user"])
    varying = varying.loc[varying["level"] == confirmed["level"], "rows"].sum()
    assert summary["results"][0]["train_size"] == 300
    assert confirmed["mean_train_size"] == round(400 - varying / 2)

    client = mlflow_client()
    runs = [run for run in runs_of(client, "people/census") if run.data.params["stage"] == "screen"]
    assert len(runs) == 4
    guessed = sorted(entry["group_certificate"]["correct"] for entry in summary["results"])
    assert sorted(run.data.metrics["group_certificate/correct"] for run in runs) == guessed
    runs = [run for run in runs if run.data.params["defense"] == "none"]
    accuracy = [
        each.value for each in client.get_metric_history(runs[0].info.run_id, "model/accuracy")
    ]
    outcomes = pd.read_parquet(client.download_artifacts(runs[0].info.run_id, "outcomes.parquet"))
    assert len(outcomes) == 20 * 400
    assert outcomes[~outcomes["member"]].groupby("model")["correct"].mean().tolist() == accuracy
    assert len(pd.read_csv(client.download_artifacts(runs[0].info.run_id, "people.csv.gz"))) == 400

    stored, logged = shard_times("out"), len(runs_of(client, "people/census"))
    again = census(table, **options, attack=["loss", "rmia"], track=True)
    assert (shard_times("out"), len(runs_of(client, "people/census"))) == (stored, logged)
    assert again.people.equals(result.people)
    more = census(table, **options, models=37, confirm=0)
    assert more.results["models"].tolist() == [40] * 4
    assert len(shard_times("out").items() - stored.items()) == 2 * 2
    assert more.people["risk_certified"].isna().all()
    assert not Path("out/confirm/report.html").exists()


def test_settings_share_the_screenings_randomness_and_the_games_have_their_own(table):
    census(table, out="out", sigma=[0.1, 0.7], epochs=1)
    screened, played = (
        [dict(np.load(path)) for path in Path(folder).glob("*/000000.npz")]
        for folder in ("out/shards", "out/confirm/shards")
    )
    assert (screened[0]["member"] == screened[1]["member"]).all()
    assert (screened[0]["seed"] == screened[1]["seed"]).all()
    seeds = [*played[0]["seed"], *played[1]["seed"], *set(screened[0]["seed"])]
    assert len(set(seeds)) == len(seeds) == 43


class Dice(BaseEstimator):
    """It ignores its data, but no two fits are alike, even from one seed."""

    fits = 0

    def fit(self, features, labels):
        Dice.fits += 1
        self.seed_ = Dice.fits
        return self

    def predict_proba(self, features):
        return np.random.default_rng(self.seed_).dirichlet([1, 1], len(features))


def test_a_learner_that_ignores_its_data_gives_no_bad_deal_and_certifies_nobody(monkeypatch):
    monkeypatch.setattr(Dice, "fits", 0)
    result = census(make_table(1000), learner=Dice(), models=60, confirm=100, games=400)
    [entry] = result.summary["results"]
    assert (entry["exposed"], entry["bad_deals"], entry["certified"]) == (0, 0, 0)
    assert (entry["leak_detected"], entry["unfairness_estimate"]) == (False, None)
    assert entry["mean_risk"] < 0.05
    assert entry["group_certificate"]["risk"] == 0
    assert result.people["d"].isna().all()


def test_the_count_has_its_interval_wherever_it_is_shown(monkeypatch, capsys):
    planted()[0][:150].to_csv("people.csv", index=False)
    options = "--sigma 0.05 --epochs 100 --confirm 0 --group income --defense label"
    assert call(f"census people.csv --label income --workers 1 {options} --out o", monkeypatch) == 0
    plain, labels = json.loads(Path("o/summary.json").read_text())["results"]
    for counts in (plain, labels, *plain["groups"]):
        assert counts["exposed_low"] <= counts["exposed"] <= counts["exposed_high"]
    assert labels["exposed"] < plain["exposed"] < plain["exposed_high"]
    interval = f"{plain['exposed_low']} to {plain['exposed_high']}"
    assert interval in capsys.readouterr().out
    assert interval in Path("o/report.html").read_text()
    people = pd.read_csv("o/people.csv").query("defense == 'none'")
    assert round(people["exposed_chance"].sum()) == plain["exposed"]
    low, high = plain["true_correlation_interval"]
    assert -1 <= low < plain["true_correlation"] < high <= 1
    logged = [run.data.metrics for run in runs_of(mlflow_client(), "people/census")]
    assert {each["exposed_high"] for each in logged} == {e["exposed_high"] for e in (plain, labels)}


def test_the_confirmed_get_their_figures_from_their_games_too():
    options = {"learner": RandomForestClassifier(3), "models": 12, "defense": "flip10"}
    screened = census(make_table(150), confirm=0, **options).people
    result = census(make_table(150), confirm=30, games=200, **options)
    people = result.people.dropna(subset="risk_overall")
    assert len(people) == 2 * 30
    assert people["risk_overall"].equals(people["risk_certified"])
    ends = people["gain_confirmed_low"], people["gain_confirmed_high"]
    assert people["gain_estimate"].between(*ends).all()
    before, after, games = (
        each.query("defense == 'none'").set_index("user")
        for each in (screened, people, result.confirmation.users)
    )
    before, played = before.loc[after.index], games["separation"].clip(0, 8)
    assert (after["separation"] - played).abs().mean() < 0.1
    assert (before["separation"] - played).abs().mean() > 0.2
    games = games.loc[after.index]
    assert not before["gain_estimate"].between(games["gain_low"], games["gain_high"]).all()
    assert result.people.query("defense == 'none'")["separation"].is_monotonic_decreasing


def test_serving_the_class_alone_hides_nothing_of_a_tree_before_or_after_the_games():
    options = {"learner": DecisionTreeClassifier(random_state=0), "defense": "label"}
    result = census(make_table(150), confirm=60, games=200, **options)
    plain, labels = result.summary["results"]
    shown = result.confirmation.users.query("defense == 'label'")["risk"] > 1
    assert labels["exposed"] >= max(plain["exposed"], shown.sum())
    people = result.people.query("defense == 'label'").dropna(subset="risk_overall")
    assert (people["risk_estimate"] >= people["risk_overall"]).all()
    assert (people["exposed_chance"][people["risk_overall"] > 1] > 0.9).all()
    assert (people["separation_high"] > people["separation_low"])[people["separation"] > 0].all()


def test_the_fewest_models_can_be_compared():
    options = {"sigma": 0.1, "epochs": 1, "models": 12, "compare": True, "confirm": 0}
    assert len(census(make_table(100), **options).summary["comparison"]) == 3


@pytest.mark.parametrize("models", [4, 8])
def test_one_or_two_blocks_are_compared_without_intervals(models):
    options = {"sigma": 0.1, "epochs": 1, "compare": True, "confirm": 0, "out": "o"}
    plain, *controls = census(make_table(100), models=models, **options).summary["comparison"]
    for row in controls:
        assert row["mean_risk_change"] == row["mean_risk"] - plain["mean_risk"]
        assert not any(value for name, value in row.items() if name.endswith("_interval"))
    assert "The changes have no intervals" in Path("o/report.html").read_text()


def test_games_never_hide_a_persons_other_records():
    frame = make_table(160).assign(who=lambda each: each.index // 4)
    options = {"learner": RandomForestClassifier(5), "user": "who", "confirm": 20, "games": 100}
    people = census(frame, **options).people
    assert (people["risk_estimate"][people["exposed_chance"] > 0.98] > 1).all()


def test_a_model_that_gives_nobody_a_gain_has_no_correlation():
    [entry] = census(make_table(30), learner=DummyClassifier(), confirm=0).summary["results"]
    assert entry["true_correlation"] is None


def test_a_person_with_copies_looks_safe_until_their_rows_leave_together():
    frame, odd = planted()
    copies = pd.concat([frame.assign(who=frame.index)] * 6, ignore_index=True)
    options = {"learner": DecisionTreeClassifier(), "user": "who", "confirm": 10, "games": 120}
    records, whole = (census(copies, unit=unit, **options) for unit in ("record", "person"))
    for result in (records, whole):
        notes = result.summary["data"][0]["notes"]
        assert any(each.startswith(f"{frame.duplicated().sum()} row") for each in notes)
        assert any("understates" in each for each in notes) == (result is records)
    assert records.summary["results"][0]["certified"] == 0
    assert (len(whole.people), set(whole.people["user"][:8])) == (400, odd)
    assert set(whole.people["user"][whole.people["risk_certified"] > 0]) == odd


def test_every_learner_of_tables_is_screened_and_confirmed():
    frame = make_table(200).assign(sex=["f", "m"] * 100)
    others = ("fc", "convnet", "resnet18", "probe", "probe-ordinary")
    learners = [name for name in _LEARNERS if name not in others]
    options = {"epsilon": 5, "epochs": 1, "models": 12, "games": 2, "group": "sex"}
    result = census(frame, learner=learners, settings={"rounds": 2}, **options)
    assert result.results["learner"].tolist() == learners
    assert (result.results["confirmed"] == 5).all()
    assert result.results["epsilon_upper"].dropna().tolist() == pytest.approx([5] * 8, rel=1e-3)
    assert np.isfinite(result.people[["separation", "risk_estimate", "gain_estimate"]]).all(
        axis=None
    )


def test_images_of_many_classes_and_methods():
    rng = np.random.default_rng(0)
    images = rng.integers(256, size=(60, 8, 8), dtype=np.uint8)
    np.savez("images.npz", images=images, labels=np.arange(60) % 4)
    options = {"label": None, "learner": "small-fc", "sigma": 30, "epochs": 20, "defense": "top1"}
    result = census("images.npz", method=["dpsgd", "non-private"], **options)
    noisy, _, plain, hidden = result.summary["results"]
    assert (noisy["method"], plain["method"], plain["epsilon_upper"]) == (
        "dpsgd",
        "non-private",
        None,
    )
    assert plain["mean_gain"] == pytest.approx(hidden["mean_gain"])
    assert hidden["mean_gain"] > 0.5 > 10 * noisy["mean_gain"]
    assert plain["exposed"] > 50 > 0 == noisy["exposed"]


def test_minutes_are_divided_once_and_too_few_are_refused(table, monkeypatch, capsys):
    def rehearsal(seconds):
        timed = Rehearsed(seconds, 0, 0, 1)
        monkeypatch.setattr("fairgain.studies.census.budget.rehearse_training", lambda *_: timed)

    rehearsal(60)
    assert call(f"{COMMAND} --minutes 0.3 --out o", monkeypatch) == 2
    assert "needs about 1 minute(s)" in capsys.readouterr().err
    for seconds in (60, 6):  # A resumed run keeps its sizes, however the machine is timed then.
        rehearsal(seconds)
        assert call(f"{COMMAND} --minutes 3 --confirm 5 --out o", monkeypatch) == 0
        [entry] = json.loads(Path("o/summary.json").read_text())["results"]
        assert (entry["models"], entry["games"]) == (60, 60)
    assert call(f"{COMMAND} --minutes 3 --games 20 --plan", monkeypatch) == 0
    assert "Models to train: 220," in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "models", "games"),
    [
        ("--minutes 9", 4, 2),
        ("--minutes 17", 8, 6),
        ("--minutes 35", 16, 12),
        ("--minutes 19 --learner sklearn.dummy:DummyClassifier", 12, 4),
        ("--minutes 13 --learner sklearn.dummy:DummyClassifier --models 4", 4, 6),
    ],
)
def test_little_time_buys_few_models_and_games(options, models, games, table, monkeypatch, capsys):
    a_minute_a_model = Rehearsed(60 * 60, 0, 0, 1)  # So a game, on all rows, takes 80 seconds.
    monkeypatch.setattr(
        "fairgain.studies.census.budget.rehearse_training", lambda *_: a_minute_a_model
    )
    monkeypatch.setattr("fairgain.studies.census.plan.describe_costs", lambda *_: [])
    command = COMMAND.replace("--sigma 0.1 --epochs 1", "") if "learner" in options else COMMAND
    assert call(f"{command} {options} --plan", monkeypatch) == 0
    plan = " ".join(capsys.readouterr().out.split())
    assert f"Screening: {models} models" in plan
    assert f"play {games} games for each setting, which are too few to certify any one" in plan
    assert "If training is slow" not in plan


def test_a_default_plan_names_the_cheap_way(table, monkeypatch, capsys):
    monkeypatch.setattr("fairgain.studies.census.plan.describe_costs", lambda *_: [])
    assert call(f"{COMMAND} --plan", monkeypatch) == 0
    plan = " ".join(capsys.readouterr().out.split())
    assert "--models 4 --games 4 trains 8 models for each setting in place of 460" in plan


def test_an_audit_of_the_exposed_finds_whom_the_papers_rule_misses():
    frame, odd = planted()
    options = TINY | {"label": "income", "epochs": None, "sigma": None, "users": 4, "games": 60}
    result = fairgain.run_audit(
        frame, learner=DecisionTreeClassifier(), select="exposed", **options
    )
    assert set(result.users["user"]) < odd
    assert (result.users["risk_simultaneous"] > 0).all()
    assert result.results["mean_train_size"].tolist() == [318]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--confirm 0 --fail-above-risk 1", "need --confirm above 0"),
        ("--models 3", "models: should be greater"),
        ("--minutes 5 --models 20 --games 20", "leave out one of the three"),
        ("--train-size 5", "at least 12 people, but 5 of the 400"),
        ("--train-users 500", "only 400 people are eligible"),
        ("--unit person", "name their column with --user"),
        ("--method dpsgd --set method=dpsgd", "give the method once"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(
    options, message, table, monkeypatch, capsys
):
    assert call(f"{COMMAND} --out o {options}", monkeypatch) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("o").exists()


def test_a_statement_has_one_persons_figures_and_says_what_each_is(monkeypatch, capsys):
    frame, _ = planted()
    frame["who"] = [f"person-{row:03d}" for row in frame.index]
    people = census(frame, learner=DecisionTreeClassifier(), user="who", games=60, out="o").people
    for own, certified in ((people.iloc[0], "At least "), (people.iloc[-1], "Not tested")):
        assert call(f"person o {own['user']}", monkeypatch) == 0
        text = capsys.readouterr().out
        assert text.count("person-") == 1
        assert f"Your risk (estimate): {own['risk_estimate']:.2f}" in text
        assert f"Your gain (estimate): {100 * own['gain_estimate']:z.1f} percentage" in text
        assert f"Your risk (certified): {certified}" in text
        if certified == "At least ":
            shown = float(text.partition(certified)[2].split()[0].rstrip("."))
            assert own["risk_certified"] - 0.01 < shown <= own["risk_certified"]
    for arguments, message in (("o nobody", "a value of the column who"), ("x 1", "no results")):
        assert call(f"person {arguments}", monkeypatch) == 2
        assert message in capsys.readouterr().err


def test_one_person_can_be_confirmed_and_their_statement_says_what_was_left_out(
    monkeypatch, capsys
):
    frame = planted()[0].assign(who=lambda each: each.index // 2)
    options = {"user": "who", "unit": "record", "confirm": 1, "out": "o", "train_size": 100}
    result = census(frame, learner=DecisionTreeClassifier(), **options)
    unsampled = min(set(frame["who"].astype(str)) - set(result.people["user"]))
    assert call(f"person o {unsampled}", monkeypatch) == 2
    assert f"took a sample, 100 of {len(frame):,} rows" in capsys.readouterr().err
    assert result.summary["results"][0]["confirmed"] == 1
    for folder, words in (("o", "count as exposed"), ("o/confirm", "20 games of guessing")):
        assert call(f"person {folder} {result.people['user'][0]}", monkeypatch) == 0
        text = capsys.readouterr().out
        assert "left out one at a time" in text
        assert words in text


def test_noise_that_only_a_block_cancels_is_no_leak_and_no_noise_is_one_setting():
    options = {"sigma": [5000, 3000], "epochs": 3, "method": ["dpsgd", "non-private"]}
    found = census(make_table(), confirm=0, **options).results
    assert sorted(found["level"].fillna(0)) == [0, 3000, 5000]
    assert not found["leak_detected"][found["method"] == "dpsgd"].any()


class Blind(BaseEstimator):
    def fit(self, features, labels):
        self.classes_ = np.unique(labels)
        self.rng_ = np.random.default_rng(len(features) + int(features.sum() * 1e3))
        return self

    def predict_proba(self, features):
        return self.rng_.dirichlet([1, 1], len(features))


def test_without_a_leak_even_few_models_expose_nobody():
    result = census(make_table(600), learner=Blind(), models=12, confirm=0)
    [entry] = result.summary["results"]
    assert (entry["leak_detected"], entry["true_correlation"]) == (False, None)
    assert (entry["exposed"], entry["exposed_low"], entry["bad_deals"]) == (0, 0, 0)
    assert result.people["exposed_chance"].isna().all()


def test_training_without_privacy_is_logged_without_noise_or_clipping(table):
    census(table, method="non-private", epochs=1, games=4, out="o", track=True)
    runs = runs_of(mlflow_client(), "people/census")
    confirmed, screened = sorted(runs, key=lambda run: run.data.params["stage"])
    assert "games" not in screened.data.params
    assert screened.data.params["confirm_games"] == confirmed.data.params["games"] == "4"
    for run in (screened, confirmed):
        assert not {"sigma", "clip"} & {*run.data.params, *run.data.metrics}
        assert "σ" not in run.info.run_name
