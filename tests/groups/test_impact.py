import numpy as np
import pytest
from scipy.special import expit

from fairgain.groups.cells import intersect
from fairgain.groups.impact import poor_get_poorer, positive_rates, privacy_cost


def runs(rng, ease, skill, count=5):
    """Records differ in ease and runs in skill."""
    chance = expit(ease + skill + rng.normal(0, 0.2, (count, 1)))
    return rng.random(chance.shape) < chance


@pytest.mark.parametrize("records", [30, 2000])
def test_the_interval_covers_the_cost_over_new_runs_and_records(records):
    rng, costs, intervals = np.random.default_rng(0), [], []
    for _ in range(400):
        ease = rng.normal(0, 2, records)
        cost, interval = privacy_cost(runs(rng, ease, 2), runs(rng, ease, 1), 0.95)
        costs.append(cost)
        intervals.append(interval)
    low, high = np.transpose(intervals)
    assert ((low < np.mean(costs)) & (np.mean(costs) < high)).mean() >= 0.93
    assert np.mean(high - low) < 2 * (2 * 1.96 * np.std(costs))


def test_shared_sampling_error_does_not_pass_for_a_correlation():
    rng = np.random.default_rng(0)
    alike = [tuple(rng.random((2, 1, 20)) < 0.7) for _ in range(400)]
    assert abs(poor_get_poorer(alike)) < 0.15
    skills = np.linspace(0.6, 1, 20)
    unequal = [(rng.random((5, 900)) < p, rng.random((5, 900)) < 2 * p - 1) for p in skills]
    assert poor_get_poorer(unequal) < -0.9


def test_positive_rates():
    correct = np.array([[True, False, True, True], [True, True, False, False]])
    assert positive_rates(correct, np.array([1, 1, 0, 0])) == (0.75, 0.5)
    assert positive_rates(correct, np.zeros(4, dtype=int))[0] is None


def test_groups_are_each_value_and_each_combination_that_occurs():
    cells = intersect({"a": np.array(list("xxyy")), "b": np.array(list("pqpp"))})
    rows = {name: np.flatnonzero(own[cells.of_row]).tolist() for name, own in cells.groups.items()}
    assert rows == {
        **{"a=x": [0, 1], "a=y": [2, 3], "b=p": [0, 2, 3], "b=q": [1]},
        **{"a=x & b=p": [0], "a=x & b=q": [1], "a=y & b=p": [2, 3]},
    }


def test_copies_of_a_persons_record_do_not_narrow_the_interval():
    baseline, private = np.random.default_rng(0).random((2, 3, 40)) < [[[0.9]], [[0.7]]]
    copies = baseline.repeat(10, axis=1), private.repeat(10, axis=1)
    _, interval = privacy_cost(*copies, 0.95, np.arange(40).repeat(10))
    assert interval == pytest.approx(privacy_cost(baseline, private, 0.95)[1])
