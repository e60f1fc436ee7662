"""The γ1/γ2 regulariser: its gradient, what one record can change, its noise and its ε."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from opacus.accountants import RDPAccountant
from support import make_training_set
from torch.nn.functional import cross_entropy
from torch.nn.utils import parameters_to_vector

from fairgain.errors import InputError
from fairgain.learners.networks.regulariser import forms
from fairgain.learners.networks.regulariser.releases import Releases
from fairgain.learners.networks.rules import Groups
from fairgain.learners.networks.setup import Setup
from fairgain.learners.networks.streams import Streams
from fairgain.learners.registry import make_learner
from fairgain.learners.tasks import Classification
from fairgain.privacy.dpsgd import Schedule

ROWS = torch.arange(12)
GAMMAS = [(0.7, 0), (0, 1.3), (0.7, 1.3)]


@pytest.fixture(params=["dense", "any"])
def route(request, monkeypatch):
    if request.param == "any":
        monkeypatch.setattr(forms, "dense_chain", lambda *_: None)


class Case:
    """One model in float64, on a batch whose size is the expected one."""

    def __init__(self, method="regularised", groups=3, classes=3, chunk=5, scale=1, **options):
        options = {"method": method, "units": 5, "activation": "tanh", "clip": 1.3} | options
        self.learner = make_learner("small-fc", options)
        streams = Streams.from_seed(0)
        self.network = streams.initial_network(lambda: self.learner.build((4,), classes)).double()
        rng = np.random.default_rng(0)
        self.features = torch.tensor(scale * rng.normal(0, 2, (12, 4)))
        self.labels = torch.tensor(rng.integers(classes, size=12))
        self.groups = ROWS % 5 % groups
        self.parameters = list(self.network.parameters())
        rows = (self.features, self.labels, Groups(self.groups, groups))
        setup = Setup(self.learner, Schedule(12, 12, 1), Classification(), *rows, chunk)
        weights = [each.detach()[None] for each in self.parameters]
        self.form = forms.FORMS[method](self.network, weights, setup, [streams], None)

    def total(self, rows=ROWS):
        return parameters_to_vector(self.form(rows[None], torch.ones(1, len(rows))))

    def gradient(self, value):
        return parameters_to_vector(torch.autograd.grad(value, self.parameters, create_graph=True))

    def by_loop(self):
        """Each example's probabilities, gradient and clipped gradient, under autograd."""
        logits = self.network(self.features)
        losses = cross_entropy(logits, self.labels, reduction="none")
        each = torch.stack([self.gradient(loss) for loss in losses])
        assert 0 < (each.norm(dim=1) > self.learner.clip).sum() < 12
        return logits.softmax(dim=1), each, self.clipped(each)

    def clipped(self, each):
        return each * (self.learner.clip / (each.norm(dim=1, keepdim=True) + 1e-6)).clamp(max=1)


@pytest.mark.parametrize(("gamma1", "gamma2"), GAMMAS)
def test_exact_constants_give_the_surrogates_gradient(gamma1, gamma2, route, monkeypatch):
    case = Case(gamma1=gamma1, gamma2=gamma2, count_sigma=1e-30, wide_clip=1000)
    monkeypatch.setattr(case.form, "_factors", lambda _, chunk: chunk.weights[:, None])
    probabilities, each, clipped = case.by_loop()
    mean, doubt, penalty = each.mean(dim=0), 1 - probabilities.square().sum(dim=1), 0
    for own in (case.groups == group for group in range(3)):
        penalty += gamma1 * ((each[own].mean(dim=0) - mean) @ (mean - clipped.mean(dim=0))).abs()
        penalty += gamma2 * (doubt[own].mean() - doubt.mean()).abs()
    assert case.gradient(penalty).norm() > 1e-3
    torch.testing.assert_close(case.total() / 12, mean + case.gradient(penalty), rtol=0, atol=1e-9)


@pytest.mark.parametrize("chunk", [5, 12])
def test_the_published_form_adds_the_batchs_penalty_to_each_loss_and_has_no_epsilon(chunk, route):
    case = Case("regularised-published", 2, 2, chunk, gamma1=0.7, gamma2=1.3, clip=1)
    probabilities, each, clipped = case.by_loop()
    first, second = case.groups == 0, case.groups == 1
    apart = each[first].mean(dim=0) - each[second].mean(dim=0)
    means = torch.stack([probabilities[own, 1].mean() for own in (first, second)])
    penalty = 0.7 * (apart @ (clipped - each).mean(dim=0)).abs() + 0.65 * means @ (1 - means)
    expected = case.clipped(each + case.gradient(penalty)).sum(dim=0)
    torch.testing.assert_close(case.total(), expected, rtol=0, atol=1e-9)
    assert case.learner.guarantee(1000, 1e-5) is None
    with pytest.raises(InputError, match="no ε"):
        case.learner.with_epsilon(1, 1000, 1e-5)


def test_one_record_moves_each_release_and_the_sum_by_at_most_its_bound(route, monkeypatch):
    case, seen = Case(clip=0.01, wide_clip=3, gamma1=50, gamma2=50, scale=5, chunk=12), []
    case.total()
    monkeypatch.setattr(case.form.releases, "release", seen.append)  # The constants now stay.
    whole = case.total()
    moved = [(whole - case.total(ROWS[row != ROWS])).norm() for row in range(4)]
    assert 0.0099 < max(moved) <= 0.01
    bounds = {"counts": 1, "uncertainty": 1, "gradients": 0.03, "clipped": 0.01}
    assert case.form.releases.sensitivities == bounds
    for name, bound in bounds.items():
        assert bound / 2 < max((seen[0][name] - each[name]).norm() for each in seen[1:]) <= bound


def test_the_constants_come_from_the_releases_alone(monkeypatch):
    case = Case(count_sigma=0.01)
    case.total()
    monkeypatch.setattr(case.form.releases, "release", lambda _: None)
    torch.testing.assert_close(case.total(ROWS[:7]) + case.total(ROWS[7:]), case.total())


def test_each_release_gets_its_own_noise_and_knows_its_variance():
    learner = make_learner("fc", {"method": "regularised", "clip": 0.5, "count_sigma": 7})
    releases = Releases(learner, [Streams.from_seed(0)], torch.device("cpu"))
    deviations = {"counts": 7, "uncertainty": 7, "gradients": 35, "clipped": 3.5}
    zeros = {name: torch.zeros(1, 5000) for name in deviations}
    releases.release(zeros)
    found = {name: each.std().item() for name, each in releases.means.items()}
    assert found == pytest.approx(deviations, rel=0.04)
    correlations = torch.cat(list(releases.means.values())).corrcoef()
    assert (correlations - torch.eye(4)).abs().max() < 0.05
    for _ in range(30):
        releases.release(zeros)
    for name, each in releases.means.items():
        assert each.var() == pytest.approx(releases.variance(name), rel=0.08)


def test_an_empty_batch_still_makes_its_releases():
    case = Case()
    assert not case.total(ROWS[:0]).any()
    assert all(case.form.releases.means[name].all() for name in case.learner.releases)


@pytest.mark.parametrize(
    ("gamma1", "gamma2", "releases"), [(0, 0, 0), (0, 1, 2), (1, 0, 3), (1, 1, 4)]
)
def test_epsilon_is_opacuss_for_all_the_releases_made_and_no_others(gamma1, gamma2, releases):
    case = Case(gamma1=gamma1, gamma2=gamma2, sigma=1, count_sigma=3, batch_size=100, epochs=5)
    case.total()
    assert len(case.form.releases.means) == releases
    accountant = RDPAccountant()
    accountant.history = [((1 + releases / 9) ** -0.5, 0.01, 500)]
    expected = accountant.get_epsilon(1e-5)
    assert case.learner.guarantee(10_000, 1e-5, 1, "rdp").epsilon == pytest.approx(expected)


@pytest.mark.parametrize("name", ["small-fc", "learners.own_networks:frozen"])
def test_without_a_penalty_it_is_dp_sgd(name):
    data = replace(make_training_set(), groups=np.arange(68) % 2, group_count=2)
    data = replace(data, weights=(0.5, 1, 0.2, 1))
    options = {"gamma1": 0, "gamma2": 0, "epochs": 2, "batch_size": 16, "optimizer": "sgd"}
    plain = make_learner(name, {**options, "learning_rate": 0.5, "clip": 0.7})
    expected, *others = (
        plain.as_method(method).fit(data, np.eye(2, 4, dtype=bool), [0, 1], "cpu")
        for method in ("dpsgd", *forms.FORMS)
    )
    for found in others:
        scores = (each.scores(data.records.features) for each in (found, expected))
        np.testing.assert_allclose(*scores, atol=1e-5)
        np.testing.assert_allclose(found.observed["traces"], expected.observed["traces"], rtol=1e-4)


@pytest.mark.parametrize(("name", "shape"), [("varied", (2, 7, 6)), ("plain", (6,))])
def test_it_trains_convolutions_and_dropout(name, shape):
    data = replace(make_training_set(8, 0, shape), groups=np.arange(8) % 2, group_count=3)
    learner = make_learner(f"learners.own_networks:{name}", {"method": "regularised", "epochs": 1})
    models = learner.fit(data, np.ones((2, 0), bool), [0, 1], "cpu")
    assert np.isfinite(models.scores(data.records.features)).all()


@pytest.mark.parametrize("method", forms.FORMS)
def test_it_needs_groups(method):
    learner = make_learner("small-fc", {"method": method})
    with pytest.raises(InputError, match="needs each row's group"):
        learner.fit(make_training_set(), np.ones((1, 4), bool), [0], "cpu")
