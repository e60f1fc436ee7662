"""What can be shown about GPUs without one, and the tests that need one."""

import sys
from functools import partial

import numpy as np
import pytest
import torch
from support import TINY, make_training_set
from torch.nn.utils import parameters_to_vector
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import fairgain
from fairgain.errors import RunError
from fairgain.learners.networks.fleet.module import FleetModule
from fairgain.learners.networks.fleet.noise import DeviceNoise
from fairgain.learners.networks.fleet.step import Step
from fairgain.learners.networks.process import exact_arithmetic
from fairgain.learners.networks.setup import Setup
from fairgain.learners.networks.streams import Streams
from fairgain.learners.registry import make_learner
from fairgain.shards.compute import ComputeConfig
from fairgain.shards.local import LocalWorkers

NETWORKS = pytest.mark.parametrize(
    ("kind", "shape"), [("small-fc", (6,)), ("convnet", (1, 28, 28)), ("resnet18", (1, 28, 28))]
)


def needs_gpu(test):
    return pytest.mark.gpu(pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")(test))


def module_and_epoch(kind, shape, device):
    learner, data = make_learner(kind, {"batch_size": 4}), make_training_set(8, 0, shape)
    streams = [Streams.from_seed(seed) for seed in range(2)]
    module = FleetModule(
        [each.initial_network(partial(learner.build, shape, 2)) for each in streams],
        Setup.of(learner, data, torch.device(device), chunk=3),
        np.ones((2, 8), dtype=bool),
        streams,
    )
    rows, present, longest = next(module.train_dataloader())
    return module, (rows.to(device), present.to(device), longest)


class HostTensors(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen, self.on_host = set(), set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        self.seen.add(operation.overloadpacket.__name__)
        tensors = [each for each in tree_leaves((args, kwargs, result)) if torch.is_tensor(each)]
        if any(each.device.type == "cpu" and each.ndim for each in tensors):
            self.on_host.add(operation)
        return result


@NETWORKS
def test_a_step_touches_no_host_tensor_and_reads_no_value_back(kind, shape, monkeypatch):
    # Meta tensors hold no values, so whatever would synchronise with a GPU raises.
    monkeypatch.setattr(Streams, "noise_generator", lambda *_: None)
    monkeypatch.setattr(
        sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", lambda _: 0
    )
    module, epoch = module_and_epoch(kind, shape, "meta")
    with HostTensors() as watch:
        module.training_step(epoch)
        assert not watch.on_host
        torch.zeros(2)
    assert watch.on_host
    assert {"normal_", "baddbmm_", "_fused_adam_"} <= watch.seen


def test_noise_drawn_ahead_is_used_once():
    noise = DeviceNoise([Streams.from_seed(seed) for seed in range(2)], torch.device("cpu"))
    steps = torch.empty(7, 2, 2**17)
    for buffer in steps:
        noise.fill(buffer, 3.0)
    assert np.abs(np.cov(steps.flatten(0, 1).numpy() / 3) - np.eye(14)).max() < 0.02


def test_after_running_out_of_memory_a_smaller_chunk_trains_the_same_model(monkeypatch):
    learner, data = make_learner("small-fc", {"epochs": 2, "units": 80}), make_training_set()
    norms, most = Step._norms, [1000]

    def fit():
        return learner.fit(data, np.ones((1, 4), bool), [0], "cpu").scores(data.users.features)

    def limited(step, rows):
        if rows.numel() > most[0]:
            raise torch.OutOfMemoryError
        return norms(step, rows)

    monkeypatch.setattr(Step, "_norms", limited)
    expected, most[0] = fit(), 10
    np.testing.assert_allclose(fit(), expected, atol=1e-5)
    most[0] = 0
    with pytest.raises(RunError, match="even with one example"):
        fit()


@pytest.mark.parametrize(
    ("settings", "devices"),
    [
        ({}, ["cuda:0", "cuda:1", "cuda:2"]),
        ({"device": "cuda:1"}, ["cuda:1"]),
        ({"workers": 4}, ["cuda:0", "cuda:1", "cuda:2", "cuda:0"]),
        ({"device": "cpu", "workers": 2}, ["cpu", "cpu"]),
    ],
)
def test_every_visible_gpu_gets_a_worker(settings, devices, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    workers = LocalWorkers(ComputeConfig(**settings))
    assert workers.devices(workers.device_type) == devices


def test_gpus_get_large_fleets():
    data = make_training_set(shape=(108,))
    sizes = [make_learner(kind, {}).models_per_shard(data, "cuda") for kind in ("small-fc", "fc")]
    assert sizes == [250, 50]


@needs_gpu
@NETWORKS
def test_on_a_gpu_a_step_does_not_synchronise(kind, shape):
    module, epoch = module_and_epoch(kind, shape, "cuda")
    before = module._stack.weights.clone()
    module.training_step(epoch)
    torch.cuda.set_sync_debug_mode("error")
    try:
        module.training_step(epoch)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not torch.equal(module._stack.weights, before)


@needs_gpu
@NETWORKS
@pytest.mark.parametrize("engine", ["fleet", "opacus"])
def test_a_gpu_trains_what_the_cpu_does(kind, shape, engine):
    # The devices draw different noise, so it is made too small to matter.
    options = {"optimizer": "sgd", "learning_rate": 0.1, "sigma": 0.001, "epochs": 1}
    learner, data = (
        make_learner(kind, {**options, "engine": engine}),
        make_training_set(shape=shape),
    )
    on_cpu, on_gpu = (
        parameters_to_vector(
            learner.fit(data, np.ones((1, 4), bool), [0], device).networks[0].parameters()
        )
        for device in ("cpu", "cuda:0")
    )
    torch.testing.assert_close(on_gpu.cpu(), on_cpu, rtol=0, atol=2e-5)


@needs_gpu
def test_an_audit_on_a_gpu_repeats_itself(table):
    options = {**TINY, "epochs": 20, "device": "cuda"}
    first, again = (fairgain.run_audit(table, label="income", **options) for _ in range(2))
    assert first.users.equals(again.users)
    assert first.results["auc"][0] > 0.8


def test_scoring_during_training_leaves_the_arithmetic_as_it_was():
    def flushes():
        return (torch.tensor(1e-30) * 1e-10).item() == 0

    with exact_arithmetic():
        training = flushes()
        with exact_arithmetic():
            pass
        assert flushes() == training
    assert not flushes()
