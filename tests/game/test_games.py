import numpy as np
import pytest

from fairgain.audit.defenses import Defense
from fairgain.game.config import GameConfig
from fairgain.game.designs import GAMES
from fairgain.game.record import GameRecord
from fairgain.shards.job import Shard


def tell_tale_record(kind, games, users):
    """Models that are right about exactly their members."""
    settings, rng = GameConfig(kind=kind, games=games), np.random.default_rng(0)
    count = GAMES[kind].models(games, users)
    member = np.stack([GAMES[kind].members(model, users, rng) for model in range(count)])
    scores = np.stack([np.zeros(member.shape), 2.0 * member - 1], axis=2)
    shard = Shard(100 + np.arange(count), member, scores, *[np.zeros(count)] * 4)
    return GameRecord(shard, settings, np.arange(users).astype(str), np.ones(users, dtype=int))


def test_multi_sample_coins_are_fair_and_independent():
    member = tell_tale_record("multi-sample", 4000, 10).outcomes(Defense()).member
    assert member.mean(axis=0) == pytest.approx(0.5, abs=0.03)
    assert np.abs(np.corrcoef(member.T) - np.eye(10)).max() < 0.06


@pytest.mark.parametrize("games", [6, 7])
def test_in_the_one_sample_game_nobody_else_is_ever_in(games):
    record = tell_tale_record("one-sample", games, 4)
    table = record.table()
    assert table["member"].tolist() == (table["game"] % 2).tolist()
    assert record.models.member[table["model"]].sum(axis=1).tolist() == table["member"].tolist()
    assert not table.duplicated(["user", "model"]).any()
    assert set(table["model"]) == set(range(len(record.models.seed)))


@pytest.mark.parametrize("kind", ["multi-sample", "one-sample"])
def test_the_table_and_the_attack_score_follow_the_models(kind):
    record = tell_tale_record(kind, 40, 3)
    table = record.table()
    assert table["correct"].equals(table["member"])
    assert table["loss"].to_numpy() == pytest.approx(np.log1p(np.exp(1 - 2 * table["member"])))
    assert (table["seed"] == 100 + table["model"]).all()
    assert (record.attack_accuracy() == 1).all()
