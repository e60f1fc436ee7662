from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from fairgain.audit.census.insides import INSIDES, Insides
from fairgain.data.dataset import Records
from fairgain.learners.networks import insides
from fairgain.learners.networks.layer_gradients import Whitening, layer_gradients, watched_layers
from fairgain.learners.networks.setup import Setup
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.registry import make_learner
from fairgain.learners.tasks import Classification, Regression


class Adapted(nn.Module):
    """Tokens through an embedding, and a frozen layer with a low-rank adapter."""

    def __init__(self, words=20, width=6):
        super().__init__()
        self.embedding, self.frozen = nn.Embedding(words, width), nn.Linear(width, 3)
        self.down, self.up = nn.Linear(width, 2, bias=False), nn.Linear(2, 3, bias=False)
        self.frozen.requires_grad_(False)

    def forward(self, tokens):
        states = self.embedding(tokens)
        return (self.frozen(states) + self.up(self.down(states))).tanh().mean(dim=1)


def convolution():
    layers = nn.Conv2d(2, 4, 3, stride=2, padding=1), nn.ReLU(inplace=True), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(36, 3))


def both_ways(network, inputs):
    """Return the layers' gradients, and each record's whole gradient from a slow loop."""
    task, labels = Classification(), torch.arange(len(inputs)) % 3
    _, layers = layer_gradients(
        watched_layers(network, inputs), lambda: task.leads(network(inputs), labels)
    )
    trained, slow = [each for each in network.parameters() if each.requires_grad], []
    for record, label in zip(inputs, labels, strict=True):
        chance = network(record[None]).softmax(dim=1)[0, label]
        slow.append(torch.autograd.grad(chance.logit(), trained))
    return layers, torch.stack([torch.cat([part.flatten() for part in each]) for each in slow])


@pytest.mark.parametrize(
    ("build", "draw"),
    [
        (
            lambda: nn.Sequential(nn.Linear(5, 4), nn.Tanh(), nn.Linear(4, 3)),
            lambda: torch.randn(9, 5),
        ),
        (convolution, lambda: torch.randn(9, 2, 6, 6)),
        (Adapted, lambda: torch.randint(20, (9, 7))),
    ],
)
def test_the_layers_norms_are_those_of_a_slow_loop(build, draw):
    torch.manual_seed(0)
    layers, slow = both_ways(build(), draw())
    norms = sum(each.squared_norms() for each in layers)
    assert norms.numpy() == pytest.approx(slow.square().sum(dim=1).numpy(), rel=1e-3)


def test_wide_layers_are_projected_and_keep_their_norms_roughly():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(900, 300), nn.ReLU(), nn.Linear(300, 3))
    layers, slow = both_ways(network, torch.randn(60, 900))
    ratios = sum(each.squared_norms() for each in layers) / slow.square().sum(dim=1)
    assert ratios.mean() == pytest.approx(1, abs=0.2)
    assert sum(each.values for each in layers) < 60 * 300


@pytest.mark.parametrize("shape", [(40, 4), (40, 5, 4)])
def test_leverage_is_that_in_the_kronecker_product_of_the_moments(shape):
    torch.manual_seed(0)
    network, inputs = nn.Linear(4, 3, bias=False), torch.randn(shape)

    def run(inputs=inputs):
        return network(inputs).sin().flatten(1).sum(dim=1)

    [layer] = layer_gradients([network], run)[1]
    whole = torch.stack([torch.autograd.grad(run(x[None]), network.weight)[0] for x in inputs])
    factors = torch.rand(40)
    scaled = whole * factors[:, None, None]
    sides = [(each.mT @ each).sum(dim=0) for each in (scaled.mT, scaled)]
    sides = [each / each.trace() + 0.1 * torch.eye(len(each)) / len(each) for each in sides]
    flat = whole.flatten(1)
    expected = (flat @ torch.kron(*sides).inverse() * flat).sum(dim=1)
    found = layer.leverage(*(Whitening.of(each, (0.1,)) for each in layer.moments(factors)))
    assert found[:, 0].numpy() == pytest.approx(expected.numpy(), rel=1e-3)


@pytest.mark.parametrize("task", [Classification(), Regression()])
def test_the_slope_times_the_leads_gradient_is_the_losss(task):
    torch.manual_seed(0)
    outputs = torch.randn(8, 3 if task == Classification() else 1, requires_grad=True)
    labels = torch.arange(8) % 3
    leads = task.leads(outputs, labels)
    [of_leads] = torch.autograd.grad(leads.sum(), outputs)
    found = -task.slopes(leads.detach())[:, None] * of_leads
    assert torch.allclose(found, task.gradients(outputs.detach(), labels), atol=1e-6)


def with_an_outlier():
    """Row 0 alone has the last feature, and a label that the others contradict."""
    features = np.random.default_rng(0).random((300, 6), np.float32)
    labels = (features[:, 0] > 0.5).astype(np.int64)
    features[:, 5], features[0, [0, 5]], labels[0] = 0, 1, 0
    return TrainingSet(Records(features, labels), 300, 2, wants_insides=True)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("small-fc", {"epochs": 30}),
        ("small-fc", {"epochs": 4, "activation": "tanh"}),
        ("small-fc", {"epochs": 4, "engine": "opacus"}),
        ("dp-gbm", {"epsilon": 30}),
    ],
)
def test_watching_finds_the_outlier_and_leaves_the_models_as_they_are(kind, settings):
    learner, data, members = make_learner(kind, settings), with_an_outlier(), np.ones((2, 0), bool)
    watched = learner.fit(data, members, [1, 2], "cpu")
    plain = learner.fit(replace(data, wants_insides=False), members, [1, 2], "cpu")
    features = data.records.features
    assert (watched.scores(features) == plain.scores(features)).all()
    assert INSIDES not in plain.observed
    for model in watched.observed[INSIDES]:
        reach = Insides.from_array(model).reach[:, 0]
        assert reach[0] >= np.quantile(reach, 0.95)


def test_gradients_that_do_not_fit_in_memory_give_the_same_insides(monkeypatch):
    learner, data = make_learner("small-fc", {"epochs": 2}), with_an_outlier()
    held = learner.fit(data, np.ones((1, 0), bool), [1], "cpu").observed[INSIDES]
    monkeypatch.setattr(insides, "_MOST_KEPT", 0)
    monkeypatch.setattr("fairgain.learners.networks.footprint.Footprint.chunk", lambda *_: 70)
    streamed = learner.fit(data, np.ones((1, 0), bool), [1], "cpu").observed[INSIDES]
    assert streamed == pytest.approx(held, rel=0.02, abs=1e-4)


class Unruly(nn.Module):
    """It drops out even when it is evaluated, and also runs its layer without gradients."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(6, 2)

    def forward(self, rows):
        with torch.no_grad():
            self.layer(rows)
        return self.layer(nn.functional.dropout(rows, 0.3))


def test_watching_leaves_the_trainings_random_stream_alone():
    data = with_an_outlier()
    setup = Setup.of(make_learner("small-fc", {"epochs": 1}), data, torch.device("cpu"), 100)
    observer, network = insides.InsidesObserver(setup, data.record_weights, 100), Unruly()
    before = torch.get_rng_state()
    observer.after_epoch(1, [network])
    assert torch.equal(before, torch.get_rng_state())
    assert observer.observed()[INSIDES].shape[:2] == (1, 300)


class Placed(nn.Module):
    """Its places are shared by all records, and are as many as the records of one chunk."""

    def __init__(self):
        super().__init__()
        self.places, self.out = nn.Embedding(6, 2), nn.Linear(12, 2)

    def forward(self, rows):
        return self.out((rows[:, :, None] + self.places(torch.arange(6))).flatten(1))


def test_a_layer_that_all_records_share_is_never_taken_for_theirs():
    data = with_an_outlier()
    data = replace(data, records=data.records[:11], base_size=11)
    setup = Setup.of(make_learner("small-fc", {"epochs": 1}), data, torch.device("cpu"), 6)
    found, network = [], Placed()
    for chunk in (6, 11):
        observer = insides.InsidesObserver(setup, data.record_weights, chunk)
        observer.after_epoch(1, [network])
        found.append(observer.observed()[INSIDES])
    assert found[0] == pytest.approx(found[1], rel=1e-3, abs=1e-5)
