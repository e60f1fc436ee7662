"""Users' networks with dropout inside attention, or with places that the whole batch shares."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from support import make_training_set
from torch.nn.functional import cross_entropy
from torch.nn.utils import parameters_to_vector

from fairgain.learners.networks.opacus_norms import with_norms
from fairgain.learners.networks.streams import Streams
from fairgain.learners.registry import make_learner
from fairgain.release.network import exported

WAYS = {
    "by_keyword": "fleet",
    "by_position": "hooks",
    "frozen_attention": "hooks",
    "expanded_ids": "hooks",
    "parameter": "hooks",
    "recurrent_time_first": "hooks",
    "own_mask": "one by one",
    "multihead": "one by one",
    "padded_encoder": "one by one",
    "causal_time_first": "one by one",
    "row_of_ids": "one by one",
    "flat_ids": "one by one",
    "sliced_table": "one by one",
    "parameter_and_dropout": "one by one",
    "rare_mask": "one by one",
    "one_table": "one by one",
    "behind_front": "one by one",
}
WITH_DROPOUT = ["by_position", "own_mask", "multihead", "padded_encoder", "parameter_and_dropout"]
ONE_STEP = {"optimizer": "sgd", "learning_rate": 8, "epochs": 1, "sigma": 0.001}
"""With 8 base rows, it moves the weights by the clipped sum and by noise that the seed fixes."""
USERS = 5
DATA = make_training_set(base=8, users=USERS)
DATA.records.features[-2:, -1] = 0
FEATURES, LABELS = torch.tensor(DATA.users.features), torch.tensor(DATA.users.labels)


def own(name, **options):
    return make_learner(f"learners.attention_networks:{name}", options)


def way(learner, shape=(6,)):
    assert learner.obstacle(shape, 2) is None
    if learner.engine_for(shape, 2)[0] == "fleet":
        return "fleet"
    return "one by one" if "each record by itself" in learner.caveat(shape, 2) else "hooks"


def initial(learner):
    return Streams.from_seed(0).initial_network(lambda: learner.build_for((6,), 2, DATA.schema))


def trained_in(network):
    return [each for each in network.parameters() if each.requires_grad]


def slow_gradients(network):
    gradients = []
    for record, label in zip(FEATURES.split(1), LABELS.split(1), strict=True):
        parts = torch.autograd.grad(cross_entropy(network(record), label), trained_in(network))
        gradients.append(torch.cat([part.flatten() for part in parts]))
    return torch.stack(gradients)


def fitted(learner, weights=(1.0,) * USERS):
    return learner.fit(replace(DATA, weights=weights), np.ones((1, USERS), bool), [0], "cpu")


def stepped(learner, weights):
    return parameters_to_vector(trained_in(fitted(learner, weights).learned[0])).detach()


@pytest.mark.filterwarnings("ignore:Full backward hook is firing")
@pytest.mark.parametrize("name", WAYS)
def test_norms_and_one_clipped_step_equal_a_loop_over_single_records(name, monkeypatch):
    assert way(own(name)) == WAYS[name]
    monkeypatch.setattr("learners.attention_networks.DROP", 0.0)  # A loop would draw another.
    network = initial(own(name))
    slow = slow_gradients(network)
    norms = slow.norm(dim=1)
    clip = norms.median().item()
    learner = own(name, clip=clip, **ONE_STEP)
    moved = stepped(learner, (1.0,) * USERS) - stepped(learner, (0.0,) * USERS)
    torch.testing.assert_close(moved, -(clip / norms).clamp(max=1) @ slow, atol=2e-5, rtol=1e-4)
    private = with_norms(network, clip, ghost=True)
    cross_entropy(private(FEATURES), LABELS).backward()
    torch.testing.assert_close(private.get_norm_sample(), norms, atol=0, rtol=1e-4)


@pytest.mark.parametrize("name", ["by_keyword", "behind_front", *WITH_DROPOUT])
def test_under_dropout_one_record_moves_the_weights_by_exactly_the_clip(name):
    """Halving its weight leaves the draws as they were. A norm from other draws would miss."""
    learner, others = own(name, clip=0.02, **ONE_STEP), (1.0,) * (USERS - 1)
    whole, half = (stepped(learner, (each, *others)) for each in (1.0, 0.5))
    assert (whole - half).norm() == pytest.approx(0.01, rel=1e-3)


@pytest.mark.parametrize("name", WITH_DROPOUT)
def test_each_record_draws_its_own_dropout(name):
    private = with_norms(initial(own(name)), 1.0, ghost=True)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        first, second = private(FEATURES[[0, 0]])
    assert not torch.allclose(first, second)


def test_shared_places_are_seen_though_faint_and_as_many_as_the_trials_records():
    assert way(own("faint_ids"), shape=(3,)) == "one by one"


def test_a_padded_encoder_scores_and_is_released_as_it_was_trained(monkeypatch):
    learner = own("padded_encoder", epochs=1, batch_size=2)
    way(learner)
    monkeypatch.setattr("learners.attention_networks.DROP", 0.0)
    models = fitted(learner)
    [scores], [network] = models.scores(DATA.users.features), models.networks
    released = exported(network, (6,)).module()
    for each in (released, network.train()):
        np.testing.assert_allclose(each(FEATURES).detach(), scores, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("branching", ["'where'", "places", "ids.expand(len(x), -1)", "'clean'", "torch.where"]),
        ("listed", ["reaches 'places.weight' through a plain list"]),
        ("batch_as_sequence", ["other records", "'encode.self_attn'", "batch_first=True"]),
    ],
)
def test_a_refusal_names_the_layer_and_the_change(name, parts):
    reason = own(name).obstacle((6,), 2)
    assert [part for part in parts if part not in reason] == []


def test_a_transformers_model_is_sent_to_its_own_learner():
    assert "--learner hf:MODEL" in own("pretrained").obstacle((6,), 2)
