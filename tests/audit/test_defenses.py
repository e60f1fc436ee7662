import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

from fairgain.audit.defenses import Defense
from fairgain.audit.risk import ThresholdAttack, as_sides
from fairgain.audit.utility import auc


def leaky_logits(classes):
    rng = np.random.default_rng(classes)
    labels, member = rng.integers(classes, size=20), rng.random((300, 20)) < 0.5
    logits = rng.normal(0, 2, (300, 20, classes)).astype(np.float32)
    logits[:, np.arange(20), labels] += 3 * member + np.linspace(-20, 60, 20, dtype=np.float32)
    return logits, labels, member


def risk_under(name, classes):
    logits, labels, member = leaky_logits(classes)
    score = Defense.parse(name).score(logits, labels)
    return ThresholdAttack(score, delta=1e-5).risk(as_sides(member), 0.05)


def test_scores_are_the_confidences_that_the_paper_describes():
    logits, labels, _ = leaky_logits(5)

    def score(name):
        return Defense.parse(name).score(logits, labels)

    def of_truth(values):
        return values[:, np.arange(20), labels]

    p = softmax(logits.astype(float), axis=2)
    top_two = np.where(p >= np.sort(p, axis=2)[..., -2:-1], p, 0)
    cooled = softmax(logits.astype(float) / 5, axis=2)
    np.testing.assert_allclose(expit(score("none")), of_truth(p))
    np.testing.assert_allclose(expit(score("top2")), of_truth(top_two))
    np.testing.assert_allclose(expit(score("temp5")), of_truth(cooled))
    np.testing.assert_allclose(expit(score("round2")), of_truth(p.round(2)))


def test_confident_predictions_do_not_collapse_into_ties():
    assert risk_under("none", 2).min() > 0.5


@pytest.mark.parametrize("name", ["temp5", "temp15", "temp0.3"])
def test_temperature_leaves_two_class_risk_exactly_as_it_was(name):
    assert (risk_under(name, 2) == risk_under("none", 2)).all()


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", ["round0", "round1", "round3", "round400"])
def test_rounding_can_only_lower_risk(name, classes):
    change = risk_under(name, classes) - risk_under("none", classes)
    assert change.max() <= 0
    assert change.min() < 0


@pytest.mark.parametrize("name", ["top0", "top1.5", "temp0", "temp0.0", "round-1", "round", "blur"])
def test_bad_names_are_refused(name):
    with pytest.raises(ValueError, match="such as top1"):
        Defense.parse(name)


def test_top_k_needs_two_classes_to_hide():
    assert "more than 2 classes" in Defense.parse("top1").obstacle(2)
    assert Defense.parse("top1").obstacle(3) is None


@pytest.mark.parametrize("classes", [2, 4])
def test_auc_agrees_with_scikit_learn(classes):
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=500)
    logits = rng.normal(size=(500, classes)) + np.eye(classes)[labels]
    logits[:200] = logits[0]  # Ties count as half.
    p = softmax(logits, axis=1)
    expected = roc_auc_score(labels, p[:, 1] if classes == 2 else p, multi_class="ovr")
    assert auc(logits, labels) == pytest.approx(expected)
