"""What can be shown about GPUs without one, and the tests that need one."""

import json
import os
import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support import ROOT, TINY, make_training_set, needs_gpu, run
from torch.nn.utils import parameters_to_vector
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import fairgain
from fairgain.audit.census.insides import INSIDES
from fairgain.errors import RunError
from fairgain.learners.networks.fleet.batches import DeviceBatches
from fairgain.learners.networks.fleet.module import FleetModule
from fairgain.learners.networks.fleet.step import Step
from fairgain.learners.networks.layer_gradients import Whitening, layer_gradients, watched_layers
from fairgain.learners.networks.noise import DeviceNoise
from fairgain.learners.networks.process import exact_arithmetic
from fairgain.learners.networks.setup import Setup
from fairgain.learners.networks.streams import Streams
from fairgain.learners.registry import make_learner
from fairgain.privacy.dpsgd import Schedule
from fairgain.shards.compute import ComputeConfig
from fairgain.shards.local import LocalWorkers

CPU = torch.device("cpu")
NVML_CHECK = "PYTORCH_NVML_BASED_CUDA_CHECK"
NETWORKS = pytest.mark.parametrize(
    ("kind", "shape"), [("small-fc", (6,)), ("convnet", (1, 28, 28)), ("resnet18", (1, 28, 28))]
)


@pytest.fixture
def driver(monkeypatch):
    """A CUDA build of torch and one card, in a program that has imported Lightning by itself.

    NVML lists the card, and the runtime counts it if the driver is `recent`. Starting CUDA fails.
    """
    driver = SimpleNamespace(recent=True)

    def start(*_):
        raise AssertionError("CUDA was initialised")

    monkeypatch.setenv(NVML_CHECK, "1")
    for owner, name, stand_in in [
        (torch._C, "_cuda_getDeviceCount", lambda: int(driver.recent)),
        (torch._C, "_accelerator_getAccelerator", lambda: torch.device("cuda")),
        (torch.cuda, "_is_compiled", lambda: True),
        (torch.cuda, "_cached_device_count", None),
        (torch.cuda, "_initialized", False),
        (torch.cuda, "_device_count_nvml", lambda: 1),
        (torch.cuda, "_lazy_init", start),
        (torch.cuda.random, "_lazy_init", start),
        (torch.accelerator, "current_stream", start),
    ]:
        monkeypatch.setattr(owner, name, stand_in, raising=False)
    return driver


def module_and_batch(kind, shape, device, models=2, method="dpsgd"):
    learner = make_learner(kind, {"batch_size": 4, "method": method})
    data = replace(make_training_set(8, 0, shape), groups=np.arange(8) % 2, group_count=2)
    streams = [Streams.from_seed(seed) for seed in range(models)]
    module = FleetModule(
        [each.initial_network(partial(learner.build, shape, 2)) for each in streams],
        Setup.of(learner, data, torch.device(device), chunk=3),
        np.ones((models, 8), dtype=np.float32),
        streams,
    )
    module._tracer.start_epoch()
    return module, (torch.arange(5).repeat(models, 1).to(device), torch.ones(models, 5).to(device))


class HostTensors(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen, self.on_host = Counter(), set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        self.seen[operation.overloadpacket.__name__] += 1
        tensors = [each for each in tree_leaves((args, kwargs, result)) if torch.is_tensor(each)]
        if any(each.device.type == "cpu" and each.ndim for each in tensors):
            self.on_host.add(operation)
        return result


@NETWORKS
@pytest.mark.parametrize("method", ["boundary", "dpsgd-f", "global-adapt"])
def test_a_step_stays_on_the_device_and_its_launches_do_not_grow_with_the_stack(
    kind, shape, method, monkeypatch
):
    if kind == "resnet18" and method != "boundary":
        pytest.skip("the rules do not depend on the network")
    # Meta tensors hold no values, so whatever would synchronise with a GPU raises.
    monkeypatch.setattr("fairgain.learners.networks.draws.generator_on", lambda *_: None)
    monkeypatch.setattr(
        sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", lambda _: 0
    )
    launches = []
    for models in (2, 3):
        module, batch = module_and_batch(kind, shape, "meta", models, method)
        with HostTensors() as watch:
            module.step(*batch)
            assert not watch.on_host
            torch.zeros(2)
        assert watch.on_host
        launches.append(watch.seen)
    assert launches[0] == launches[1]
    assert {"normal_", "baddbmm_", "_fused_adam_"} <= watch.seen.keys()


def test_device_noise_is_independent_unless_models_share_their_seed():
    noise = DeviceNoise([Streams.from_seed(seed) for seed in (0, 1, 0)], CPU)
    steps = torch.empty(7, 3, 2**17)
    for buffer in steps:
        noise.fill(buffer, 3.0)
    assert torch.equal(steps[:, 0], steps[:, 2])
    assert np.abs(np.cov(steps[:, :2].flatten(0, 1).numpy() / 3) - np.eye(14)).max() < 0.02


@pytest.mark.parametrize("deviations", [5, -3], ids=["wide enough", "too narrow at first"])
@pytest.mark.parametrize("steps", [1, 4, 40])
def test_device_batches_are_poisson_and_never_cut(steps, deviations, monkeypatch):
    monkeypatch.setattr("fairgain.learners.networks.fleet.batches._DEVIATIONS", deviations)
    shares = np.tile(np.float32([1, 0.5, 0, 1]), (50, 100))
    batches = DeviceBatches(
        Schedule(400, 400 // steps, 1), shares, list(map(Streams.from_seed, range(50))), CPU
    )
    drawn = torch.cat(
        [
            torch.zeros(50, 400).scatter_add(1, rows, weights)
            for _ in range(40 // steps * 2)
            for rows, weights in batches.epoch()
        ]
    ).numpy()
    assert ((drawn == 0) | (drawn == shares[0])).all()
    rates, sizes = (drawn > 0).mean(axis=0)[shares[0] > 0], (drawn > 0).sum(axis=1)
    assert np.abs(rates - 1 / steps).max() < 0.12 / steps**0.5 * (steps > 1) + 1e-9
    assert sizes.mean() == pytest.approx(300 / steps, rel=0.02)
    assert sizes.var() == pytest.approx(300 / steps * (1 - 1 / steps), rel=0.1)


@pytest.mark.parametrize(("kind", "shape"), [("fc", (200,)), ("convnet", (1, 28, 28))])
def test_the_gradients_behind_the_insides_stay_on_the_device(kind, shape):
    with torch.device("meta"):
        network, records = make_learner(kind, {}).build(shape, 2), torch.ones(3, *shape)
    layers = watched_layers(network, records)
    leads, gradients = layer_gradients(layers, lambda: network(records)[:, 0])
    with HostTensors() as watch:
        for each in (gradients[0], gradients[-1]):
            each.leverage(*(Whitening.of(side, (0.1,)) for side in each.moments(leads)))
    assert watch.seen["_linalg_eigh"] == 4
    assert not watch.on_host


def test_a_gpu_whose_driver_is_too_old_is_not_counted(driver):
    assert LocalWorkers(ComputeConfig()).device_type == "cuda"
    driver.recent = False
    assert LocalWorkers(ComputeConfig()).device_type == "cpu"
    assert os.environ[NVML_CHECK] == "1"


@pytest.mark.parametrize("engine", ["fleet", "opacus"])
def test_training_on_the_cpu_leaves_the_gpu_alone(driver, engine):
    learner = make_learner("small-fc", {"epochs": 1, "activation": "tanh", "engine": engine})
    learner.fit(make_training_set(), np.ones((1, 4), bool), [0], "cpu")
    assert torch.cuda.is_available()


@pytest.mark.parametrize(("precision", "on_a_gpu"), [("float32", "ieee"), ("bfloat16", "tf32")])
@pytest.mark.parametrize("callers", ["highest", "high"])
def test_lightning_sets_up_an_ampere_card_at_each_precision(
    driver, monkeypatch, precision, on_a_gpu, callers
):
    from lightning_fabric.accelerators.cuda import _check_cuda_matmul_precision
    from pytorch_lightning.accelerators import CUDAAccelerator

    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (8, 0))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "A100")
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    _check_cuda_matmul_precision.cache_clear()
    with exact_arithmetic():  # Puts back what this test sets.
        torch.set_float32_matmul_precision(callers)
        with exact_arithmetic(precision):
            CUDAAccelerator().setup_device(torch.device("cuda:0"))
            assert torch.backends.cuda.matmul.fp32_precision == on_a_gpu
            assert torch.backends.cuda.matmul.allow_tf32 == (on_a_gpu == "tf32")
        assert torch.get_float32_matmul_precision() == callers


def test_tf32_is_off_whatever_the_caller_had_set_and_is_put_back():
    backends = (torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn)
    with exact_arithmetic():  # Puts back what this test sets.
        for backend in backends:
            backend.fp32_precision = "tf32"
        with exact_arithmetic():
            assert [each.fp32_precision for each in backends] == ["ieee"] * 3
        assert [each.fp32_precision for each in backends] == ["tf32"] * 3


def test_bfloat16_has_its_own_shards_and_trains_no_model_for_use(table):
    plain, reduced = (make_learner("fc", {"precision": each}) for each in ("float32", "bfloat16"))
    assert reduced.identity().items() - plain.identity().items() == {("precision", "bfloat16")}
    assert "float32" not in plain.guarantee(5000, 1e-5).scope(5000)
    assert "does not hold for these shadow models" in reduced.guarantee(5000, 1e-5).scope(5000)
    with pytest.raises(fairgain.InputError, match="in float32"):
        fairgain.train(table, label="income", sigma=1, settings={"precision": "bfloat16"})


def test_the_gpu_benchmark_runs_small_on_the_cpu_and_lightning_leaves_no_nvml_check(monkeypatch):
    monkeypatch.delenv(NVML_CHECK, raising=False)
    program = f"""
import os, sys
sys.path.insert(0, {str(ROOT / "benchmarks")!r})
import gpu
assert not gpu.main()
assert "pytorch_lightning" in sys.modules and {NVML_CHECK!r} not in os.environ
"""
    run(sys.executable, "-c", program, "--device", "cpu", "--out", "gpu.json")
    checks = json.loads(Path("gpu.json").read_text())["checks"]
    assert {name for name, each in checks.items() if each["status"] != "passed"} == {"graph"}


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
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    workers = LocalWorkers(ComputeConfig(**settings))
    assert workers.devices(workers.device_type) == devices


def test_gpus_get_large_fleets():
    data = make_training_set(shape=(108,))
    sizes = [make_learner(kind, {}).models_per_shard(data, "cuda") for kind in ("small-fc", "fc")]
    assert sizes == [250, 50]
    images = make_training_set(shape=(1, 28, 28))
    for kind in ("convnet", "resnet18"):
        assert make_learner(kind, {}).shards_per_fit(images, "cuda") == 8


@needs_gpu
@NETWORKS
def test_on_a_gpu_a_step_does_not_synchronise(kind, shape):
    module, batch = module_and_batch(kind, shape, "cuda")
    before = module._stack.weights.clone()
    module.step(*batch)
    torch.cuda.set_sync_debug_mode("error")
    try:
        module.step(*batch)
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
@NETWORKS
@pytest.mark.parametrize("engine", ["fleet", "opacus"])
def test_a_gpu_sees_the_insides_that_the_cpu_does(kind, shape, engine):
    options = {"optimizer": "sgd", "learning_rate": 0.01, "method": "clip-only", "epochs": 1}
    learner = make_learner(kind, options | {"engine": engine})
    data = replace(make_training_set(shape=shape), wants_insides=True)
    on_cpu, on_gpu = (
        learner.fit(data, np.ones((1, 4), bool), [0], device).observed[INSIDES]
        for device in ("cpu", "cuda:0")
    )
    assert on_gpu == pytest.approx(on_cpu, rel=0.02, abs=1e-3)


@needs_gpu
def test_a_gpu_trains_at_reduced_precision():
    data, options = make_training_set(), {"method": "clip-only", "optimizer": "sgd", "epochs": 1}
    exact, reduced = (
        make_learner("fc", options | {"precision": precision})
        .fit(data, np.ones((1, 4), bool), [0], "cuda:0")
        .scores(data.records.features)
        for precision in ("float32", "bfloat16")
    )
    assert reduced == pytest.approx(exact, abs=1e-2)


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
