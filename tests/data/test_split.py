import numpy as np
import pytest

from fairgain import InputError
from fairgain.data.dataset import Dataset
from fairgain.data.schema import Schema
from fairgain.data.split import split_dataset


def split(owners, train_size="all", users=5, seed=0, **more):
    owners = np.asarray(owners).astype(str)
    data = Dataset(np.zeros((len(owners), 1)), np.zeros(len(owners)), owners, ("a", "b"), Schema())
    rng = np.random.default_rng(seed)
    return split_dataset(data, train_size=train_size, users=users, rng=rng, **more)


@pytest.mark.parametrize(("train_size", "expected"), [("all", 39_073), (2000, 2000)])
def test_adults_sizes(train_size, expected):
    assert len(split(range(48_842), train_size, users=100).base) == expected


def test_no_person_is_in_two_parts_and_no_part_is_empty():
    rng = np.random.default_rng(0)
    for seed in range(200):
        people = rng.integers(14, 80)
        owners = rng.permutation(np.arange(people).repeat(rng.geometric(0.3, people)))
        users, limit = rng.integers(2, min(people // 2, people - 10) + 1), rng.integers(2, 300)
        parts = split(owners, limit, users, seed, named=["3", "11"])
        held = [set(owners[rows]) for rows in vars(parts).values()]
        assert all(held)
        assert sum(map(len, held)) == len(set().union(*held))
        assert len(parts.base) <= min(limit, 0.8 * len(owners))
        assert {3, 11} <= set(owners[parts.candidates])
        assert len(set(owners[parts.candidates])) >= users


def test_too_many_or_unknown_users_are_refused():
    with pytest.raises(InputError, match="--users 30 or fewer"):
        split(range(60), users=100)
    with pytest.raises(InputError, match="user 'eve' is not in the data"):
        split(range(60), named=["1", "eve"])
