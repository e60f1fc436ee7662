from dataclasses import replace

import numpy as np
import pytest
import torch
from support import make_training_set
from torch.nn.utils import parameters_to_vector

from fairgain.learners.networks.streams import Streams
from fairgain.learners.registry import make_learner


@pytest.mark.parametrize("engine", ["fleet", "opacus"])
@pytest.mark.parametrize("clip", [0.01, 100])
def test_a_weight_scales_the_clipped_gradient_of_each_of_a_users_rows(engine, clip):
    """One full-batch step of plain SGD, whose noise the seed fixes."""
    data = replace(make_training_set(base=8, users=3), owners=(1,))
    options = {"optimizer": "sgd", "learning_rate": 8, "epochs": 1, "clip": clip, "sigma": 0.001}
    learner = make_learner("small-fc", {**options, "engine": engine})

    def trained(weights):
        models = learner.fit(replace(data, weights=weights), np.ones((1, 2), bool), [0], "cpu")
        return parameters_to_vector(models.networks[0].parameters()).detach()

    start = Streams.from_seed(0).initial_network(lambda: learner.build((6,), 2))
    expected = 0
    for row, weight in ((8, 1.0), (9, 0.3), (10, 0.3)):
        features, labels = (
            torch.tensor(each[[row]]) for each in (data.records.features, data.records.labels)
        )
        loss = torch.nn.functional.cross_entropy(start(features), labels)
        gradient = parameters_to_vector(torch.autograd.grad(loss, list(start.parameters())))
        expected -= weight * gradient * min(1, clip / gradient.norm())
    moved = trained((1.0, 0.3)) - trained((0.0, 0.0))
    assert (moved - expected).norm() < 1e-3 * expected.norm()


@pytest.mark.parametrize("weight", [1.01, -0.1, np.nan])
def test_a_weight_that_would_void_the_guarantee_is_refused(weight):
    with pytest.raises(ValueError, match="void the guarantee"):
        replace(make_training_set(users=1), weights=(weight,))


def test_opacus_noise_depends_on_more_than_a_32_bit_seed(monkeypatch):
    monkeypatch.setattr("fairgain.learners.networks.streams._torch_seed", lambda _: 7)
    first, again, other = (
        torch.randn(20_000, generator=Streams.from_seed(seed).noise_generator(torch.device("cpu")))
        for seed in (0, 0, 1)
    )
    assert torch.equal(first, again)
    assert abs(np.corrcoef(first, other)[0, 1]) < 0.03
    assert first.std() == pytest.approx(1, abs=0.03)
