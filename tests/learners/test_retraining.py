"""Shadow models repeat a model's training, and keep nothing of what it has learnt."""

from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fairgain.data.dataset import Records
from fairgain.learners.factories import name_object
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.registry import make_learner

_RNG = np.random.default_rng(0)
ALL = pd.DataFrame(_RNG.normal(size=(300, 2)), columns=["net pay", "age"])
LABELS = (ALL["net pay"] + _RNG.normal(size=300) / 2 > 0).astype(int)
X, Y, VALIDATION = ALL[:200], LABELS[:200], (ALL[200:], LABELS[200:])
TREE = DecisionTreeClassifier(random_state=0).fit(X, Y)


def learner_of(model):
    return make_learner(name_object(model), {"inputs": "raw"})


def shadow(model, features=X, labels=Y):
    """One shadow model of it, trained on those rows."""
    records = Records(np.zeros((len(labels), 2)), labels.to_numpy(), features.assign(y=labels))
    data = TrainingSet(records, len(records), 2)
    return learner_of(model).fit(data, np.ones((1, 0), bool), [0], "cpu").fitted[0][0]


def assert_repeats(model, expected, features=X, labels=Y):
    again = learner_of(model).make((2,), 2).fit(features, labels)
    np.testing.assert_allclose(again.predict_proba(features), expected, atol=1e-6)


@pytest.mark.parametrize("by_factory", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        FrozenEstimator(TREE),
        CalibratedClassifierCV(FrozenEstimator(TREE)),
        make_pipeline(FunctionTransformer(), CalibratedClassifierCV(FrozenEstimator(TREE))),
        StackingClassifier([("tree", TREE)], cv="prefit"),
        TunedThresholdClassifierCV(TREE, cv="prefit", refit=False, thresholds=3),
        make_pipeline(SelectFromModel(TREE, prefit=True), LogisticRegression()),
    ],
)
def test_a_frozen_part_is_trained_again(model, by_factory):
    """The tree knows its 200 rows. Here the other column tells the class, and it must learn so."""
    given, swapped = (lambda: model) if by_factory else model, X.set_axis(X.columns[::-1], axis=1)
    again = shadow(given, swapped[X.columns])
    new = VALIDATION[0].set_axis(X.columns[::-1], axis=1)[X.columns]
    assert (again.predict_proba(new).argmax(axis=1) == VALIDATION[1]).mean() > 0.7
    assert "trains its frozen DecisionTreeClassifier again" in learner_of(given).caveat((2,), 2)
    assert TREE.score(X, Y) == 1


def test_a_model_that_was_calibrated_afterwards_stays_one_model():
    found = shadow(CalibratedClassifierCV(FrozenEstimator(TREE)))
    [calibrated] = found.calibrated_classifiers_
    assert calibrated.estimator.tree_.n_node_samples[0] == len(X)


@pytest.mark.filterwarnings("ignore:.*eval_set")
@pytest.mark.parametrize("in_pipeline", [False, True])
@pytest.mark.parametrize(
    ("model", "keywords"),
    [
        (xgboost.XGBClassifier(early_stopping_rounds=2, n_jobs=1), {"verbose": False}),
        (xgboost.XGBClassifier(callbacks=[xgboost.callback.EarlyStopping(rounds=2)]), {}),
        (lightgbm.LGBMClassifier(early_stopping_rounds=2, verbose=-1, n_jobs=1), {}),
        (
            lightgbm.LGBMClassifier(verbose=-1, n_jobs=1),
            {"callbacks": [lightgbm.early_stopping(2)]},
        ),
    ],
)
def test_a_model_that_stopped_early_is_repeated_with_its_rounds(model, keywords, in_pipeline):
    model = model.__sklearn_clone__().fit(X, Y, eval_set=[VALIDATION], **keywords)
    whole = make_pipeline(FunctionTransformer().fit(X), model) if in_pipeline else model
    assert_repeats(whole, model.predict_proba(X))


def test_an_unfitted_booster_stops_on_rows_of_its_own():
    trees = xgboost.XGBClassifier(n_estimators=500, early_stopping_rounds=2, n_jobs=1)
    assert shadow(make_pipeline(StandardScaler(), trees))[-1].best_iteration < 50
    light = lightgbm.LGBMClassifier(n_estimators=500, early_stopping_round=2, verbose=-1, n_jobs=1)
    assert 0 < shadow(light).best_iteration_ < 100
    assert "no validation rows" in learner_of(CalibratedClassifierCV(trees)).obstacle((2,), 2)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_native_booster_is_repeated_with_its_settings(classes):
    features = X.assign(team=pd.Categorical(np.resize(list("abc"), len(X))))
    labels = pd.qcut(X["net pay"] + X["age"], classes, labels=False)
    many = {"num_class": 3} if classes == 3 else {}

    def assert_same(booster, chances):
        expected = chances if many else np.column_stack([1 - chances, chances])
        assert_repeats(booster, expected, features, labels)

    own = {"objective": "multiclass" if many else "binary", "eta": 0.4, "min_data": 3, **many}
    light = lightgbm.train(own | {"verbose": -1}, lightgbm.Dataset(features, labels), 4)
    assert_same(light, light.predict(features))
    own = {"objective": "multi:softprob" if many else "binary:logistic", "max_depth": 2, **many}
    matrix = xgboost.DMatrix(features, labels, enable_categorical=True)
    trees = xgboost.train(own | {"lambda": 3, "interaction_constraints": "[[0], [1]]"}, matrix, 4)
    assert_same(trees, trees.predict(matrix))


def test_catboost_is_repeated_with_what_only_its_fit_was_told_and_leaves_no_trace(capfd):
    teams = ALL.assign(team=np.resize(list("abc"), len(ALL)))
    model = catboost.CatBoostClassifier(60, 0.8, random_seed=3, early_stopping_rounds=2)
    model.fit(teams[:200], Y, ["team"], eval_set=(teams[200:], VALIDATION[1]), verbose=False)
    Path("catboost_info").rename("own")
    for whole in (model, CalibratedClassifierCV(FrozenEstimator(model), cv=2)):
        again = shadow(whole, teams[:200])
        assert again.score(teams[200:], VALIDATION[1]) > 0.75
    again = shadow(model, teams[:200])
    assert again.tree_count_ == model.tree_count_ < 60
    assert again.random_seed_ != 3
    assert (capfd.readouterr().out, Path("catboost_info").exists()) == ("", False)


class Locking:
    """A wrapper outside scikit-learn's classes. Like skorch, it has a `forward`."""

    def __init__(self, random_state=0):
        self.random_state = random_state

    def get_params(self, deep=True):
        return {"random_state": self.random_state}

    def set_params(self, random_state):
        assert not hasattr(self, "rows_")
        self.random_state = random_state

    def fit(self, features, labels):
        self.rows_ = getattr(self, "rows_", 0) + len(labels)
        return self

    def forward(self):
        pass


def test_a_fitted_wrapper_starts_afresh():
    again = shadow(Locking().fit(X, Y), *VALIDATION)
    assert (again.rows_, again.random_state != 0) == (100, True)


def test_class_weights_may_go_by_number_where_the_label_has_names():
    model = LogisticRegression(class_weight={0: 1, 1: 9})
    records = Records(np.zeros((200, 2)), Y.to_numpy(), X.assign(y=np.where(Y, "yes", "no")))
    found = learner_of(model).fit(TrainingSet(records, 200, 2), np.ones((1, 0), bool), [0], "cpu")
    np.testing.assert_allclose(found.fitted[0][0].coef_, model.fit(X, Y).coef_, atol=1e-3)
