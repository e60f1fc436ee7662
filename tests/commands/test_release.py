import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from support import make_table, make_training_set

import fairgain
from fairgain.learners.registry import make_learner
from fairgain.learners.trees.grid import to_bins


@pytest.mark.parametrize("kind", ["dpboost", "dpxgboost"])
def test_a_booster_predicts_the_same_and_holds_only_splits_and_noisy_leaves(kind):
    data = make_training_set(base=500, users=0)
    features = data.records.features
    features[:250] = (features[:250] * 32).round() / 32  # Right on the thresholds.
    [ensemble] = make_learner(kind, {}).fit(data, np.zeros((1, 0), bool), [0], "cpu").models
    ensemble.to_xgboost(6).save_model("model.json")
    booster = xgboost.Booster(model_file="model.json")
    predicted = booster.predict(xgboost.DMatrix(features))
    assert predicted == pytest.approx(ensemble.probability(to_bins(features)), abs=2e-6)
    saved = json.loads(booster.save_raw("json"))["learner"]
    assert saved["attributes"] == {}
    for tree in saved["gradient_booster"]["model"]["trees"]:
        assert not any(tree["base_weights"] + tree["loss_changes"] + tree["sum_hessian"])


def test_a_model_for_use_has_fresh_noise_and_serves_new_rows():
    table, new = make_table(4000), make_table(seed=1)
    options = {"label": "income", "budget": 20, "public_values": True}
    first, second = (fairgain.train_trees(table, **options) for _ in range(2))
    assert first.booster.save_raw() != second.booster.save_raw()
    assert first.epsilon_upper == 20
    assert "per record" in first.epsilon_scope
    assert "4,000" not in first.epsilon_scope
    second_class = first.booster.inplace_predict(first.encode(new.drop(columns="income"))) > 0.5
    assert (np.array(first.classes)[second_class.astype(int)] == new["income"]).mean() > 0.7


def test_a_file_encodes_the_same_once_pandas_has_retyped_it():
    table = make_table().replace({"job": {"cook": "NA"}}).assign(owns=["true", "false"] * 200)
    table.to_csv("t.csv", index=False)
    model = fairgain.train_trees(
        "t.csv", label="income", learner="dpxgboost", epsilon=2, public_values=True
    )
    assert 1.99 < model.epsilon_upper <= 2
    np.testing.assert_array_equal(model.encode(pd.read_csv("t.csv")), model.encode("t.csv"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 1}, "setting 'seed' not found"),
        ({"learner": "xgboost"}, "dpboost or dpxgboost"),
        ({"label": "job"}, "two classes"),
        ({"total_budget": 0.1}, "state the privacy once"),
        ({"epsilon": 1}, "state the privacy once"),
        ({"budget": 0}, "total_budget"),
    ],
)
def test_what_cannot_be_private_is_refused(options, message):
    with pytest.raises(fairgain.InputError, match=message):
        fairgain.train_trees(make_table(), **{"label": "income", "budget": 1, **options})


def test_new_rows_are_read_as_the_training_rows_were():
    table = make_table().assign(day=["31/01/2024", "01/03/2024"] * 200)
    table.to_csv("t.csv", index=False, sep=";", decimal=",")
    model = fairgain.train_trees(
        "t.csv", label="income", budget=1, ignore="age", public_values=True
    )
    new = pd.DataFrame({"JOB": [" Cook"], "hours": ["1.000"], "day": ["01/02/2024"]})
    assert model.encode(new)[0] == pytest.approx([0, 1, 0, 1, 1 / 30])


def test_saved_trees_serve_new_rows_and_hold_no_notes_on_the_data():
    table = make_table(4000).assign(empty=None)
    model = fairgain.train_trees(table, label="income", budget=20, public_values=True, measure=0)
    model.save("model")
    loaded, new = fairgain.TreeModel.load("model"), make_table(seed=1)
    stock = xgboost.Booster(model_file="model/booster.json").inplace_predict(model.encode(new))
    assert loaded.predict_proba(new)[:, 1] == pytest.approx(stock.clip(0, 1))
    assert (loaded.epsilon_upper, loaded.epsilon_scope) == (20, model.epsilon_scope)
    assert (bool(model.notes), loaded.notes) == (True, ())
    with pytest.raises(fairgain.InputError, match=r"describes booster\.json, not network"):
        fairgain.NetworkModel.load("model")


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("booster.json", lambda text: text[:-40]),
        ("model.json", lambda text: text[:-40]),
        ("model.json", lambda text: "[]"),
        ("model.json", lambda text: json.dumps(json.loads(text) | {"epsilon_upper": "x"})),
        ("model.json", lambda text: json.dumps(json.loads(text) | {"schema": {}})),
    ],
)
def test_a_damaged_model_is_named(name, damage, tmp_path):
    fairgain.train_trees(make_table(), label="income", budget=1, my_n_trees=2).save(tmp_path)
    (tmp_path / name).write_text(damage((tmp_path / name).read_text()))
    with pytest.raises(fairgain.InputError, match=f"{name} is damaged"):
        fairgain.TreeModel.load(tmp_path)
