from dataclasses import replace

import numpy as np
import pytest
import torch
from opacus.accountants.analysis import rdp

from fairgain.learners.federated.checkpoint import Checkpoint
from fairgain.learners.federated.server import average_updates, sample_users
from fairgain.learners.federated.settings import FederatedSettings
from fairgain.learners.federated.training import Federation
from fairgain.privacy.federated import Rounds, guarantee_federated
from fairgain.progress import Progress

TEXTS = list(np.random.default_rng(0).integers(1, 12, (5, 30), dtype=np.int32))


def average(updates, size=4, sigma=0.7):
    random = np.random.default_rng(0)
    return average_updates(updates, size=size, cohort=4, clip=2, sigma=sigma, random=random)[0]


def federation(texts=TEXTS, **options):
    options = {"rounds": 3, "cohort": 3, "units": 4, "local_steps": 1} | options
    return Federation(texts, texts, 12, FederatedSettings(**options))


def weights(federation, folder, sigma=0.5):
    key = federation.fit(sigma, folder, "", Progress(quiet=True)).key
    with np.load(folder / f"{key}.npz") as arrays:
        return arrays["weights"]


def test_epsilon_is_that_of_a_subsampled_gaussian():
    orders = np.arange(1.1, 11, 0.1)
    spent = rdp.compute_rdp(q=10 / 43, noise_multiplier=1.5, steps=37, orders=orders)
    expected, _ = rdp.get_privacy_spent(orders=orders, rdp=spent, delta=1e-5)
    assert guarantee_federated(Rounds(43, 10, 37), 1.5, 1e-5, "rdp").epsilon == pytest.approx(
        expected
    )


def test_users_are_sampled_independently():
    random = np.random.default_rng(0)
    sizes = [len(sample_users(Rounds(50, 10, 1), random)) for _ in range(4000)]
    assert np.mean(sizes) == pytest.approx(10, rel=0.02)
    assert np.var(sizes) == pytest.approx(50 * 0.2 * 0.8, rel=0.08)


def test_an_empty_round_gets_the_whole_noise():
    assert float(average([], size=100_000).std()) == pytest.approx(0.7 * 2 / 4, rel=0.01)


@pytest.mark.parametrize(
    ("value", "moved"), [(0.5, 1), (100.0, 2), (1e30, 2), (np.inf, 0), (np.nan, 0)]
)
def test_one_more_update_moves_the_sum_by_at_most_the_clip(value, moved):
    others = [torch.ones(4), -3 * torch.arange(4.0)]
    change = average([*others, torch.full((4,), value)]) - average(others)
    assert 4 * float(change.norm()) == pytest.approx(moved, abs=1e-4)


def test_without_privacy_nothing_is_clipped_or_added():
    assert average([torch.full((4,), 100.0)], sigma=None).tolist() == [25] * 4


def test_one_more_user_moves_a_real_round_by_the_clip(tmp_path, monkeypatch):
    monkeypatch.setattr(Federation, "rounds", property(lambda self: Rounds(5, 5, 1)))
    present = weights(federation(clip=0.01), tmp_path)
    monkeypatch.setattr("fairgain.learners.federated.training.sample_users", lambda *_: range(4))
    absent = weights(federation(TEXTS[:4], clip=0.01), tmp_path)
    assert 5 * np.linalg.norm(present - absent) == pytest.approx(0.01, rel=1e-3)


def test_every_round_draws_new_noise(tmp_path, monkeypatch):
    monkeypatch.setattr("fairgain.learners.federated.training.sample_users", lambda *_: [])
    idle = federation(rounds=9, units=32)
    noise = weights(idle, tmp_path) - weights(idle, tmp_path, None)
    assert noise.std() == pytest.approx(9**0.5 * 0.5 * 2 / 3, rel=0.03)


def test_a_killed_training_resumes_to_the_same_weights(tmp_path, monkeypatch):
    whole, save, saved = weights(federation(), tmp_path / "whole"), Checkpoint.save, []

    def save_and_die_once(self, path):
        save(self, path)
        saved.append(len(self.history))
        if saved == [1, 2]:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_die_once)
    with pytest.raises(KeyboardInterrupt):
        weights(federation(), tmp_path)
    assert np.array_equal(weights(federation(), tmp_path), whole)
    assert saved == [1, 2, 3]
    [path] = tmp_path.glob("*.npz")
    path.write_bytes(path.read_bytes()[:-99])
    assert np.array_equal(weights(federation(), tmp_path), whole)
    for other in (
        federation(rounds=2),
        federation(seed=1),
        replace(federation(), train=TEXTS[::-1]),
    ):
        assert not np.array_equal(weights(other, tmp_path), whole)
