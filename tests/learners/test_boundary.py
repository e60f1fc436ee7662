"""The boundary rule: against a slow loop under autograd, and against a worst-case record."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from learners.test_worst_case import ALPHA, DELTA, GAMES
from support import make_training_set
from torch.nn.utils import parameters_to_vector, vector_to_parameters

import fairgain
import fairgain.studies.train.run
from fairgain.audit.defenses import log_odds
from fairgain.audit.risk import ThresholdAttack, as_sides
from fairgain.files import digest
from fairgain.learners.networks.settings import DPSGD, Damping
from fairgain.learners.networks.streams import Streams
from fairgain.learners.registry import make_learner
from fairgain.studies.model.recipe import with_recipe


def flat_gradient(value, network):
    return parameters_to_vector(torch.autograd.grad(value, network.parameters(), retain_graph=True))


def damped_gradient(network, row, label, clip, damps, rule):
    """With two classes, the margin's gradient is taken directly."""
    logits = network(row[None])[0]
    gradient = flat_gradient(-logits.log_softmax(0)[label], network)
    margin = logits[label] - logits[torch.arange(len(logits)) != label].max()
    slope = flat_gradient(margin, network).norm()
    if len(logits) > 2:
        slope = gradient.norm() / (1 - logits.softmax(0)[label])
    width, floor = rule["right" if margin > 0 else "wrong"]
    weight = floor + (1 - floor) * torch.exp(-((margin / slope / width) ** 2) / 2) if damps else 1.0
    return (weight * min(1, clip / gradient.norm()) * gradient).detach(), float(
        torch.as_tensor(weight).detach()
    )


# For each side of the boundary, the width and the floor. At σ = 0.121 the width grows by 1.1³.
FOLLOWING = {"right": (0.058564, 0.05), "wrong": (0.14641, 0.125), "plain_steps": 3}
FIXED = {"right": (0.066, 0.075), "wrong": (0.11, 0.125), "plain_steps": 2}
FORMAT_2 = {"boundary_width": 0.11, "boundary_floor": 0.125, "boundary_start": 0.25}


@pytest.mark.parametrize(
    ("classes", "given", "rule"),
    [
        (2, {"sigma": 0.121}, FOLLOWING),
        (4, {"sigma": 0.121}, FOLLOWING),
        (2, {"sigma": 0.7, "boundary_right_side": 0.6, **FORMAT_2}, FIXED),
    ],
)
@pytest.mark.parametrize(
    ("engine", "activation"), [("fleet", "relu"), ("fleet", "tanh"), ("opacus", "relu")]
)
def test_every_engine_follows_the_formula(engine, activation, classes, given, rule, monkeypatch):
    monkeypatch.setattr(DPSGD, "adds_noise", False)
    options = {"method": "boundary", "engine": engine, "activation": activation, "clip": 0.8}
    options |= {"optimizer": "sgd", "learning_rate": 1, "batch_size": 12, "epochs": 4, "units": 8}
    learner = make_learner("small-fc", options | given)
    data = make_training_set(24, 0, classes=classes)
    streams, weights = Streams.from_seed(3), []
    network = streams.initial_network(partial(learner.build, data.shape, classes))
    features, labels = torch.tensor(data.records.features), data.records.labels
    for epoch in range(4):
        step, row = streams.epoch(learner.schedule(24), np.ones(24, bool))
        for number in range(2):
            damps = 2 * epoch + number >= rule["plain_steps"]
            found = [
                damped_gradient(network, features[i], labels[i], 0.8, damps, rule)
                for i in row[step == number]
            ]
            moved = parameters_to_vector(network.parameters()) - sum(g for g, _ in found) / 12
            vector_to_parameters(moved.detach(), network.parameters())
            if damps:
                weights += [weight for _, weight in found]
    assert min(weights) < 0.3 < 0.9 < max(weights) <= 1
    [trained] = learner.fit(data, np.ones((1, 0), bool), [3], "cpu").networks
    found, expected = (parameters_to_vector(each.parameters()) for each in (trained, network))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def test_its_claim_is_plain_dpsgds_and_its_settings_enter_no_other_key():
    plain, boundary = make_learner("fc", {}).by_methods(["dpsgd", "boundary"])
    assert boundary.guarantee(5000, DELTA) == plain.guarantee(5000, DELTA)
    assert "boundary_width" in boundary.identity().keys() - plain.identity().keys()


@pytest.mark.parametrize("sigma", [0.1, 0.7])
def test_a_key_holds_the_rules_numbers_and_those_of_format_2_find_its_games(sigma):
    stored = {"sigma": sigma, "clip": 1.0, "batch_size": 256, "epochs": 30, "optimizer": "adam"}
    stored |= {"learning_rate": 0.01, "engine": "fleet", "layers": 3, "units": 64}
    stored |= {"activation": "relu", "algorithm": "FullyConnected", "version": 1}

    def key(**given):
        learner = make_learner("small-fc", {"method": "boundary", "sigma": sigma, **given})
        assert make_learner("small-fc", learner.model_dump()).identity() == learner.identity()
        return digest(learner.identity())

    assert key(**FORMAT_2, boundary_right_side=0.6) == digest(stored | FORMAT_2) != key(**FORMAT_2)
    no_floor = FORMAT_2 | {"boundary_floor": 0.0}
    assert key(**no_floor, boundary_right_side=0.6) == digest(stored | no_floor)
    assert key(boundary_floor=0) != key(boundary_floor=0.125) == key()


@pytest.mark.parametrize("given", [{}, {"boundary_start": 0.25}])
def test_the_width_follows_the_noise_whatever_else_is_given(given):
    learner = make_learner("small-fc", {"method": "boundary", **given})
    widths = [learner.at_level(sigma).damping.width for sigma in (0.01, 0.1, 0.4)]
    assert widths == pytest.approx([0.11, 0.11, 0.88])


@pytest.mark.parametrize(
    ("saved", "right_side"),
    [(FORMAT_2, 0.6), (FORMAT_2 | {"boundary_right_side": None}, 0.4)],
    ids=["format 2", "today"],
)
def test_a_saved_models_references_damp_as_it_did(saved, right_side, tmp_path):
    settings = saved | {"method": "boundary", "sigma": 0.7}
    entry = {"learner": "small-fc", "level_name": "sigma", "settings": settings}
    (tmp_path / "model.json").touch()
    (tmp_path / "summary.json").write_text(json.dumps({"results": [entry]}))
    found = with_recipe({"model": [tmp_path]})["settings"]
    assert make_learner("small-fc", found).damping == Damping(0.11, 0.125, 0.25, right_side)


def test_a_regression_is_refused():
    frame = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["x", "y"])
    for call in (fairgain.train, fairgain.run_census, fairgain.run_audit):
        with pytest.raises(fairgain.InputError, match="boundary needs classes"):
            call(frame, label="y", method="boundary", sigma=1)


@pytest.mark.parametrize("noise", [True, False])
def test_a_model_from_train_passes_the_worst_case_record_test(noise, monkeypatch):
    """The canary alone uses the features, and the step drowns the initial weights. The band is so
    wide that it counts in full. Without noise, the same test must fail."""
    frame = pd.DataFrame(np.zeros((5, 20))).add_prefix("x").assign(y=[0, 1, 0, 1, 1])
    frame.iloc[-1, :-1] = 1
    settings = {"layers": 1, "optimizer": "sgd", "boundary_start": 0, "boundary_width": 100}
    options = {"label": "y", "method": "boundary", "rows": 4, "epochs": 1, "clip": 0.01}
    options |= {"learning_rate": 1e4, "settings": settings, "progress": False}
    options |= {"public_values": True, "measure": 0}
    trainings, train_once = [], fairgain.studies.train.run.train_once
    monkeypatch.setattr(
        "fairgain.studies.train.run.train_once",
        lambda *given: trainings.append(given) or train_once(*given),
    )
    model = fairgain.train(frame, epsilon=1, **options)
    [(learner, data, _)] = trainings
    assert (learner.method, data.size, model.epsilon_upper <= 1) == ("boundary", 4, True)
    # The very learner and rows of that call, with its last row in or out.
    monkeypatch.setattr(DPSGD, "adds_noise", noise)
    data, member = replace(data, base_size=4, after_epoch=None), np.arange(GAMES)[:, None] % 2 == 0
    logits = learner.fit(data, member, range(GAMES), "cpu").scores(data.users.features)
    attack = ThresholdAttack(log_odds(logits, data.users.labels), delta=DELTA)
    assert (attack.risk_certified(as_sides(member), ALPHA)[0] <= model.epsilon_upper) == noise
