import re
from pathlib import Path

import numpy as np
import pytest
import torch
from support import make_training_set, run, shard_times

from fairgain.learners.networks.vetting import vet
from fairgain.learners.registry import make_learner


def own(name, **options):
    return make_learner(f"learners.own_networks:{name}", {"epochs": 2, **options})


@pytest.mark.parametrize(
    ("name", "engine", "reason"),
    [
        ("plain", "fleet", None),
        ("layer_norm", "opacus", "the fleet has no layer '1' (LayerNorm)"),
        ("frozen", "opacus", "layer '0' (Linear) is frozen"),
        ("random_buffer", "opacus", "not those that its layers alone give"),
        ("functional_dropout", "fleet", None),
        ("tied", "opacus", "share a parameter"),
        ("twice", "opacus", "used more than once"),
        ("borrowed_weight", "opacus", "uses 'layers.0.weight' outside that layer"),
        ("attention", "opacus", "layer 'layers.0.self_attn' (MultiheadAttention)"),
    ],
)
def test_the_fleet_takes_what_it_can_and_says_why_not(name, engine, reason):
    learner, data = own(name), make_training_set()
    chosen, why = learner.engine_for((6,), 2)
    assert (chosen, learner.obstacle((6,), 2)) == (engine, None)
    assert reason in why if reason else why is None
    assert own(name, engine="fleet").obstacle((6,), 2) == why
    first, again = (
        learner.fit(data, np.ones((2, 4), bool), [1, 2], "cpu").scores(data.users.features)
        for _ in range(2)
    )
    np.testing.assert_array_equal(first, again)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("batch_norm", "layer '1' (BatchNorm1d) cannot be trained privately; use GroupNorm"),
        ("centred", "depends on the other records"),
        ("hooked", "has hooks"),
        ("renormalised", "has max_norm"),
        ("self_editing", "changes its parameters"),
        ("three_logits", "must give 2 logits"),
        ("no_network", "returned a str"),
    ],
)
def test_a_network_whose_epsilon_would_be_false_is_refused(name, reason):
    assert reason in own(name).obstacle((6,), 2)


def test_a_worker_with_other_source_refuses_to_train():
    with pytest.raises(ValueError, match="another version"):
        own("plain", code="edited").build((6,), 2)


def test_a_network_in_the_current_folder_is_audited_and_an_edit_retires_its_games(table):
    Path("mine.py").write_text("from parts import build\n")
    options = "--learner mine:build --sigma 1 --games 2 --users 2 --select random --epochs 1"
    notes = []
    for middle in ("nn.Tanh()", "nn.LayerNorm(4)"):
        layers = f"nn.Linear(n, 4), {middle}, nn.Linear(4, k)"
        Path("parts.py").write_text(
            f"from torch import nn\ndef build(n, k): return nn.Sequential({layers})"
        )
        command = (
            f"fairgain audit people.csv --label income --out o --no-track --workers 2 {options}"
        )
        notes.append("slower Opacus engine: the fleet has no" in run(*command.split()).stderr)
    assert notes == [False, True]
    assert len({path.parent for path in shard_times("o")}) == 2


@pytest.mark.parametrize("kind", ["forward_hook", "forward_pre_hook", "full_backward_hook"])
def test_every_kind_of_hook_is_seen(kind):
    def build():
        layer = torch.nn.Linear(6, 2)
        getattr(layer, f"register_{kind}")(lambda *_: None)
        return layer

    assert "has hooks" in vet(build, (6,), 2).not_opacus


def test_a_weight_is_seen_inside_a_list_given_by_keyword():
    class Borrower(torch.nn.Sequential):
        def forward(self, rows):
            return self[0](rows) + torch.cat(tensors=[self[0].weight]).max(dim=1).values

    assert "uses '0.weight'" in vet(lambda: Borrower(torch.nn.Linear(6, 2)), (6,), 2).not_opacus


def test_a_fused_layer_is_refused_with_its_name_and_its_replacement():
    assert re.search("'layers.0' .* opacus.layers.DPGRU", own("recurrent").obstacle((6,), 2))


def trained(name, **options):
    """The scores of one model on a table, with next to no noise unless that is set."""
    learner, data = own(name, **{"sigma": 1e-3, "batch_size": 16} | options), make_training_set()
    assert learner.obstacle((6,), 2) is None
    return learner.fit(data, np.ones((1, 4), bool), [1], "cpu").scores(data.records.features)[0]


@pytest.mark.parametrize("name", ["one_logit", "spare", "Pretrained"])
def test_ordinary_networks_train_alike_on_both_engines(name):
    options = {"optimizer": "sgd", "learning_rate": 1, "weight_decay": 0.01, "epochs": 10}
    fleet, opacus = (trained(name, engine=each, **options) for each in ("fleet", "opacus"))
    np.testing.assert_allclose(fleet, opacus, atol=0.01)
    assert (fleet.argmax(axis=1) == make_training_set().records.labels).mean() > 0.75


@pytest.mark.parametrize("method", ["dpsgd", "dpsgd-f"])
def test_an_embedding_with_padding_trains_through_empty_batches(method):
    assert np.isfinite(trained("binned", batch_size=1, epochs=1, method=method)).all()


@pytest.mark.parametrize("engine", ["fleet", "opacus"])
def test_adamw_shrinks_the_weights_as_torch_does(engine):
    """With a rate near 0 and a decay near ∞, each of the 8 steps only halves the weights."""
    options = {"optimizer": "adamw", "learning_rate": 1e-9, "engine": engine}
    start, shrunk = (trained("spare", weight_decay=each, **options) for each in (0, 0.5e9))
    np.testing.assert_allclose(shrunk, start / 2**8, atol=1e-6)


def test_a_frozen_front_is_computed_once_and_is_in_the_released_network():
    learner, data, seen = own("Pretrained"), make_training_set(base=200, seed=5), []
    assert learner.engine_for((6,), 2) == ("fleet", None)
    hook = torch.nn.modules.module.register_module_forward_hook(
        lambda layer, given, _: (
            seen.append(len(given[0]) * isinstance(layer, torch.nn.BatchNorm1d)) or None
        )
    )
    with hook:
        fits = [learner.fit(data, np.ones((3, 4), bool), [n, 5, 6], "cpu") for n in range(2)]
    assert sum(seen) == len(data.records)
    features = data.users.features
    whole = learner.build((6,), 2).eval()
    whole.head.load_state_dict(fits[0].learned[0].head.state_dict())
    for network in (whole, fits[0].networks[0]):
        found = network(torch.tensor(features)).detach()
        np.testing.assert_allclose(found, fits[0].scores(features)[0], atol=1e-5)
