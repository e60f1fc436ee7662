"""The auditor turned on the learners: a sound one stays below its claim, a broken one does not."""

import numpy as np
import pytest
import torch

from fairgain.audit.band import largest_certified_risk
from fairgain.audit.defenses import log_odds
from fairgain.audit.risk import ThresholdAttack, as_sides
from fairgain.data.dataset import Records
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.registry import make_learner
from fairgain.privacy.trees import TreeBudget

GAMES, ALPHA, DELTA = 600, 0.001, 1e-5
FLEET = "fairgain.learners.networks.fleet"


def certified_risk(learner, data):
    member = np.arange(GAMES)[:, None] % 2 == 0
    logits = learner.fit(data, member, range(GAMES), "cpu").scores(data.users.features)
    attack = ThresholdAttack(log_odds(logits, data.users.labels), delta=DELTA)
    return attack.risk_certified(as_sides(member), ALPHA)[0]


def network_and_canary(engine):
    """The canary alone uses the features, its gradient is far above the clip, and the learning
    rate drowns the initial weights: its logit is nearly the Gaussian mechanism itself."""
    features = np.zeros((5, 400), dtype=np.float32)
    features[-1] = 0.5
    data = TrainingSet(Records(features, np.array([0, 1, 0, 1, 1])), 4, 2)
    options = {"layers": 1, "optimizer": "sgd", "learning_rate": 1e4, "clip": 0.01, "epochs": 1}
    return make_learner("small-fc", {**options, "engine": engine}).with_epsilon(1, 4, DELTA), data


def remove_noise(monkeypatch):
    monkeypatch.setattr(
        "fairgain.learners.networks.noise.HostNoise.fill",
        lambda _, buffer, deviation: buffer.zero_(),
    )
    monkeypatch.setattr(
        "opacus.optimizers.optimizer_fast_gradient_clipping._generate_noise",
        lambda reference, **_: torch.zeros_like(reference),
    )


def remove_clipping(monkeypatch):
    monkeypatch.setattr(
        "fairgain.learners.networks.rules.clip_factors", lambda norms, clip: torch.ones_like(norms)
    )


def test_these_games_are_enough_to_show_three():
    assert largest_certified_risk(GAMES, DELTA, 1 - ALPHA) > 3


def trees_and_canary(kind, gradients):
    """The canary is the only record, and there is one tree: its leaf is the Laplace mechanism."""
    one_tree = {
        "dpboost": {"my_n_trees": 1, "inner_boost_round": 1},
        "dpxgboost": {"n_trees": 1, "subsample": 0.99, "min_child_weight": 0},
    }
    learner = make_learner(kind, {**one_tree[kind], "max_depth": 1, "gradients": gradients})
    data = TrainingSet(Records(np.ones((1, 1), dtype=np.float32), np.array([1])), 0, 2)
    return learner.with_epsilon(1, 0, DELTA), data


@pytest.mark.parametrize("kind", ["dpboost", "dpxgboost"])
@pytest.mark.parametrize("gradients", ["clip", "filter"])
@pytest.mark.parametrize("noise", [True, False])
def test_only_trees_without_noise_exceed_their_claim(kind, gradients, noise, monkeypatch):
    learner, data = trees_and_canary(kind, gradients)
    claim = learner.guarantee(0, DELTA).epsilon
    assert claim <= 1
    if not noise:
        monkeypatch.setattr(TreeBudget, "laplace_scale", lambda *_: 0.0)
    assert (certified_risk(learner, data) <= claim) == noise


@pytest.mark.parametrize("engine", ["fleet", "opacus"])
@pytest.mark.parametrize("fault", [None, remove_noise, remove_clipping])
def test_only_a_broken_engine_exceeds_its_claim(engine, fault, monkeypatch):
    learner, data = network_and_canary(engine)
    claim = learner.guarantee(data.base_size, DELTA).epsilon
    assert claim <= 1
    if fault:
        fault(monkeypatch)
    assert (certified_risk(learner, data) > claim) == bool(fault)
