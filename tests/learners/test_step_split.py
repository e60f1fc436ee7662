import copy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from learners import own_networks
from scipy.linalg import hadamard
from support import make_training_set
from torch import nn
from torch.nn.functional import cross_entropy
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from fairgain.groups.theorems import squared_norms
from fairgain.learners.networks.cell_observers import StepRisks
from fairgain.learners.networks.derivatives import Derivatives
from fairgain.learners.networks.scoring import Scorer
from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.networks.step_split import Split, StepSizes
from fairgain.learners.registry import make_learner
from fairgain.learners.tasks import Classification

CPU = torch.device("cpu")


def tanh_network(units=3):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(6, units), nn.Tanh(), nn.Linear(units, 2))


def slow_gradients(network, features, labels):
    losses = cross_entropy(network(features), labels, reduction="none")
    weights = list(network.parameters())
    each = (torch.autograd.grad(loss, weights, retain_graph=True) for loss in losses)
    return torch.stack([parameters_to_vector(parts) for parts in each])


def in_cells(data, count=3):
    """The last cell is empty."""
    return replace(data, groups=np.arange(data.base_size) % (count - 1), group_count=count)


def look(network, data, **settings):
    observer = StepRisks(DPSGD(**{"epochs": 1, "batch_size": 8} | settings), data, Scorer(CPU, 16))
    for done in range(settings.get("epochs", 1) + 1):
        observer.after_epoch(done, [network])
    return {name[5:]: values[0] for name, values in observer.observed().items()}


@pytest.mark.parametrize("chunk", [3, 64])
def test_the_split_predicts_what_real_steps_do_to_the_loss(chunk):
    records = make_training_set(base=60, users=0).records
    features, labels = torch.tensor(records.features), torch.tensor(records.labels)
    network, step = tanh_network(), StepSizes(rate=0.3, clip=0.2, sigma=1.5, divisor=10)
    batches = [(features[rows], labels[rows]) for rows in (slice(12), slice(12, 20), slice(0))]
    cell = features[labels == 0][-6:], labels[labels == 0][-6:]
    signs = iter((hadamard(32) + 1) // 2)  # Orthogonal probes make the trace exact.
    rng = SimpleNamespace(integers=lambda _, size, dtype: next(signs)[:size])
    found = Split(Derivatives(network, Classification(), CPU, chunk), step, batches, 32, rng).of(
        cell
    )

    moved, start = copy.deepcopy(network).double(), parameters_to_vector(network.parameters())

    @torch.no_grad()
    def loss_after(summed):
        vector_to_parameters(start - step.rate * summed.double() / step.divisor, moved.parameters())
        return cross_entropy(moved(cell[0].double()), cell[1]).item()

    clipping = 0
    for batch in batches[:2]:
        each = slow_gradients(network, *batch)
        clipped = each * (step.clip / each.norm(dim=1, keepdim=True)).clamp(max=1)
        clipping += (loss_after(clipped.sum(dim=0)) - loss_after(each.sum(dim=0))) / 3
    # These noises have the Gaussian's covariance exactly.
    noises = step.sigma * step.clip * len(start) ** 0.5 * torch.eye(len(start))
    noise = np.mean([loss_after(z) for z in [*noises, *-noises]]) - loss_after(0 * start)
    assert found["clip_risk"].item() == pytest.approx(clipping, rel=0.02)
    assert found["noise_risk"].item() == pytest.approx(noise, rel=0.02)


def test_sketches_give_the_norm_for_a_union_of_cells():
    data, network = in_cells(make_training_set(base=16, users=0)), tanh_network(200)
    each = slow_gradients(network, *map(torch.tensor, (data.records.features, data.records.labels)))
    found = look(network, data)
    weights = np.array([[1, 0, 0], [0.5, 0.5, 0]])
    squares, variances = squared_norms(
        weights, found["gradient_sketch"], found["gradient_variance"]
    )
    exact = [each[::2].mean(dim=0).norm(), each.mean(dim=0).norm()]
    np.testing.assert_allclose(squares**0.5, [exact], rtol=0.1)
    assert not variances.any()  # The samples are the whole cells.


def test_a_sampled_mean_gradient_is_corrected_for_its_error():
    """Over all ordered samples of two, the estimate averages to the true squared norm."""
    records, network = make_training_set(base=3, users=0).records, tanh_network()
    features, labels = torch.tensor(records.features), torch.tensor(records.labels)
    batches, rng = [(features, labels)], np.random.default_rng(0)
    split = Split(
        Derivatives(network, Classification(), CPU, 2), StepSizes(1, 1, 1, 1), batches, 1, rng
    )
    found = [split.of((features[[i, j]], labels[[i, j]])) for i in range(3) for j in range(3)]
    sampled = ([[each[f"gradient_{key}"]] for each in found] for key in ("sketch", "variance"))
    squares, _ = squared_norms(np.ones((1, 1)), *map(np.array, sampled))
    exact = slow_gradients(network, features, labels).mean(dim=0).square().sum()
    assert squares.mean() == pytest.approx(exact.item(), rel=1e-4)


@pytest.mark.parametrize("engine", ["fleet", "opacus"])
def test_observing_changes_no_model_and_gives_each_cells_loss(engine):
    plain = make_training_set(users=0)
    options = {"epochs": 3, "batch_size": 32, "engine": engine}
    learner, nobody = make_learner("learners.own_networks:plain", options), np.zeros((1, 0), bool)
    unseen, seen = (learner.fit(data, nobody, [0], "cpu") for data in (plain, in_cells(plain)))
    [logits] = seen.scores(plain.records.features)
    np.testing.assert_array_equal([logits], unseen.scores(plain.records.features))
    labels = torch.tensor(plain.records.labels)
    losses = [cross_entropy(torch.tensor(logits[i::2]), labels[i::2]) for i in (0, 1)]
    np.testing.assert_allclose(seen.observed["losses"], [[*losses, 0]], rtol=1e-5)
    assert seen.observed["step.epochs"].tolist() == [[1, 2, 3]]
    assert all(np.isfinite(values).all() for values in seen.observed.values())


def embedded(inputs, classes):
    return own_networks.Net([nn.Embedding(10, classes)], lambda x, e: e((9 * x).long()).sum(dim=1))


def branching(inputs, classes):
    layers = [nn.Linear(inputs, classes), nn.Linear(1, 1)]
    return own_networks.Net(layers, lambda x, used, _: used(x if x.min().item() >= 0 else -x))


@pytest.mark.parametrize("build", [embedded, branching, own_networks.frozen, own_networks.tied])
def test_users_networks_are_measured(build):
    found = look(build(6, 2), in_cells(make_training_set(users=0)))
    assert all(np.isfinite(values).all() for values in found.values())


def test_without_second_derivatives_only_the_risks_are_missing():
    network = nn.Sequential(nn.Linear(6, 4), nn.Hardsigmoid(), nn.Linear(4, 2))
    data = in_cells(make_training_set(users=0))
    found = look(network, data)
    missing = {name for name, values in found.items() if np.isnan(values).any()}
    assert missing == {"clip_risk", "noise_risk", "hessian_trace"}


def test_images_are_measured_as_the_network_sees_them():
    data = in_cells(make_training_set(base=16, users=0, shape=(1, 8, 8)))
    pixels = (255 * data.records.features).astype(np.uint8)
    schema = data.schema.model_copy(update={"mean": (100.0,), "deviation": (50.0,)})
    data = replace(data, records=replace(data.records, features=pixels), schema=schema)
    learner = make_learner("convnet", {"kernel": 2, "channels": 2, "units": 4})
    found = look(learner.build_for(data.shape, 2, schema), data)
    norms = np.linalg.norm((pixels.reshape(16, -1) - 100.0) / 50, axis=1)
    np.testing.assert_allclose(found["input_norm"], [[*norms.reshape(8, 2).mean(axis=0), 0]], 1e-5)
    assert np.isfinite(found["clip_risk"]).all()
