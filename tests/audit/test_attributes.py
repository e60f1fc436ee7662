import numpy as np
import pytest
from scipy.special import log_softmax, ndtr

from fairgain.audit.attributes import (
    FOLDS,
    Attempts,
    Targets,
    attack,
    folds_of,
    gap_of,
    own_accuracies,
    tempered,
)


def members(rng, models, people):
    left_out = rng.integers(4, size=(models // 4, 1, people))
    return (left_out != np.arange(4)[:, None]).reshape(models, people)


def attempts_of(right, member):
    return Attempts(right, member, np.zeros((FOLDS, right.shape[1])))


def attacked(rng, leak, people=3000, models=24):
    """Each of two variants has a level of its own and unit noise, and a member's own one rises."""
    kind, member = rng.integers(2, size=people), members(rng, models, people)
    score = rng.normal(size=(people, 2)) + rng.normal(size=(models, people, 2))
    score += leak * member[:, :, None] * np.eye(2)[kind]
    targets = Targets(kind, np.zeros((people, 2)), folds_of(np.arange(people), rng))
    return attack((score / 5).astype(np.float32), member, targets, rng)


def test_the_attack_nears_the_best_that_its_references_allow():
    found = gap_of(attacked(np.random.default_rng(0), leak=1.5), np.arange(3000), 0.95)
    # Five references leave a variance of 1/6 in a level that had 1.
    assert found.members == pytest.approx(ndtr(1.5 / np.sqrt(2 * (1 + 1 / 6))), abs=0.01)
    assert found.others == pytest.approx(0.5, abs=0.015)


def test_a_model_that_ignores_the_column_leaves_the_guess():
    rng = np.random.default_rng(0)
    kind, member = rng.integers(3, size=200), members(rng, 12, 200)
    prior = log_softmax(np.eye(3)[kind] + rng.normal(size=(200, 3)), axis=1)
    score = np.where(member, np.inf, rng.normal(size=member.shape)).astype(np.float32)
    targets = Targets(kind, prior, folds_of(np.arange(200), rng))
    found = attack(score[:, :, None].repeat(3, axis=2), member, targets, rng)
    assert (found.right == (prior.argmax(axis=1) == kind)).all()
    assert gap_of(found, np.arange(200), 0.95).gap_interval == [0, 0]


def test_without_a_leak_the_whole_attack_seldom_finds_one():
    rng = np.random.default_rng(0)
    found = [gap_of(attacked(rng, 0, 100, 12), np.arange(100), 0.8) for _ in range(60)]
    assert np.mean([each.gap_interval[0] > 0 for each in found]) <= 0.1


@pytest.mark.parametrize("models", [12, 24])
@pytest.mark.parametrize(("of_people", "of_blocks"), [(0, 0), (0.2, 0), (0, 0.05), (0.2, 0.05)])
def test_the_interval_covers_over_people_copies_and_blocks(models, of_people, of_blocks):
    rng, cluster, gap = np.random.default_rng(0), np.arange(200).repeat(2), of_people + of_blocks
    intervals = []
    for _ in range(300):
        member = members(rng, models, 200)
        blocks = of_blocks * rng.normal(size=(models // 4, 1)).repeat(4, axis=0)
        own = gap + of_people * rng.choice([-1, 1], 200) + blocks
        right = rng.random(member.shape) < 0.3 + own * member
        intervals.append(
            gap_of(attempts_of(right[:, cluster], member[:, cluster]), cluster, 0.95).gap_interval
        )
    low, high = np.transpose(intervals)
    assert np.mean((low <= gap) & (gap <= high)) >= 0.95 - 2.5 * np.sqrt(0.95 * 0.05 / 300)
    assert np.mean(high - low) / 2 < (5 if models == 12 else 3) * np.std((low + high) / 2)


def test_a_few_lucky_members_are_no_leak():
    member = members(np.random.default_rng(0), 24, 500)
    right = np.zeros_like(member)
    for person in range(6):  # Three times in four, a lone hit falls on a model that has the person.
        right[4 * person + member[4 * person :, person].argmax(), person] = True
    assert gap_of(attempts_of(right, member), np.arange(500), 0.95).gap_interval[0] < 0


def test_an_imputer_is_trusted_as_far_as_it_predicts():
    rng = np.random.default_rng(0)
    kind = (rng.random(2000) < 0.3).astype(int)
    noise = 3 * rng.normal(size=(2000, 2))
    assert not tempered(noise, kind).argmax(axis=1).any()
    assert (tempered(30 * np.eye(2)[kind] + noise, kind).argmax(axis=1) == kind).all()


def test_a_persons_accuracy_is_over_all_their_rows():
    member = members(np.random.default_rng(0), 12, 3)
    found = attempts_of(member & [True, False, True], member)
    inside, outside = own_accuracies(found, np.array([0, 0, 1]))
    assert (inside.tolist(), outside.tolist()) == ([0.5, 1], [0, 0])
