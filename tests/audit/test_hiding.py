"""A census's estimates under `round` and `top`, against games on simulated scores."""

import numpy as np
import pytest

from fairgain.audit.census.estimates import Separations, risk_at
from fairgain.audit.census.hiding import after_rounding, after_top, separation_left
from fairgain.audit.defenses import Defense, margin
from fairgain.audit.risk import ThresholdAttack, as_sides

ROWS, LABELS = 400, np.zeros(400, np.int64)


@pytest.mark.parametrize("name", ["round0", "round1", "round2", "round3", "round400", "top1"])
def test_the_risk_left_is_what_games_show_and_never_more_than_without(name):
    rng, defense = np.random.default_rng(0), Defense.parse(name)
    shift, spread = rng.uniform(0, 3, ROWS), rng.uniform(0.2, 2, ROWS)
    outside = rng.normal(0, 6, ROWS) / spread

    def play(member):
        score = spread * (outside + shift * member + rng.normal(size=member.shape))
        return np.stack([score, np.zeros_like(score)], axis=2)

    games = np.broadcast_to(np.arange(1000)[:, None] % 2 == 0, (1000, ROWS))
    attacks = (ThresholdAttack(defense.score(play(games), LABELS), delta=1e-5) for _ in range(5))
    counted = np.mean([attack.risk(as_sides(games), 0.05) for attack in attacks], axis=0)

    found = Separations(shift, np.zeros(ROWS), np.zeros(ROWS), outside, spread, 100)
    screened = margin(play(rng.random((400, ROWS)) < 0.75), LABELS)
    nearest = after_top(found, screened) if name == "top1" else after_rounding(found, defense)
    risk = risk_at(separation_left(shift, nearest, 1e-5, 0.05), 1e-5, 0.05)
    assert (risk <= risk_at(shift, 1e-5, 0.05)).all()
    assert risk.mean() == pytest.approx(counted.mean(), abs=0.08)
    assert np.sqrt(np.mean((risk - counted) ** 2)) < 0.2


def test_a_margin_is_positive_where_top_shows_the_true_class():
    logits = np.random.default_rng(0).normal(size=(3, ROWS, 6))
    for place in (1, 2, 3):
        shown = Defense("top", place).score(logits, LABELS) > -np.inf
        assert np.array_equal(margin(logits, LABELS, place) > 0, shown)
