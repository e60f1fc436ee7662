import runpy

import numpy as np
import pytest
from support import ROOT

from fairgain import InputError, discrimination


def test_the_interval_is_newcombes_published_one():
    """Newcombe 1998, table II: 56/70 less 48/80, by method 10."""
    predicted = np.repeat(["yes", "no", "yes", "no", "no"], [56, 14, 48, 32, 1])
    y, groups = np.repeat(["yes", "no"], [150, 1]), np.repeat(["b", "a"], [70, 81])
    found = discrimination(y, predicted, sensitive_features=groups)
    assert (found.gap, found.low, found.high) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)
    with pytest.raises(InputError, match="fewer than two groups"):
        discrimination(y, predicted, sensitive_features=groups, criterion="equalised-odds")


def test_equalised_odds_takes_the_larger_gap_and_its_interval_covers():
    rng, covered = np.random.default_rng(0), 0
    rates = np.array([[0.1, 0.3], [0.8, 0.7]])
    for _ in range(400):
        y, groups = rng.integers(2, size=(2, 300))
        options = {"sensitive_features": groups, "criterion": "equalised-odds", "confidence": 0.8}
        found = discrimination(y, rng.random(300) < rates[y, groups], **options)
        covered += found.low <= 0.2 <= found.high
    assert 0.8 <= covered / 400 < 0.98
    assert discrimination(y, rates[y, groups], **options).gap == pytest.approx(0.2)


def test_the_example_finds_that_only_constants_are_fair_on_every_distribution(capsys):
    runpy.run_path(str(ROOT / "examples" / "exact_fairness.py"))
    assert "on every neighbour: 0000, 1111" in capsys.readouterr().out


def test_the_interval_covers_when_a_persons_rows_move_together():
    rng, covered = np.random.default_rng(0), {True: 0, False: 0}
    users = np.repeat(np.arange(80), 15)
    y, groups = (np.arange(len(users)) % 15 > 0).astype(int), users % 2
    for _ in range(300):
        own = np.where(groups, rng.beta(0.7, 0.3, 80)[users], rng.beta(0.5, 0.5, 80)[users])
        predicted = (rng.random(len(users)) < own).astype(int)
        for known in covered:
            people = users if known else None
            found = discrimination(y, predicted, sensitive_features=groups, users=people)
            covered[known] += found.low <= 0.2 <= found.high
    assert covered[False] < 0.7 * 300
    assert 0.92 * 300 < covered[True] < 300
