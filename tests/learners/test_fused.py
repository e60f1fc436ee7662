"""The kernel for narrow ReLU networks, against a plain Opacus loop with equal batches and noise."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from learners.test_parity import CPU, TASKS, Reference
from support import make_training_set
from torch import nn
from torch.nn.utils import parameters_to_vector

from fairgain.data.schema import Schema
from fairgain.learners.networks.architectures import fully_connected
from fairgain.learners.networks.fleet.fused import FusedFleet, can_fuse
from fairgain.learners.networks.fleet.vectors import SIDE
from fairgain.learners.networks.noise import HostNoise
from fairgain.learners.networks.setup import Setup
from fairgain.learners.networks.streams import Streams
from fairgain.learners.registry import make_learner

pytestmark = pytest.mark.filterwarnings("ignore:Full backward hook")


def assert_fit_equals_opacus(options, data, loss, monkeypatch):
    learner = make_learner("small-fc", {"epochs": 3, "sigma": 0.3, "clip": 0.5, **options})
    members, streams = np.array([[True, False, True, True]]), Streams.from_seed(7)
    setup = Setup.of(learner, data, CPU, 1)
    network = streams.initial_network(partial(learner.build, data.shape, data.classes))
    assert can_fuse(network, setup)
    reference = Reference(network, learner, setup.schedule.divisor, loss=loss)
    layout = FusedFleet([network], setup, data.shares(members), [streams])
    noise, drawn, draws = HostNoise([streams]), torch.empty(1, layout._live.size), []
    monkeypatch.setattr(
        "opacus.optimizers.optimizer._generate_noise", lambda std, **_: std * draws.pop(0)
    )
    for _ in range(learner.epochs):
        step, row = streams.epoch(setup.schedule, data.included(members)[0])
        for number in range(setup.schedule.steps_per_epoch):
            noise.fill(drawn, 1.0)
            draws += map(torch.tensor, layout.views(drawn.view(-1, SIDE).numpy()))
            reference.step(setup.features[row[step == number]], setup.labels[row[step == number]])
    [trained] = learner.fit(data, members, [7], "cpu").networks
    torch.testing.assert_close(parameters_to_vector(trained.parameters()), reference.weights)


@TASKS
@pytest.mark.parametrize("clip", [0.01, 1.5, 1000], ids=["all", "some", "none"])
@pytest.mark.parametrize(
    ("base", "batch_size"), [(600, 300), (6, 1)], ids=["several chunks", "often empty"]
)
def test_a_fit_equals_opacus(base, batch_size, clip, prepare, loss, monkeypatch):
    options = {"batch_size": batch_size, "optimizer": "sgd", "learning_rate": 0.1}
    options |= {"clip": clip, "sigma": max(0.15 / clip, 0.001)}
    assert_fit_equals_opacus(options, prepare(make_training_set(base)), loss, monkeypatch)


@pytest.mark.parametrize(
    ("inputs", "classes", "options"),
    [
        (64, 2, {"optimizer": "adam"}),
        (65, 3, {"optimizer": "adamw", "weight_decay": 0.1, "layers": 2, "units": 5}),
        (200, 70, {"optimizer": "adam", "weight_decay": 0.1, "layers": 5}),
        (1, 10, {"optimizer": "sgd", "weight_decay": 0.1, "units": 63}),
    ],
)
def test_any_shape_and_optimiser_equals_opacus(inputs, classes, options, monkeypatch):
    data = make_training_set(40, shape=(inputs,), classes=classes)
    data.records.features[:, ::3] *= data.records.features[:, ::3] > 0.8
    options |= {"batch_size": 16, "learning_rate": 0.01}
    assert_fit_equals_opacus(options, data, nn.functional.cross_entropy, monkeypatch)


@pytest.mark.parametrize("method", ["clip-only", "non-private"])
@pytest.mark.parametrize("shape", [(6,), (2, 7, 9)], ids=["table", "images"])
def test_weights_and_methods_act_as_on_the_opacus_engine(method, shape):
    data = replace(make_training_set(40, shape=shape), weights=(0.3, 0, 1, 0.7))
    if len(shape) > 1:
        data = replace(data, schema=Schema(mean=(0.4, 0.6), deviation=(0.3, 0.2)))
    options = {"method": method, "batch_size": 16, "epochs": 3, "optimizer": "sgd"}
    fused, reference = (
        make_learner("small-fc", options | {"engine": engine, "learning_rate": 0.2})
        .fit(data, np.ones((1, 4), bool), [0], "cpu")
        .scores(data.records.features)
        for engine in ("fleet", "opacus")
    )
    np.testing.assert_allclose(fused, reference, atol=1e-5)


def test_what_the_kernel_would_not_follow_is_left_to_the_stack():
    setup = Setup.of(make_learner("small-fc", {}), make_training_set(), CPU, 1)
    hooked, unbiased = (fully_connected([6, 8, 2], "relu") for _ in range(2))
    hooked[1].register_forward_hook(lambda *_: None)
    unbiased[1].bias = None
    others = [fully_connected([6, 65, 2], "relu"), fully_connected([6, 8, 2], "tanh")]
    assert can_fuse(fully_connected([6, 8, 2], "relu"), setup)
    assert not any(can_fuse(each, setup) for each in (hooked, unbiased, *others))
