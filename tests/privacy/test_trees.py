import itertools

import numpy as np
import pytest

from fairgain.learners.registry import make_learner
from fairgain.privacy.trees import UTILITY_SENSITIVITY, leaf_sensitivity


@pytest.mark.parametrize(("level", "total"), [(100, 1967.8), (10, 167.8), (1, 5.9), (0.1, 0.4)])
def test_the_papers_totals(level, total):
    guarantee = make_learner("dpxgboost", {"dp_epsilon_per_tree": level}).guarantee(39_073, 1e-5)
    assert (round(guarantee.epsilon, 1), guarantee.delta) == (total, 0)


@pytest.mark.parametrize(("floor", "l2"), list(itertools.product([0, 1, 50, 500], [0.01, 0.1, 5])))
def test_sensitivities_hold_for_every_node_and_are_reached(floor, l2):
    count = np.arange(3000)[:, None, None]
    total, added = count * np.linspace(-1, 1, 21)[:, None], np.linspace(-1, 1, 9)
    before, after = (np.maximum(n, floor) + l2 for n in (count, count + 1))
    value_change = np.abs((total + added) / after - total / before).max()
    utility_change = np.abs((total + added) ** 2 / after - total**2 / before).max()
    assert 0.55 < value_change / leaf_sensitivity(l2, floor, bound=1) <= 1 + 1e-12
    assert 0.99 < utility_change / UTILITY_SENSITIVITY <= 1


def test_a_clipped_leaf_moves_at_most_across_its_range():
    assert leaf_sensitivity(0.1, 0, bound=0.2) == 0.4
