import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import make_language_model, make_messages, needs_gpu

from fairgain.audit.census.insides import INSIDES
from fairgain.data.config import DataConfig
from fairgain.data.given import load_given
from fairgain.data.tables.tokens import lengths_of, pieces_of
from fairgain.errors import InputError
from fairgain.learners.language import base, vocabulary
from fairgain.learners.networks import rules
from fairgain.learners.networks.process import exact_arithmetic
from fairgain.learners.networks.streams import Streams
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.registry import make_learner

NOBODY = np.ones((1, 0), bool)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """OPT flattens its texts in some layers, and this Qwen's two blocks attend differently."""
    window = {"use_sliding_window": True, "sliding_window": 8, "max_window_layers": 1}
    kinds = {kind: {} for kind in ("gpt2", "llama", "bert", "roberta")}
    kinds |= {"opt": {"ffn_dim": 48}, "qwen2": window | {"num_key_value_heads": 2}}
    return {
        kind: make_language_model(tmp_path_factory.mktemp(kind), kind, **settings)
        for kind, settings in kinds.items()
    }


def read(learner, frame, label=None):
    settings = DataConfig(source="table", text="message", label=label, tokenizer=learner.tokenizer)
    return load_given(frame, settings)


def texts_for(learner, label=None, rows=10):
    dataset = read(learner, make_messages(rows), label)
    return TrainingSet(dataset.records(np.arange(rows)), rows, dataset.outputs, dataset.schema)


def slow_gradients(network, data):
    """Return each text's gradients, from the library's own loss on that text alone."""
    network = copy.deepcopy(network).eval()
    trained, found = [each for each in network.parameters() if each.requires_grad], []
    for numbers, label in zip(data.records.features, data.records.labels, strict=True):
        tokens = torch.tensor(numbers[numbers >= 0]).long()[None]
        labels = tokens if data.schema.predicts_tokens else torch.tensor([label])
        loss = network.peft(input_ids=tokens, labels=labels).loss
        found.append(torch.cat([each.flatten() for each in torch.autograd.grad(loss, trained)]))
    return torch.stack(found)


def weights_of(network):
    return torch.cat(
        [each.detach().flatten() for each in network.parameters() if each.requires_grad]
    )


@pytest.mark.parametrize(
    ("kind", "label", "blocks"),
    [
        ("gpt2", None, 1),
        ("llama", None, 2),
        ("opt", None, 1),
        ("qwen2", None, 1),
        ("gpt2", "mood", 1),
        ("bert", "mood", 1),
    ],
)
def test_norms_and_a_step_are_those_of_a_slow_loop_over_single_texts(
    models, monkeypatch, kind, label, blocks
):
    step = {"epochs": 1, "optimizer": "sgd", "learning_rate": 1, "method": "clip-only"}
    learner = make_learner(models[kind], step | {"blocks": blocks})
    data, fresh = texts_for(learner, label), type(learner).build

    def build(self, shape, classes):
        """Half of a fresh adapter is 0, and would hide the other half's gradients."""
        network = fresh(self, shape, classes)
        for name, each in network.named_parameters():
            if "lora_B" in name:
                torch.nn.init.normal_(each, std=0.1)
        return network

    monkeypatch.setattr(type(learner), "build", build)
    start = Streams.from_seed(3).initial_network(lambda: learner.build(data.shape, data.classes))
    gradients = slow_gradients(start, data)
    norms, seen, clipped = gradients.norm(dim=1), [], rules.clip_factors
    clip = float(norms.median())
    monkeypatch.setattr(rules, "clip_factors", lambda n, c: seen.append(n[0]) or clipped(n, c))
    monkeypatch.setattr("fairgain.learners.language.training._USUAL_TOKENS", 100)
    monkeypatch.setattr(vocabulary, "_VALUES_AT_ONCE", 258 * 30)
    [trained] = learner.model_copy(update={"clip": clip}).fit(data, NOBODY, [3], "cpu").networks

    lengths = lengths_of(data.records.features)
    assert len(seen) > 1
    assert len(set(lengths)) > 5
    assert torch.cat(seen).numpy() == pytest.approx(norms[lengths.argsort(stable=True)], rel=1e-3)
    expected = (gradients * (clip / norms).clamp(max=1)[:, None]).mean(dim=0)
    assert torch.allclose(weights_of(start) - weights_of(trained), expected, atol=1e-4 * clip)


def test_a_step_adds_the_noise_that_is_claimed_and_leaves_the_base_alone(models):
    step = {"epochs": 1, "optimizer": "sgd", "learning_rate": 1, "sigma": 50, "clip": 0.5}
    learner = make_learner(models["gpt2"], step)
    data = texts_for(learner)
    start = Streams.from_seed(3).initial_network(lambda: learner.build(data.shape, data.classes))
    frozen = [each.clone() for each in start.parameters() if not each.requires_grad]
    [trained] = learner.fit(data, NOBODY, [3], "cpu").networks
    assert (weights_of(start) - weights_of(trained)).std() == pytest.approx(2.5, rel=0.05)
    assert all(map(torch.equal, frozen, (p for p in trained.parameters() if not p.requires_grad)))


def test_a_text_that_is_out_has_no_effect_and_scores_keep_their_order(models):
    learner = make_learner(models["gpt2"], {"epochs": 2, "batch_size": 4})
    data = replace(texts_for(learner), base_size=8, wants_insides=True)
    other = data.records.features.copy()
    other[9, 1:5] = 7
    changed = replace(data, records=replace(data.records, features=other))
    members = np.array([[True, False]])
    first, second = (learner.fit(each, members, [1], "cpu") for each in (data, changed))
    features = data.records.features
    assert (first.scores(features) == second.scores(features)).all()
    assert first.scores(features)[0, 3] == pytest.approx(
        first.scores(features[3:4])[0, 0], abs=1e-4
    )
    leads = -data.task.array_losses(first.scores(features)[0], None)
    assert first.observed[INSIDES][0, :, 0] == pytest.approx(leads, abs=1e-4)


def test_the_frozen_blocks_run_once_for_all_models(models):
    learner = make_learner(models["gpt2"], {"epochs": 2})
    base.base_of.cache_clear()
    data, calls = texts_for(learner), []
    block = base.base_of(learner.model, learner.revision, 1, 1).model.transformer.h[0].mlp
    with block.register_forward_hook(lambda *_: calls.append(1)):
        for seed in (1, 2):
            learner.fit(data, NOBODY, [seed], "cpu").scores(data.records.features)
    assert len(calls) == len(np.unique(data.records.features, axis=0))


def test_a_fresh_network_is_the_same_wherever_training_has_left_the_base(models, monkeypatch):
    # float64 stands for a GPU: it moves the shared weights in place, and has draws of its own.
    monkeypatch.setattr(torch.nn.Module, "cpu", torch.nn.Module.float)
    learner = make_learner(models["bert"], {})
    first = Streams.from_seed(3).initial_network(lambda: learner.build((8,), 2))
    expected = weights_of(first)
    first.double()
    second = Streams.from_seed(3).initial_network(lambda: learner.build((8,), 2))
    assert torch.equal(weights_of(second), expected)


def test_the_kept_states_are_in_float32_whichever_training_came_first(models):
    learner, seen = make_learner(models["gpt2"], {}), []
    shared = base.Base(learner.model, learner.revision, 1, 1)
    shared.model.transformer.h[0].register_forward_hook(
        lambda *_: seen.append(torch.backends.mkldnn.matmul.fp32_precision)
    )
    with exact_arithmetic("bfloat16"):
        shared.states(torch.tensor([5, 6, 7]))
    assert seen == ["ieee"]


@needs_gpu
@pytest.mark.parametrize(("kind", "label"), [("gpt2", None), ("llama", None), ("bert", "mood")])
def test_a_gpu_fine_tunes_as_the_cpu_does_before_and_after_it(models, kind, label):
    step = {"epochs": 2, "optimizer": "sgd", "learning_rate": 0.1, "method": "clip-only"}
    learner = make_learner(models[kind], step)
    data, found = replace(texts_for(learner, label), wants_insides=True), []
    for rank, device in enumerate(["cpu", "cuda:0", "cuda:0", "cpu"], start=1):
        trained = learner.fit(data, NOBODY, [3], device)
        found.append((trained.scores(data.records.features), trained.observed[INSIDES]))
        assert learner.model_copy(update={"rank": rank}).obstacle(data.shape, data.classes) is None
    for scores, insides in found[1:]:
        assert scores == pytest.approx(found[0][0], abs=1e-3)
        assert insides == pytest.approx(found[0][1], rel=0.02, abs=1e-3)
    assert (found[3][0] == found[0][0]).all()


def test_texts_stay_text_and_a_cut_is_noted(models):
    learner = make_learner(models["gpt2"], {"max_tokens": 12})
    frame = make_messages(4).assign(message=["né <end> 東", "x" * 11, "x" * 12, "ok"])
    dataset = read(learner, frame)
    assert lengths_of(dataset.features).tolist() == [12, 12, 12, 4]
    assert (dataset.features[0, 1:] != 0).all()
    assert "".join(pieces_of(dataset.features[0], dataset.schema.tokens)).startswith("né <end> ")
    assert "2 of 4 are cut to 12 tokens" in dataset.notes[0]


@pytest.mark.parametrize(
    ("kind", "settings", "reason"),
    [
        ("bert", {}, "give it a --label"),
        ("gpt2", {"blocks": 3}, "it has 2 block"),
        ("gpt2", {"max_tokens": 5000}, "1,024 tokens at most"),
    ],
)
def test_a_model_that_cannot_be_adapted_says_why(models, kind, settings, reason):
    assert reason in make_learner(models[kind], settings).obstacle((8,), 1)


def test_positions_that_start_after_the_padding_leave_fewer_tokens(models):
    assert "510 tokens at most" in make_learner(models["roberta"], {"max_tokens": 511}).obstacle(
        (8,), 2
    )


def test_a_text_reaches_the_model_as_it_was_written(models):
    text = "if a:\n    10² 你好，世界！ "  # noqa: RUF001
    dataset = read(make_learner(models["gpt2"], {}), make_messages(2).assign(message=[text, "b"]))
    assert "".join(pieces_of(dataset.features[0], dataset.schema.tokens)) == text


def test_a_models_own_code_never_runs(tmp_path):
    (tmp_path / "theirs.py").write_text("open('ran', 'w').close()")
    auto = '"auto_map": {"AutoConfig": "theirs.Config", "AutoModelForCausalLM": "theirs.Model"}'
    (tmp_path / "config.json").write_text(f'{{"model_type": "theirs", {auto}}}')
    assert "never runs" in make_learner(f"hf:{tmp_path}", {}).obstacle((8,), 1)
    assert not (tmp_path / "ran").exists()


def test_other_weights_in_the_folder_are_another_learner(tmp_path):
    before = make_learner(make_language_model(tmp_path), {})
    after = make_learner(make_language_model(tmp_path, "llama"), {})
    assert before.identity() != after.identity()
    with pytest.raises(InputError, match="have changed"):
        before.build((8,), 1)
