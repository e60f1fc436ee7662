import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
from sklearn.linear_model import LogisticRegression
from support import TINY, make_table, run, shard_times
from torch import nn

import fairgain
from fairgain.learners.factories import forget_code, name_object
from fairgain.learners.objects import Blank
from fairgain.learners.registry import make_learner

SCRIPT = """
import fairgain, torch
from sklearn.tree import DecisionTreeClassifier

SCALE = {scale}

class Mine(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(5, 2)

    def forward(self, rows):
        return self.layer(rows * SCALE)

result = fairgain.run_audit(
    "people.csv", label="income", learner=[Mine(), DecisionTreeClassifier()], sigma=1, epochs=1,
    games=2, users=2, select="random", workers={workers}, out="out", track=False,
)
print(*result.results["learner"])
"""


def test_a_scripts_objects_reach_the_workers_and_only_an_edit_retires_their_games(table):
    jobs = []
    for scale, workers in ((1, 2), (1, 1), (2, 1)):
        Path("script.py").write_text(SCRIPT.format(scale=scale, workers=workers))
        assert run(sys.executable, "script.py").stdout.split() == ["Mine", "DecisionTreeClassifier"]
        jobs.append(len({path.parent for path in shard_times("out")}))
    assert jobs == [2, 2, 3]


def test_each_copy_starts_afresh_but_for_frozen_layers_and_the_original_is_untouched():
    network = nn.Sequential(nn.Linear(6, 4).requires_grad_(False), nn.ReLU(True), nn.Linear(4, 2))
    before = network[2].weight.clone()
    first, second = (make_learner(name_object(network), {}).build((6,), 2) for _ in range(2))
    assert torch.equal(first[0].weight, network[0].weight)
    assert not torch.equal(first[2].weight, second[2].weight)
    assert torch.equal(network[2].weight, before)
    assert (network[1].inplace, first[1].inplace) == (True, False)


def test_a_name_follows_settings_and_captured_values_but_not_fitted_state():
    def widths(units):
        return lambda inputs, classes: nn.Linear(inputs, units)

    fitted = LogisticRegression().fit([[0], [1]], [0, 1])
    assert name_object(fitted) == name_object(LogisticRegression())
    assert name_object(fitted) != name_object(LogisticRegression(C=2))
    assert name_object(widths(2)) == name_object(widths(2)) != name_object(widths(3))


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (nn.Sequential(nn.Linear(5, 4), nn.BatchNorm1d(4), nn.Linear(4, 2)), "'1' .BatchNorm1d"),
        (nn.Linear(7, 2), "trial run raised RuntimeError.*3x5 and 7x2"),
        (3, "but is a int"),
    ],
)
def test_an_object_that_cannot_be_audited_is_named(learner, message):
    with pytest.raises(fairgain.InputError, match=message):
        fairgain.run_audit(make_table(), label="income", learner=learner, **TINY)


def test_a_factorys_own_options_are_left_alone_and_its_one_object_is_not_shared():
    shared = LogisticRegression()

    def regularised(strength=0.5):
        return shared.set_params(C=strength)

    learner = make_learner(name_object(regularised), {})
    first, second = (learner.make((6,), 2) for _ in range(2))
    assert (first.C, first is second, first is shared) == (0.5, False, False)


def test_a_value_that_a_factory_imports_is_part_of_the_key(monkeypatch):
    Path("knobs.py").write_text("STRENGTH = 1")
    Path("knobbed.py").write_text(
        "from sklearn.linear_model import LogisticRegression\n"
        "def build():\n    import knobs\n    return LogisticRegression(C=knobs.STRENGTH)\n"
    )
    before = make_learner("knobbed:build", {}).identity()
    monkeypatch.setattr("knobs.STRENGTH", 2)
    forget_code()
    assert make_learner("knobbed:build", {}).identity() != before


def test_an_attention_layer_starts_from_new_weights():
    layer = nn.MultiheadAttention(4, 2)
    assert not torch.equal(Blank(layer)().in_proj_weight, layer.in_proj_weight)


@pytest.mark.parametrize("method", [None, "training_step", "configure_optimizers"])
def test_a_lightning_module_is_not_trained_in_another_way_than_it_says(method):
    from pytorch_lightning import LightningModule

    class Own(LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(5, 2)

        def forward(self, rows):
            return self.layer(rows)

    if method:
        setattr(Own, method, lambda *_: 1 / 0)
    with pytest.raises(fairgain.InputError, match=f"its own {method}") if method else nullcontext():
        fairgain.run_audit(make_table(), label="income", learner=Own(), **TINY)
