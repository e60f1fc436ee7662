import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import make_table

import fairgain
from fairgain import PrivateClassifier, PrivateRegressor

TINY = {"epsilon": 5000, "public_values": True, "measure": 0}
"""scikit-learn's checks train on a few dozen rows."""


@pytest.mark.filterwarnings("ignore:column .* which the model does not know")
@parametrize_with_checks([PrivateClassifier(**TINY), PrivateRegressor(**TINY)])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    """Some compare two fits, which must then draw the same noise."""
    monkeypatch.setattr("fairgain.release.training.secrets.randbits", lambda bits: 0)
    check(estimator)


def test_a_table_with_text_works_in_a_pipeline_and_a_cross_validation():
    table = make_table(2000)
    rows, labels = table.drop(columns="income"), table["income"]
    steps = make_pipeline(FunctionTransformer(), PrivateClassifier(3))
    assert cross_val_score(steps, rows, labels, cv=2, scoring="roc_auc").min() > 0.85


@pytest.mark.parametrize("pair", [(10, 9), (True, False), (2.0, 10.0), ("b", "a")])
def test_classes_keep_their_type_and_a_lone_one_is_not_shown(pair):
    table = make_table(1000)
    labels = np.where(table["income"] == "high", *pair)
    labels[0] = {"i": 77, "f": 77, "U": "z", "b": True}[labels.dtype.kind]
    model = PrivateClassifier(3).fit(table[["age", "hours"]].to_numpy(), labels)
    assert model.classes_.tolist() == sorted(pair)
    assert (model.predict(table[["age", "hours"]].to_numpy()) == labels).mean() > 0.75


@pytest.mark.parametrize("pair", [(" high", " low"), ("1.0", "2.0"), ("NA", "EU"), ("A", "a")])
def test_labels_that_its_answers_would_not_equal_are_refused(pair):
    with pytest.raises(fairgain.InputError, match="would be read as another"):
        PrivateClassifier().fit(np.zeros((2, 1)), np.array(pair))


def test_a_column_without_a_name_and_an_infinite_value_are_read_alike_in_fit_and_predict():
    table = make_table(1000)
    rows = table[["age", "hours"]].astype(float).set_axis(["", "hours"], axis=1)
    rows.iloc[0, 1] = np.inf
    model = PrivateClassifier(3).fit(rows, table["income"])
    assert model.score(rows, table["income"]) > 0.75
    assert model.feature_importances_[0] > 0.8


def test_it_pickles_saves_and_says_what_a_fit_spends():
    table = make_table(2000).rename(columns={"hours": "label"})
    rows = table.drop(columns="age")
    model = PrivateRegressor(3).fit(rows, table["age"])
    assert 2.99 < model.epsilon_upper_ <= 3
    assert pd.Series(model.feature_importances_, rows.columns).idxmax() == "income"
    assert "spends this ε again" in repr(model)
    model.save("m")
    for copy in (pickle.loads(pickle.dumps(model)), fairgain.TreeModel.load("m")):
        np.testing.assert_array_equal(copy.predict(rows), model.predict(rows))
    assert model.model_.notes == ()
