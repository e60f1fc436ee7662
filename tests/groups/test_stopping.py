import numpy as np
import pytest

from fairgain.groups.stopping import stop_on_private, stop_on_public, stopping_losses

SIZES = np.array([900.0, 100.0, 3.0])
HITS = np.array([[450.0, 50, 0], [800, 80, 0], [820, 65, 3], [830, 50, 3]])


@pytest.mark.parametrize(("tolerance", "epoch"), [(0, 2), (0.01, 1), (0.5, 0)])
def test_the_smallest_gap_wins_among_epochs_that_are_accurate_enough(tolerance, epoch):
    assert stop_on_public(HITS, SIZES, np.eye(3), tolerance) == epoch


def test_one_row_moves_no_loss_by_more_than_the_sensitivity_and_some_by_all_of_it():
    rng, moves = np.random.default_rng(0), []
    groups = np.column_stack([np.eye(3), [1, 1, 0], [0, 1, 1]])
    for _ in range(200):
        released, hits = rng.uniform(-5, 80, 3), rng.integers(0, 60, (4, 3)).astype(float)
        before, sensitivity = stopping_losses(hits, released, groups)
        hits[:, rng.integers(3)] += rng.integers(0, 2, 4)
        moves.append(
            np.abs(stopping_losses(hits, released, groups)[0] - before).max() / sensitivity
        )
    assert max(moves) == pytest.approx(1)


def test_the_private_choice_is_sure_at_a_large_epsilon_and_blind_at_a_small_one():
    rng = np.random.default_rng(0)
    assert {stop_on_private(HITS, SIZES, np.eye(3), 100, rng) for _ in range(50)} == {1}
    blind = np.bincount([stop_on_private(HITS, SIZES, np.eye(3), 1e-3, rng) for _ in range(800)])
    assert blind == pytest.approx([200] * 4, abs=50)
