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


def test_a_seed_keeps_its_split_of_adult():
    parts = split(range(48_842), 2000, users=100)
    order = np.random.default_rng(0).permutation(48_842)
    assert parts.base.tolist() == order[-2000:].tolist()
    assert parts.candidates.tolist() == order[:10_000].tolist()
    assert parts.test.tolist() == order[10_000:20_000].tolist()
    assert parts.validation.tolist() == order[20_000:29_368].tolist()


@pytest.mark.parametrize(
    ("people", "train_users", "min_records", "users", "least_candidates"),
    [(3500, 500, 101, 100, 500), (105, 84, 1, 10, 10), (105, 84, 1, 19, 19)],
)
def test_whole_eligible_people_form_the_base_set(
    people, train_users, min_records, users, least_candidates
):
    sizes = np.random.default_rng(1).integers(80, 130, people)
    owners = np.arange(people).repeat(sizes)
    parts = split(owners, users=users, train_users=train_users, min_records=min_records, named="7")
    held = [set(owners[rows]) for rows in vars(parts).values()]
    assert all(held)
    assert sum(map(len, held)) == len(set().union(*held))
    trainers = sorted(held[0])
    assert (len(trainers), len(parts.base)) == (train_users, sizes[trainers].sum())
    assert sizes[trainers].min() >= min_records
    assert 7 in held[1]
    assert len(held[1]) >= least_candidates


def test_eligibility_also_holds_for_a_number_of_rows():
    owners = np.arange(100).repeat([2, 10] * 50)
    base = split(owners, 95, min_records=3).base
    assert (len(base), set(owners[base] % 2)) == (95, {1})


def test_too_few_people_for_the_base_set_are_refused():
    owners = np.arange(40).repeat([2, 10] * 20)
    with pytest.raises(InputError, match=r"needs 21 .* at least 3 .* only 20 of 40 are eligible"):
        split(owners, train_users=21, min_records=3)
    with pytest.raises(InputError, match="--users 8 or fewer"):
        split(owners, train_users=30, users=9)
