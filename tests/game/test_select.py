import numpy as np
import pytest

from fairgain.game.config import UserConfig
from fairgain.game.select import choose_users


def choose(users, accuracy, seed=0, **settings):
    users, rng = np.array(users).astype(str), np.random.default_rng(seed)
    return choose_users(users, np.array(accuracy), UserConfig(**settings), rng).tolist()


def test_the_papers_positions():
    starts = (400, 500, 600, 700, 780)
    expected = [rank for start in starts for rank in range(start, start + 20)]
    assert choose(range(800), np.linspace(1, 0, 800)) == expected


def test_few_candidates_give_no_repeats_and_keep_the_outlier():
    for candidates in range(2, 40):
        for count in range(2, candidates + 1):
            chosen = choose(range(candidates), np.linspace(1, 0, candidates), count=count)
            assert len(set(chosen)) == count
            assert chosen == sorted(chosen)
            assert chosen[-1] == candidates - 1


@pytest.mark.parametrize("select", ["spread", "random"])
def test_ties_are_broken_by_the_seed(select):
    first, again, other = (choose(range(800), np.ones(800), s, select=select) for s in (0, 0, 1))
    assert first == again
    assert len(set(first) & set(other)) < 30


def test_a_user_is_represented_by_their_least_accurate_record():
    assert choose(list("abcabc"), [1, 0.2, 1, 0.5, 0.9, 0], ids=["c", "a"]) == [5, 3]
