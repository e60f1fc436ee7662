"""A model's card is true, holds only what the model does, and its commands work."""

import html
import math
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import call, make_table

import fairgain
from fairgain.release.card import figures
from fairgain.report import wording

QUIET = {"progress": False, "track": False}
PURE = (
    "This model, per record added or removed, at δ = 0 (DPBoost). Not covered: any pretrained "
    "weights and the choice of settings."
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("card")
    table = make_table(1237).assign(who=range(1237))
    table.to_csv(home / "patients.csv", index=False)
    options = {"label": "income", "group": "job", "user": "who", "rows_per_person": 1}
    fairgain.train(home / "patients.csv", epsilon=5, out=home / "m", **options, **QUIET)
    return home / "m"


@pytest.fixture(scope="module")
def model(folder):
    return fairgain.TreeModel.load(folder)


def text_of(folder):
    body = Path(folder, "card.html").read_text().partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", body)).split())


def card_of(model, **changes):
    replace(model, **changes).save("m", replace=True)
    return text_of("m")


def odds_in(text):
    return [float(each) for each in re.findall(r"At most ([\d.]+)", text)]


def test_it_says_what_the_model_holds_and_nothing_of_the_data(folder, model):
    text = text_of(folder)
    assert "predicts income" in text
    assert "3 columns: age, job, hours." in text
    assert "is per person" in text
    assert "Do not publish" not in text
    assert f"ε = {wording.upper(model.epsilon_upper)}" in text
    assert "The model is better than guessing." in text
    assert f"age {model.importances['age']:.0%}" in text
    for group in model.quality["groups"]:
        low, high = (100 * end for end in group["accuracy_interval"])
        row = f"job: {group['value']} {group['measured_rows']} {group['accuracy']:.0%}"
        assert f"{row} ({math.floor(low)}–{math.ceil(high)})" in text
    assert text.count("AUC") == text.count("model's AUC") > 0
    assert not re.search("[σμδ]", text.partition("For specialists")[0])
    page = (folder / "card.html").read_text()
    assert not re.search(rf"patients|1,?237|{re.escape(str(folder))}|<script|https?:|url\(", page)
    model.save("again")
    assert Path("again/card.html").read_text() == page == (folder / "mlflow/card.html").read_text()


def test_the_odds_are_rounded_up_and_the_best_attack_reaches_them(model):
    """Randomised response meets each bound of a pure ε, and the first release stored no other."""
    unknown = {"advantage_upper": None, "tpr_at_1pct_upper": None, "epsilon_unit": None}
    text = card_of(model, epsilon_upper=1, epsilon_scope=PURE, **unknown)
    exact = np.array([100 * math.e / (1 + math.e), math.e, math.e])
    assert odds_in(text) == [73.2, 2.8, 2.72]
    assert (exact <= odds_in(text)).all()
    assert "is per record" in text
    stored = card_of(model, advantage_upper=0.2001, tpr_at_1pct_upper=0.03001)
    assert odds_in(stored)[:2] == [60.1, 3.1]


def test_it_warns_where_the_model_is_not_safe_to_publish(model):
    public = fairgain.train_trees(
        make_table(), label="income", budget=1, my_n_trees=2, public_values=True, measure=0
    )
    text = card_of(public)
    for words in ("Do not publish", "read from the data without noise", "was not measured"):
        assert words in text
    assert "do not say which columns matter" in text
    assert "may be published" not in text
    void = card_of(model, epsilon_upper=2536, advantage_upper=1, tpr_at_1pct_upper=1)
    assert "next to no limit" in void
    assert odds_in(void) == [100, 100]
    strange = card_of(model, epsilon_scope="Trust me.")
    assert "Do not publish" in strange
    assert not odds_in(strange)


def test_a_defense_keeps_its_key_and_does_not_claim_the_figures_from_before_it(model):
    text = card_of(flipping := model.with_defense("flip5"))
    for words in ("folder secret", "for 5% of records", "measured before its defense"):
        assert words in text
    assert flipping._key.hex() not in Path("m/card.html").read_text()


@pytest.mark.filterwarnings("ignore:column .* does not know")
@pytest.mark.parametrize("kind", ["table", "registered", "images"])
def test_its_commands_work_as_written(kind, folder, monkeypatch):
    make_table(9).drop(columns="income").to_csv("new.csv", index=False)
    if kind == "images":
        images = np.random.default_rng(0).integers(256, size=(9, 5, 4), dtype=np.uint8)
        np.savez("new.npz", x=images, y=np.arange(9) % 3)
        options = {"learner": "small-fc", "sigma": 1, "epochs": 1, "public_values": True}
        fairgain.train("new.npz", measure=0, **options, **QUIET).save("model")
        assert "images of 4 × 5 pixels" in text_of("model")
    else:
        shutil.copytree(folder / "mlflow" if kind == "registered" else folder, "model")
    shell, python = re.findall("<pre.*?>(.*?)</pre>", Path("model/card.html").read_text(), re.S)
    assert call(shell.removeprefix("fairgain "), monkeypatch) == 0
    exec(html.unescape(python), names := {})
    written = pd.read_csv("predictions.csv", dtype=str)["prediction"]
    assert written.tolist() == names["predictions"].tolist()


def test_an_estimator_names_the_label_that_it_was_given():
    table = make_table()
    estimator = fairgain.PrivateRegressor(epsilon=8, public_values=True)
    estimator.fit(table[["job", "hours"]], table["age"]).save("m")
    assert "It estimates a number, age." in text_of("m")
    assert "Average error" in text_of("m")


def test_a_long_list_keeps_those_who_are_clearly_served_worst():
    ends = {"fine": [0.8, 0.9], "tiny": [0, 1], "poor": [0.5, 0.6], "middling": [0.6, 0.8]}
    parts = [{"value": k, "accuracy_interval": v, "rmse_interval": v} for k, v in ends.items()]
    for figure, worst in {"accuracy": ["poor", "middling"], "rmse": ["fine", "middling"]}.items():
        assert [each["value"] for each in figures.worst_served(parts, figure, 2)] == worst


def test_an_estimate_that_is_mostly_noise_is_not_shown():
    assert figures.shown({"auc": 1, "auc_interval": [0, 1]}, "auc").value is None
