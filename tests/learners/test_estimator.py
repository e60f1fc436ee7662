import numpy as np
import pytest
from scipy.special import softmax
from sklearn.naive_bayes import GaussianNB
from support import make_table, make_training_set

import fairgain
from fairgain.learners.registry import make_learner


def test_scores_are_the_classifiers_probabilities_even_with_an_unseen_class():
    data = make_training_set(users=1, classes=3)
    data.records.labels[:] = np.where(data.records.labels == 1, 0, data.records.labels)
    learner = make_learner("sklearn.naive_bayes:GaussianNB", {})
    [logits] = learner.fit(data, np.ones((1, 1), bool), [0], "cpu").scores(data.records.features)
    expected = GaussianNB().fit(*vars(data.records).values()).predict_proba(data.records.features)
    np.testing.assert_allclose(softmax(logits, axis=1)[:, [0, 2]], expected, atol=1e-4)


def test_a_fixed_random_state_is_not_shared_between_shadow_models(tmp_path):
    (tmp_path / "fixed_forest.py").write_text(
        "from sklearn.ensemble import RandomForestClassifier as Forest\n"
        "from sklearn.pipeline import make_pipeline\n"
        "def build(): return make_pipeline(Forest(2, random_state=0))\n"
    )
    learner, data = make_learner("fixed_forest:build", {}), make_training_set()
    fitted = learner.fit(data, np.ones((3, 4), bool), [0, 1, 0], "cpu").fitted
    first, second, again = (model[0].random_state for model, _ in fitted)
    assert first == again != second


def audit(learner, **options):
    options = {"games": 60, "users": 10, "select": "random", "workers": 1, **options}
    return fairgain.run_audit(
        make_table(), label="income", learner=learner, progress=False, **options
    )


def test_a_memorising_classifier_leaks_and_no_epsilon_is_claimed():
    learners = ["sklearn.tree:DecisionTreeClassifier", "sklearn.linear_model:RidgeClassifier"]
    tree, ridge = audit(learners, games=200, users=30).summary["results"]
    assert (tree["leak_detected"], tree["epsilon_upper"], tree["level"]) == (True, None, None)
    assert tree["mean_gain"] > 0.1 > ridge["mean_gain"]
    assert ridge["auc"] > 0.8


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        ("sklearn.linear_model:Ridge", {}, "neither predict_proba nor decision_function"),
        ("sklearn.naive_bayes:GaussianNB", {"sigma": 1}, "sigma sets no level"),
        (
            "sklearn.neighbors:KNeighborsClassifier",
            {"train_size": 4, "users": 2},
            "raised ValueError",
        ),
    ],
)
def test_what_cannot_work_is_named(learner, options, message):
    with pytest.raises(fairgain.InputError, match=message):
        audit(learner, **options)
