"""Serving the class alone, comparing remedies, and weights for everyone."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from sklearn.tree import DecisionTreeClassifier
from support import TINY, call, make_table, mlflow_client, runs_of, shard_times

import fairgain
from fairgain.audit.census.estimates import Separations, risk_at, risk_of_answers
from fairgain.audit.census.weights import choose_weights
from fairgain.audit.defenses import Defense
from fairgain.audit.risk import ThresholdAttack, as_sides
from fairgain.report.census.remedies import advice
from fairgain.studies.census.compare import newly_exposed
from fairgain.studies.rebalance.losers import Losers, Loss, losers

QUIET = {"label": "income", "workers": 1, "progress": False, "track": False}
PLAIN = {"learner": "fc", "level": 0.1, "level_name": "sigma", "method": "dpsgd", "defense": "none"}
PLAIN |= {"role": "plain", "bad_deals": 50, "auc": 0.9, "accuracy": 0.85}


def test_a_flip_goes_evenly_to_the_other_classes():
    logits = np.tile([0, 3.0, 1, 2], (100_000, 1, 1))
    served = Defense.parse("flip30").served(logits, np.random.default_rng(0)).argmax(axis=2)
    assert np.bincount(served.ravel()) / len(served) == pytest.approx(
        [0.1, 0.7, 0.1, 0.1], abs=0.005
    )


@pytest.mark.parametrize("name", ["flip", "flip0", "flip50", "label1"])
def test_a_flip_needs_a_rate_below_half(name):
    with pytest.raises(fairgain.InputError, match="flipP"):
        Defense.parse(name)


def test_risk_gain_and_accuracy_are_those_of_what_is_served():
    """A tree is always right about a member, so a flip of p caps the risk at ln((1 − p) / p)."""
    options = QUIET | {"learner": DecisionTreeClassifier(), "defense": ["label", "flip20"]}
    audit = fairgain.run_audit(make_table(), users=20, games=600, **options)
    census = fairgain.run_census(make_table(), confirm=0, **options)
    for plain, label, flip in (audit.summary["results"], census.summary["results"]):
        assert label["accuracy"] == plain["accuracy"]
        assert flip["accuracy"] == pytest.approx(0.2 + 0.6 * plain["accuracy"])
        assert label["mean_gain"] == pytest.approx(plain["mean_gain"], abs=1e-3)
        assert flip["mean_gain"] == pytest.approx(0.6 * plain["mean_gain"], abs=0.02)
        assert (label["auc"], flip["auc"]) == (None, None)
    for rows, column in ((audit.users, "risk_simultaneous"), (census.people, "risk_estimate")):
        largest = rows.groupby("defense")[column].max()
        assert 0.5 < largest["flip20"] < np.log(4) < largest["label"]


def test_the_risk_of_answers_is_what_games_show_on_average():
    rng, member = np.random.default_rng(0), np.arange(1000)[:, None] % 2 == np.zeros(400)
    for inside, outside in ((0.9, 0.3), (0.05, 0.001), (0.999, 0.9)):
        right = rng.random(member.shape) < np.where(member, inside, outside)
        shown = ThresholdAttack(right * 1.0, delta=1e-5).risk(as_sides(member), 0.05).mean()
        assert risk_of_answers(*np.array([[inside], [outside]]), 1e-5, 0.05) == pytest.approx(
            shown, abs=0.05
        )


@pytest.mark.parametrize("learner", ["small-fc", "dpboost"])
def test_a_saved_model_flips_the_same_rows_every_time(learner, monkeypatch):
    make_table(3000).to_csv("t.csv", index=False)
    command = f"train t.csv --label income --learner {learner} --epsilon 3 --defense flip20"
    assert call(f"{command} --out m --no-track", monkeypatch) == 0
    assert call("predict m t.csv --out p.csv", monkeypatch) == 0
    kind = fairgain.TreeModel if learner == "dpboost" else fairgain.NetworkModel
    model, rows, written = kind.load("m"), make_table(3000), pd.read_csv("p.csv")
    assert list(written) == ["prediction"]
    assert (model.predict(rows[::-1])[::-1] == written["prediction"]).all()
    plain = model.with_defense("label").predict(rows)
    assert (plain != written["prediction"]).mean() == pytest.approx(0.2, abs=0.05)
    assert (model.with_defense("flip20").predict(rows) != written["prediction"]).any()
    assert json.loads(Path("m/model.json").read_text())["format"] == 3
    with pytest.raises(fairgain.InputError, match="has no probabilities"):
        model.predict_proba(rows)


def test_methods_are_compared_with_more_noise_on_shared_draws():
    options = QUIET | {"sigma": 0.1, "epochs": 10, "models": 12, "confirm": 0, "track": True}
    result = fairgain.run_census(
        make_table(),
        method=["dpsgd", "boundary"],
        settings={"boundary_floor": 1, "boundary_width": 1e6},
        out="o",
        **options,
    )
    assert result.results["method"].tolist() == ["dpsgd", "boundary"]
    plain, same, *controls = result.summary["comparison"]
    assert [(each["role"], each["level"]) for each in controls] == [
        ("control", 0.7),
        ("control", 2),
    ]
    assert same["epsilon_upper"] == plain["epsilon_upper"] > controls[0]["epsilon_upper"]
    # A rule that damps nothing trains the same models, which only a paired interval can show.
    assert same["auc_change_interval"] == pytest.approx([0, 0], abs=1e-4)
    assert (plain["newly_exposed"], same["newly_exposed"]) == (None, 0)
    assert controls[1]["mean_risk_change"] == controls[1]["mean_risk"] - plain["mean_risk"]
    assert np.ptp(controls[1]["auc_change_interval"]) > 1e-3
    assert "Which remedy to choose" in Path("o/report.html").read_text()
    logged = runs_of(mlflow_client(), "table/remedies")
    assert sorted(each.data.params["role"] for each in logged) == [
        "control",
        "control",
        "plain",
        "remedy",
    ]


def test_a_change_in_rho_has_a_paired_interval():
    """Each ρ alone is uncertain, but a rule that damps nothing changes it by exactly nothing."""
    options = QUIET | {"sigma": [0.1, 0.3], "confirm": 0, "train_size": 300}
    same = {"method": ["dpsgd", "boundary"], "settings": {"boundary_width": 1e6}}
    summary = fairgain.run_census("adult", **options | same).summary
    rows = {(row["role"], row["level"]): row for row in summary["comparison"]}
    assert np.ptp(summary["results"][0]["true_correlation_interval"]) > 0.01
    assert rows["remedy", 0.1]["true_correlation_change_interval"] == pytest.approx(
        [0, 0], abs=1e-3
    )
    assert np.ptp(rows["control", 0.3]["true_correlation_change_interval"]) > 0.01


def test_the_newly_exposed_are_counted_at_their_true_level():
    """A remedy hides 100 of the exposed and exposes 60 others. It has the draws of plain training,
    and so the errors of its estimates."""
    rng, people, error = np.random.default_rng(0), 20_000, 0.3
    before = rng.normal(0, 1, people)
    order, after = np.argsort(before), before.copy()
    after[order[-100:]], after[order[:60]] = before[order[:100]], before[order[-60:]]
    shared = rng.normal(0, error, people)

    def table(true):
        seen = true + shared
        mean, spread = seen / (1 + error**2), error / (1 + error**2) ** 0.5
        chances = {"user": np.arange(people), "exposed_chance": ndtr((mean - 1.5) / spread)}
        return pd.DataFrame(chances).sample(frac=1, random_state=rng)

    plain = table(before)
    assert newly_exposed(table(after), plain) == pytest.approx(60, abs=3)
    assert newly_exposed(plain, plain) == 0
    assert newly_exposed(plain, plain.assign(exposed_chance=np.nan)) == pytest.approx(
        (before > 1.5).sum(), rel=0.05
    )


@pytest.mark.parametrize(
    ("auc", "verdict"), [(0.9, "Plain noise is the better"), (0.8, "No tried level")]
)
def test_the_advice_prefers_noise_that_does_as_well(auc, verdict):
    plain = PLAIN | {"bad_deals_change_interval": [-60, -30]}
    remedy = plain | {"role": "remedy", "method": "boundary", "bad_deals": 5, "auc": 0.89}
    [line] = advice(
        [plain, remedy, plain | {"role": "control", "level": 2, "bad_deals": 0, "auc": auc}]
    )
    assert verdict in line


@pytest.mark.parametrize(
    ("left", "auc", "wins"), [(7, 0.888, True), (9, 0.9, False), (0, 0.88, False)]
)
def test_a_remedy_must_beat_noise_by_more_than_its_margin(left, auc, wins):
    remedy = PLAIN | {"method": "boundary", "role": "remedy", "bad_deals": 5, "auc": 0.89}
    remedy |= {"bad_deals_change_interval": [-48, -42], "auc_change_interval": [-0.013, -0.007]}
    noise = PLAIN | {"role": "control", "level": 2, "bad_deals": left, "auc": auc}
    [line] = advice([PLAIN, remedy, noise])
    assert ("Plain noise is the better choice" in line) == wins


def test_the_advice_names_what_a_flip_costs_and_whom_it_exposes():
    flip = PLAIN | {"role": "remedy", "defense": "flip5", "auc": None, "accuracy": 0.815}
    [line] = advice([PLAIN, flip | {"bad_deals_change_interval": None, "newly_exposed": 3}])
    assert "lowers the model's accuracy from 0.850 to 0.815" in line
    assert "exposes about 3 whom plain training does not" in line


@pytest.mark.parametrize(("auc", "is_named"), [(0.895, False), (0.85, True)])
def test_the_advice_names_a_notable_loss_of_auc(auc, is_named):
    remedy = PLAIN | {"method": "boundary", "role": "remedy", "auc": auc}
    [line] = advice([PLAIN, remedy | {"bad_deals": 5, "bad_deals_change_interval": [-60, -30]}])
    assert (f"lowers the model's AUC from 0.900 to {auc:.3f}" in line) == is_named


def test_weights_fall_for_those_who_risk_without_gain_and_keep_their_limits():
    rng = np.random.default_rng(0)
    shift, outside = rng.exponential(0.3, 2000), rng.normal(0, 2, 2000)
    error = np.full(2000, 0.01)
    found = Separations(shift, error, error, outside, np.ones(2000), 10**6)
    history, person = [(np.ones(2000), found)], np.arange(2000)

    def deals(w):
        gain = ndtr(outside + w * shift) - ndtr(outside)
        return fairgain.unfairness(risk_at(w * shift, 1e-5, 0.05), gain), gain.mean()

    (before, gain), (after, kept) = deals(1), deals(choose_weights(history, person, 0.85, 1))
    assert after < before / 2
    assert kept >= 0.85 * gain
    assert 0 < 1 - choose_weights(history, person, 0.85, 0.01).mean() <= 0.01
    assert (np.ptp(choose_weights(history, person // 2, 0.85, 1).reshape(-1, 2), axis=1) == 0).all()


def test_only_clear_losses_are_flagged():
    columns = {
        "risk": 4.39,
        "gain": 0.54,
        "separation": 4.0,
        "gain_error": 0.03,
        "separation_error": 0.11,
    }
    before = pd.DataFrame(columns, ["rose", "fell", "noise"])
    after = before.assign(risk=[4.81, 1, 4.5], gain=[0.54, 0, 0.5], separation=[5, 1, 4.2])
    assert losers(before, after, 0.05) == Losers(
        risk_rose=[Loss("rose", 4.39, 4.81)], gain_fell=[Loss("fell", 0.54, 0)]
    )


def test_a_rise_in_risk_is_in_the_headline_and_the_audit_in_the_folder_is_kept(monkeypatch):
    options = TINY | QUIET | {"out": "o", "sigma": [0.1, 0.7]}
    fairgain.run_audit(make_table(), defense="round1", **options)
    audit = {
        name: Path("o", name).read_bytes() for name in ("summary.json", "users.csv", "report.html")
    }
    rose = Losers(risk_rose=[Loss("ada", 1.0, 2.0)], gain_fell=[])
    monkeypatch.setattr("fairgain.studies.rebalance.result.losers", lambda *_: rose)
    for _ in range(2):
        fairgain.run_rebalance(make_table(), passes=0, **options | {"sigma": 0.1})
        assert {name: Path("o/audit", name).read_bytes() for name in audit} == audit
    page = Path("o/report.html").read_text()
    assert "The risk of 1 user clearly rose</h1>" in page
    assert "&#39;ada&#39; (1.00 → 2.00)" in page
    assert 'href="audit/report.html"' in page


def test_everyone_gets_a_weight_from_the_folders_census_and_a_fresh_one_judges(monkeypatch, capsys):
    options = "adult --train-size 600 --sigma 0.1 --epochs 20 --models 12 --workers 1 --out o"
    assert call(f"census {options} --confirm 0 --no-track", monkeypatch) == 0
    census = shard_times("o")
    assert call(f"rebalance {options} --everyone --passes 0", monkeypatch) == 0
    assert "given the weights" in capsys.readouterr().out
    assert census.items() <= shard_times("o").items()
    weights, [entry] = (
        pd.read_csv("o/weights.csv"),
        json.loads(Path("o/summary.json").read_text())["results"],
    )
    assert (len(weights), weights["weight"].max()) == (600, 1)
    assert weights["weight"].min() < 1
    assert entry["after"]["mean_risk"] < entry["before"]["mean_risk"]
    assert (
        entry["before"]["key"]
        != json.loads(Path("o/census/summary.json").read_text())["results"][0]["key"]
    )
    assert "given the weights" in entry["after"]["epsilon_scope"]
    for folder in ("census", "verify"):
        assert call(f"person o/{folder} {weights['user'][0]}", monkeypatch) == 0


def test_weights_that_break_the_utility_guard_are_never_chosen(monkeypatch):
    monkeypatch.setattr("fairgain.studies.rebalance.everyone._lost", lambda *_: 0.02)
    options = QUIET | {"sigma": 0.1, "epochs": 20, "models": 12, "passes": 0, "everyone": True}
    result = fairgain.run_rebalance(make_table(200), **options)
    assert (result.weights["weight"] == 1).all()
    assert not result.results["success"][0]
    assert "given the weights" in result.train_model(even_if_failed=True).epsilon_scope
