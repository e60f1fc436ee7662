"""Both engines against a plain Opacus loop in its default mode, with equal batches and noise."""

import copy
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import opacus
import pytest
import torch
from support import make_training_set
from torch.nn.functional import cross_entropy, mse_loss
from torch.nn.utils import parameters_to_vector

from fairgain.data.dataset import Records
from fairgain.data.schema import Schema, Target
from fairgain.learners.networks.fleet.layers import Conv2d
from fairgain.learners.networks.fleet.sparse import multiply
from fairgain.learners.networks.fleet.stack import Stack
from fairgain.learners.networks.fleet.step import Step
from fairgain.learners.networks.footprint import Footprint
from fairgain.learners.networks.noise import HostNoise
from fairgain.learners.networks.rules import Rule
from fairgain.learners.networks.setup import Setup
from fairgain.learners.networks.streams import Streams
from fairgain.learners.registry import make_learner
from fairgain.learners.tasks import Classification
from fairgain.privacy.dpsgd import Schedule

pytestmark = pytest.mark.filterwarnings("ignore:Full backward hook")
CPU = torch.device("cpu")


def with_real_labels(data):
    features = data.records.features
    records = Records(features, 3 * features[:, 0] - 1)
    return replace(
        data, records=records, classes=1, schema=Schema(target=Target(name="y", low=0, high=1))
    )


def mean_squared_error(outputs, labels):
    return mse_loss(outputs[:, 0], labels) / 2


TASKS = pytest.mark.parametrize(
    ("prepare", "loss"),
    [(lambda data: data, cross_entropy), (with_real_labels, mean_squared_error)],
    ids=["classification", "squared error"],
)


class Reference:
    def __init__(self, network, learner, divisor, generator=None, loss=cross_entropy):
        self.network, self.loss = copy.deepcopy(network), loss
        self.private = opacus.GradSampleModule(self.network)
        optim = torch.optim
        kind = {"adam": optim.Adam, "adamw": optim.AdamW, "sgd": optim.SGD}[learner.optimizer]
        self.optimizer = opacus.optimizers.DPOptimizer(
            kind(
                self.network.parameters(),
                lr=learner.learning_rate,
                weight_decay=learner.weight_decay or 0,
            ),
            noise_multiplier=learner.sigma,
            max_grad_norm=learner.clip,
            expected_batch_size=divisor,
            generator=generator,
        )

    def step(self, features, labels):
        self.optimizer.zero_grad()
        self.loss(self.private(features), labels).backward()
        self.optimizer.step()

    @property
    def weights(self):
        return parameters_to_vector(self.network.parameters()).detach()


class GivenNoise:
    """Hands one standard normal draw to the fleet, and the same to Opacus."""

    def __init__(self, stack, monkeypatch):
        self._stack, self._draws = stack, []
        monkeypatch.setattr("opacus.optimizers.optimizer._generate_noise", self._for_opacus)

    def fill(self, buffer, deviation):
        self.hand_over(buffer.normal_().clone())
        buffer.mul_(deviation)

    def hand_over(self, buffer):
        parameters = self._stack.unflatten(buffer)
        self._draws = [each[model] for model in range(len(buffer)) for each in parameters]

    def _for_opacus(self, std, reference, **_):
        return std * self._draws.pop(0).view_as(reference)


@pytest.mark.parametrize("clip", [0.01, 1.0, 1000.0], ids=["all", "some", "none"])
@pytest.mark.parametrize(
    ("kind", "options", "shape", "classes"),
    [
        ("small-fc", {}, (108,), 2),
        ("small-fc", {"layers": 1, "optimizer": "sgd"}, (5,), 3),
        ("small-fc", {"activation": "tanh"}, (7,), 10),
        ("fc", {}, (108,), 2),
        ("convnet", {"channels": 8, "units": 16}, (1, 28, 28), 10),
        ("convnet", {"channels": 8, "units": 16, "kernel": 3}, (3, 64, 64), 2),
        ("learners.own_networks:varied", {}, (2, 7, 6), 3),
    ],
)
def test_the_fleet_equals_opacus_step_for_step(kind, options, shape, classes, clip, monkeypatch):
    learner = make_learner(kind, {**options, "clip": clip, "sigma": 0.002})
    batches = ([7, 4], [0, 5], [0, 0], [1, 1], [6, 9])
    assert_equal_steps(learner, shape, classes, batches, monkeypatch)


@pytest.mark.parametrize(
    ("shape", "batches"), [((1, 28, 28), [[3, 1], [0, 2]]), ((3, 64, 64), [[2]])]
)
def test_the_fleet_equals_opacus_on_resnet18(shape, batches, monkeypatch):
    learner = make_learner("resnet18", {"sigma": 0.002, "optimizer": "sgd", "learning_rate": 1})
    assert_equal_steps(learner, shape, 10, batches, monkeypatch)


@pytest.mark.parametrize("clip", [0.01, 1000.0])
@pytest.mark.parametrize(
    ("kind", "shape", "batches", "kernel"),
    [
        ("small-fc", (108,), [[70, 150], [64, 3]], "products"),
        ("fc", (108,), [[70], [65]], "products"),
        ("convnet", (1, 28, 28), [[5], [2]], "taps"),
        ("learners.own_networks:padded", (3, 9, 8), [[5], [1]], "taps"),
    ],
)
def test_the_sparse_kernels_equal_opacus_too(kind, shape, batches, kernel, clip, monkeypatch):
    learner, calls = make_learner(kind, {"clip": clip, "sigma": 0.002}), []
    monkeypatch.setattr(
        f"fairgain.learners.networks.fleet.{kernel}.multiply",
        lambda *given: calls.append(multiply(*given)),
    )
    assert_equal_steps(learner, shape, 3, batches, monkeypatch, chunk=100, zeros=len(shape) == 1)
    assert calls


@pytest.mark.parametrize(
    ("kind", "shape"),
    [
        ("convnet", (3, 17, 16)),
        ("learners.own_networks:varied", (2, 7, 6)),
        ("learners.own_networks:padded", (3, 9, 8)),
    ],
)
def test_the_grouped_convolutions_of_a_gpu_equal_opacus_too(kind, shape, monkeypatch):
    monkeypatch.setattr(Conv2d, "_grouped", True)
    learner = make_learner(kind, {"sigma": 0.002})
    assert_equal_steps(learner, shape, 3, [[3, 1, 2], [0, 1, 1]], monkeypatch)


def assert_equal_steps(learner, shape, classes, batches, monkeypatch, chunk=4, zeros=False):
    torch.manual_seed(0)
    models = len(batches[0])
    networks = [learner.build(shape, classes).double() for _ in range(models)]
    references = [Reference(network, learner, 6.5) for network in networks]
    stack = Stack(networks, CPU)
    features = torch.empty(models, max(map(max, batches)), *shape, dtype=torch.float64)
    labels = torch.empty(features.shape[:2], dtype=torch.int64)
    rows = torch.arange(labels.numel()).view(labels.shape)
    records = (features.flatten(0, 1), labels.flatten())
    setup = Setup(learner, Schedule(13, 7, 1), Classification(), *records, None, chunk)
    step = Step(stack, setup, GivenNoise(stack, monkeypatch), Rule(learner))
    for sizes in batches:
        features.normal_()
        features *= features > 1 if zeros else 1
        labels.random_(classes)
        present = torch.arange(max(sizes)) < torch.tensor(sizes)[:, None]
        step(rows[:, : max(sizes)], present)
        for model, (reference, size) in enumerate(zip(references, sizes, strict=True)):
            reference.step(features[model, :size], labels[model, :size])
        for network, reference in zip(stack.networks(), references, strict=True):
            ours = parameters_to_vector(network.parameters())
            torch.testing.assert_close(ours, reference.weights, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("engine", ["fleet", "opacus"])
@pytest.mark.parametrize(("base", "batch_size"), [(40, 16), (6, 1)], ids=["usual", "often empty"])
@TASKS
def test_a_whole_fit_equals_a_plain_opacus_loop(
    engine, base, batch_size, prepare, loss, monkeypatch
):
    options = {"engine": engine, "batch_size": batch_size, "epochs": 3, "sigma": 0.3, "clip": 0.5}
    options["activation"] = "tanh"  # ReLU has a kernel of its own, and `test_fused`.
    learner = make_learner("small-fc", {**options, "optimizer": "sgd", "learning_rate": 0.1})
    data, members = prepare(make_training_set(base)), np.array([[True, False, True, True]])
    features, labels = map(torch.from_numpy, (data.records.features, data.records.labels))
    streams, schedule = Streams.from_seed(7), learner.schedule(base)
    network = streams.initial_network(partial(learner.build, data.shape, data.classes))
    reference = Reference(network, learner, schedule.divisor, streams.noise_generator(CPU), loss)
    stack, fleet_noise = Stack([network], CPU), HostNoise([streams])
    given = engine == "fleet" and GivenNoise(stack, monkeypatch)
    monkeypatch.setattr(Footprint, "chunk", lambda *_: 7)  # Most batches then take several.
    for _ in range(3):
        step, row = streams.epoch(schedule, data.included(members)[0])
        for number in range(schedule.steps_per_epoch):
            if given:
                fleet_noise.fill(stack.gradients, 1.0)
                given.hand_over(stack.gradients)
            reference.step(features[row[step == number]], labels[row[step == number]])
    [trained] = learner.fit(data, members, [7], "cpu").networks
    torch.testing.assert_close(parameters_to_vector(trained.parameters()), reference.weights)


@pytest.mark.parametrize(
    ("method", "batch_size"),
    [
        ("dpsgd", 8),
        ("boundary", 8),
        ("dpsgd-f", 8),
        ("dpsgd-f", 1),
        ("global-adapt", 8),
        ("non-private", 8),
        ("clip-only", 8),
        ("noise-only", 8),
        ("regularised", 8),
        ("regularised-published", 8),
    ],
)
@TASKS
def test_the_engines_agree_on_every_method_and_what_they_observe(
    method, batch_size, prepare, loss, monkeypatch
):
    """The engines draw the gradients' noise differently, so it is 1 in every value here."""
    if method == "boundary" and prepare is with_real_labels:
        pytest.skip("the rule needs classes")
    monkeypatch.setattr("torch.normal", lambda std, size, **_: torch.full(size, std))
    monkeypatch.setattr(
        "fairgain.learners.networks.fleet.module.noise_for",
        lambda *_: SimpleNamespace(fill=torch.Tensor.fill_),
    )
    monkeypatch.setattr(Footprint, "chunk", lambda *_: 8)  # Some batches then take two.
    data = prepare(make_training_set(2 * batch_size + 1, 2))
    groups, features = np.arange(len(data.records)) % 3, data.records.features
    data = replace(data, groups=groups, group_count=4, weights=(0.5, 1), watched=features)
    options = {"method": method, "batch_size": batch_size, "epochs": 3, "units": 8, "sigma": 0.01}
    options |= {"optimizer": "sgd", "learning_rate": 0.2, "count_sigma": 0.5, "global_bound": 1}
    fleet, reference = (
        make_learner("small-fc", {**options, "clip": 0.7, "engine": engine}).fit(
            data, np.eye(2, dtype=bool), [0, 1], "cpu"
        )
        for engine in ("fleet", "opacus")
    )
    np.testing.assert_allclose(fleet.scores(features), reference.scores(features), atol=1e-5)
    assert fleet.observed.keys() == reference.observed.keys() >= {"traces"}
    outputs, labels = torch.tensor(fleet.scores(features)[0]), torch.tensor(data.records.labels)
    cells = [np.flatnonzero(groups[: data.base_size] == cell) for cell in range(3)]
    losses = [loss(outputs[cell], labels[cell]) for cell in cells]
    np.testing.assert_allclose(fleet.observed["losses"][0, :3], losses, rtol=1e-4)
    for name, expected in reference.observed.items():
        models = slice(1 if name.startswith("step.") else 2)  # A stack's first one is measured.
        found = fleet.observed[name]
        np.testing.assert_allclose(found[models], expected[models], rtol=1e-3, atol=1e-5)
