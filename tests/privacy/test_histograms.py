import numpy as np
import pytest

from fairgain.privacy.histograms import Noise
from fairgain.privacy.mechanisms import private_cap
from fairgain.privacy.ranges import private_range


def noise(mu=0.1, rows=1, failure=1e-6, seed=0):
    return Noise(mu, rows, np.random.default_rng(seed), failure)


@pytest.mark.parametrize("rows", [1, 3])
def test_the_noise_really_added_by_the_parts_makes_up_the_whole(rows):
    parts = noise(0.5, rows).split([1, 3, 4])
    deviations = [part.added_to(np.zeros(50_000)).std() for part in parts]
    assert sum((rows / each) ** 2 for each in deviations) == pytest.approx(0.25, rel=0.02)


@pytest.mark.parametrize("rows", [1, 3])
def test_one_persons_keys_pass_the_thresholds_with_the_stated_chance(rows):
    keys = dict.fromkeys(map(float, range(200_000)), rows)
    passed = sum(len(part.common(keys)) for part in noise(0.5, rows, 0.02).split([1, 4]))
    assert passed / 200_000 * rows == pytest.approx(0.02, rel=0.1)


def test_a_budget_cannot_be_spent_twice():
    for first in (lambda own: own.split([1]), lambda own: own.common({"a": 1})):
        first(own := noise())
        with pytest.raises(RuntimeError, match="already spent"):
            own.added_to([1])


def test_neither_the_order_of_keys_nor_a_negative_zero_shows():
    assert list(noise(10).common({"b": 50, "a": 50})) == ["a", "b"]
    low, _ = private_range(np.array([-0.0, *[0.0] * 500, *[1.5] * 500]), noise(10))
    assert not np.signbit(low)


@pytest.mark.parametrize(
    ("low", "high"), [(18, 80), (1990, 2020), (19_000, 20_000), (-3e-9, 5e-9), (1e15, 9e15)]
)
def test_a_range_of_any_size_is_found_closely_whatever_one_row_holds(low, high):
    for seed in range(10):
        numbers = np.random.default_rng(seed).uniform(low, high, 4000)
        found = private_range(np.append(numbers, [1e308, np.nan]), noise(seed=seed))
        assert ((found[0] <= numbers) & (numbers <= found[1])).mean() > 0.85
        assert found[1] - found[0] < 3 * (high - low)


def test_the_cap_is_near_the_ninetieth_percentile_whatever_one_person_has():
    rng = np.random.default_rng(0)
    alike = [private_cap(np.array([10] * 400 + [1000]), 0.3, rng) for _ in range(200)]
    assert np.mean(np.equal(alike, 10)) > 0.9
    rows = rng.geometric(0.1, 5000)
    assert private_cap(rows, 0.3, rng) == pytest.approx(np.quantile(rows, 0.9), rel=0.15)


def test_one_person_changes_no_caps_chance_by_more_than_epsilon():
    class Chances:
        def choice(self, count, p):
            self.last = p
            return 0

    rng, seen = np.random.default_rng(0), Chances()
    for extra in (1, 7, 1000):
        rows = rng.geometric(0.2, 40)
        before = private_cap(rows, 0.3, seen) and seen.last
        after = private_cap(np.append(rows, extra), 0.3, seen) and seen.last
        assert 0.01 < np.abs(np.log(after / before)).max() <= 0.3
