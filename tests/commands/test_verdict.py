"""The default census, trained models side by side, and what stays on the page."""

import html
import json
import re
import shlex
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from support import call, make_table
from xgboost import XGBClassifier

import fairgain
from fairgain.commands.person import statement_of
from fairgain.errors import InputError
from fairgain.progress import Progress
from fairgain.report.census.shown import shown_entries
from fairgain.report.census.verdict import verdict_of
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.setup import read_census
from fairgain.studies.screening.people import unfairness_at_random

FEW = {
    "label": "income",
    "models": 12,
    "confirm": 0,
    "workers": 1,
    "track": False,
    "progress": False,
}
COLUMNS = ["age", "hours"]


def text_of(page, element):
    found = re.search(f"<{element}.*?</{element.split()[0]}>", Path(page).read_text(), re.DOTALL)
    return html.unescape(re.sub("<[^>]*>", " ", found[0]))


def verdict(summary):
    return verdict_of(summary, shown_entries(summary))


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ({}, [("xgboost-default", None), ("dp-gbm", 3), ("dp-gbm", 1)]),
        ({"epsilon": 2}, [("dp-gbm", 2)]),
        ({"sigma": 0.3}, [("small-fc", 0.3)]),
        ({"epochs": 2}, [("small-fc", 0.1), ("small-fc", 0.7)]),
        ({"method": "dpsgd"}, [("small-fc", 0.1), ("small-fc", 0.7)]),
    ],
)
def test_only_a_networks_option_means_a_network(options, settings):
    config = CensusConfig.parse({"data": make_table(60), **FEW, **options})
    census = read_census(config, Progress(quiet=True))
    assert [(each.name, each.level) for each in census.settings] == settings


def test_the_default_census_ends_with_costs_that_hold_and_a_command_that_runs(monkeypatch, capsys):
    table, fresh = make_table(700).assign(row=range(700)), make_table(5000, seed=1)
    table.to_csv("my table.csv", index=False)
    # It has the default number of models, as a count from 12 is rough where nobody is exposed.
    flags = "--label income --ignore row --ignore job --train-size 600 --confirm 0 --workers 1"
    assert call(f"census 'my table.csv' {flags} --no-track --out c", monkeypatch) == 0
    last = capsys.readouterr().out.splitlines()[-9:]
    ordinary, weak, strong = json.loads(Path("c/summary.json").read_text())["results"]

    rare = ordinary["recall_class"]
    stock = XGBClassifier(n_jobs=1).fit(table[COLUMNS][:450], table["income"][:450] == rare)
    chances, truth = stock.predict_proba(fresh[COLUMNS])[:, 1], fresh["income"] == rare
    assert ordinary["auc"] == pytest.approx(roc_auc_score(truth, chances), abs=0.03)
    assert ordinary["recall"] == pytest.approx(recall_score(truth, chances > 0.5), abs=0.06)
    assert ordinary["exposed_low"] > 100 * max(weak["exposed"], strong["exposed"], 1)

    first_screen = text_of("c/report.html", "header")
    for shown in ("\n".join(last), first_screen):
        assert f"{ordinary['exposed']} of 600 people are exposed by an ordinary model" in shown
        assert "a sample: 600 of the table's 700 rows" in shown
        assert last[-1].strip() in shown
        for entry in (ordinary, weak, strong):
            assert f"{entry['auc']:.3f}" in shown
            assert f"{entry['recall']:.3f}" in shown
    assert not re.search("σ|LiRA|Poisson", first_screen)
    assert call(shlex.join(shlex.split(last[-1])[1:]) + " --no-track", monkeypatch) == 0
    assert set(fairgain.TreeModel.load("model").importances) <= set(COLUMNS)


def test_trained_models_stand_side_by_side_and_the_advice_moves_on():
    train, test = (make_table(500, seed)[[*COLUMNS, "income"]] for seed in (0, 1))
    tree = DecisionTreeClassifier(random_state=0).fit(train[COLUMNS], train["income"])
    for name in ("old.joblib", "twin.joblib"):
        joblib.dump(tree, name)
    fairgain.train(train, label="income", epsilon=1, out="new", track=False)
    models = ["old.joblib", "new", "twin.joblib"]
    result = fairgain.run_census(train, model=models, held_out=test, out="c", **FEW)

    attacks = {e["model_attack"]["model"]: e["model_attack"] for e in result.summary["results"]}
    learners = dict(zip(attacks, result.results["learner"], strict=True))
    assert learners == dict(
        zip(models, ["DecisionTreeClassifier", "dp-gbm", "DecisionTreeClassifier"], strict=True)
    )
    assert attacks["old.joblib"]["auc_interval"][0] > attacks["new"]["auc_interval"][1]
    for name, found in attacks.items():
        scores = result.attack[result.attack["model"] == name]
        best = max(roc_auc_score(scores["member"], scores[each]) for each in ("lira", "rmia"))
        assert found["strongest"]["auc"] == pytest.approx(best)
        assert found["strongest"]["tpr_at_1pct"] == max(
            a["tpr_at_1pct"] for a in found["attacks"].values()
        )
        assert f"{best:.3f}" in text_of("c/report.html", "header")
        assert f"The attack on “{name}”" in Path("c/report.html").read_text()
    own = roc_auc_score(test["income"], tree.predict_proba(test[COLUMNS])[:, 1])
    assert attacks["old.joblib"]["auc_held_out"] == pytest.approx(own)

    shown = verdict(result.summary)
    assert re.search("exposed by “old.joblib”, and .* by “new”", shown.headline)
    assert "new/card.html" in shown.next_step.advice
    assert shown.next_step.command.startswith("fairgain predict new ")
    rounded = fairgain.run_census(train, model=tree, held_out=test, defense="round1", **FEW)
    assert 0.4 < rounded.summary["results"][1]["model_attack"]["left_out_auc"] < 0.6
    with pytest.raises(InputError, match="census` compares several"):
        fairgain.run_audit(train, label="income", model=models, held_out=test)


def test_a_trained_model_has_only_its_own_guarantee_and_its_own_leak():
    train, test = (make_table(400, seed)[[*COLUMNS, "income"]] for seed in (0, 1))
    tree = DecisionTreeClassifier(random_state=0).fit(train[COLUMNS], train["income"])
    options = {"held_out": test, "out": "c", **FEW}
    result = fairgain.run_census(train, model=tree, learner="dp-gbm", epsilon=0.5, **options)
    shown = verdict(result.summary)
    assert "“DecisionTreeClassifier” leaks" in shown.headline
    assert shown.models.rows[0][1:3] == ("none", "not known")
    assert "None is claimed for this model" in (told := str(statement_of(Path("c"), "3")))
    assert "may be far too low" in told
    assert "Nobody went through that longer test" in told

    own = {"label": "income", "out": "new", "replace": True, "track": False}
    fairgain.train(train, epsilon=1, delta=1e-4, public_values=True, **own)
    shown = verdict(fairgain.run_census(train, model="new", replace=True, **options).summary)
    assert shown.models.rows[0][1] == "ε = 1 per record, but it holds raw values"
    assert "δ ≤ 0.0001" in shown.remarks[0]
    assert shown.next_step.advice.startswith("Train a private model")
    assert "at most 1.00 (ε, at δ = 0.0001)" in str(statement_of(Path("c"), "3"))

    fairgain.train(train, epsilon=1, **own)
    assert fairgain.run_census(train, model=tree, **options).summary["earlier"] == []
    train["who"], test["who"] = np.arange(400) // 2, np.arange(400) // 2
    shown = verdict(fairgain.run_census(train, model="new", user="who", **options).summary)
    assert shown.models.rows[0][1] == "ε = 1 per record"
    assert "--user who --epsilon 3" in shown.next_step.command


def test_a_regression_shows_each_models_error_and_says_if_it_only_guesses():
    train, test = (make_table(400, seed)[COLUMNS] for seed in (0, 1))  # Age tells nothing of hours.
    model = fairgain.train(train, label="hours", task="regression", epsilon=2)
    options = FEW | {"label": "hours", "task": "regression"}
    result = fairgain.run_census(train, model=model, held_out=test, **options)
    shown, error = verdict(result.summary), (model.predict(test) - test["hours"]) ** 2
    assert float(shown.models.rows[0][-1]) == pytest.approx(error.mean() ** 0.5, rel=0.01)
    assert "hardly better than guessing" in shown.next_step.advice


def test_earlier_settings_stay_on_the_page_until_the_people_change():
    table = make_table(200)
    table.loc[0, "job"] = "secret-job"

    def run(learner, table=table, **options):
        summary = fairgain.run_census(table, learner=learner, out="c", **FEW, **options).summary
        assert len(summary["results"]) == 1
        return [row[0] for row in verdict(summary).models.rows]

    run(DecisionTreeClassifier(), show_values=True, sensitive="job", group="job")
    assert "secret-job" in Path("c/report.html").read_text()
    first = pd.read_csv("c/people.csv")
    assert run(LogisticRegression()) == ["LogisticRegression", "DecisionTreeClassifier"]
    assert re.search(
        "by DecisionTreeClassifier, and .* by Logistic", text_of("c/report.html", "h1")
    )
    assert pd.read_csv("c/earlier.csv")["risk_estimate"].tolist() == pytest.approx(
        first["risk_estimate"].tolist()
    )
    [kept] = json.loads(Path("c/summary.json").read_text())["earlier"]
    assert "job" in kept["attribute_inference"]
    assert not any("secret-job" in p.read_text() for p in Path("c").glob("*.[chj]*"))

    assert run(LogisticRegression()) == ["LogisticRegression", "DecisionTreeClassifier"]
    assert len(set(run(DecisionTreeClassifier(max_depth=2)))) == 3
    assert run(LogisticRegression(), replace=True) == ["LogisticRegression"]
    assert run(DecisionTreeClassifier(), table[1:]) == ["DecisionTreeClassifier"]
    assert not Path("c/earlier.csv").exists()


def test_the_range_of_chance_holds_the_mismatch_of_unrelated_gains():
    rng, held = np.random.default_rng(0), []
    for _ in range(100):
        risk, gain = rng.normal(size=(2, 80))
        table = pd.DataFrame({"risk_estimate": risk, "gain_estimate": gain, "d": 0})
        low, high = unfairness_at_random(table, 0.8)
        held.append(low <= fairgain.unfairness(risk, gain) <= high)
    assert 0.7 <= np.mean(held) <= 0.9
