"""The whole check of a GPU, in under 8 minutes. It needs neither MLflow, DVC nor a network.

    python benchmarks/gpu.py [--device cuda] [--out gpu.json]

It prints as it goes, carries on after a failure, and then exits with code 1. `--device cpu` runs
every check at toy size.
"""

import argparse
import json
import sys
import time
import traceback
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "src"))  # For a checkout that is not installed.

import numpy as np
import opacus
import step as steps
import torch
from torch.nn.utils import parameters_to_vector

from fairgain.data.config import DataConfig
from fairgain.data.dataset import Records
from fairgain.data.sources import load_dataset
from fairgain.learners.methods import METHODS
from fairgain.learners.networks.fleet.module import FleetModule
from fairgain.learners.networks.fleet.step import Step
from fairgain.learners.networks.process import exact_arithmetic
from fairgain.learners.networks.setup import Setup
from fairgain.learners.networks.streams import Streams
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.registry import make_learner

SHAPES = {"small-fc": (108,), "fc": (108,), "convnet": (1, 28, 28), "resnet18": (1, 28, 28)}
SGD = {"optimizer": "sgd", "learning_rate": 1.0}


class Skipped(Exception):
    pass


def made_up(rows, shape):
    features = np.random.default_rng(0).normal(size=(rows, *shape)).astype(np.float32)
    labels = (features.reshape(rows, -1)[:, 0] > 0).astype(np.int64)
    return TrainingSet(Records(features, labels), rows, 2)


def stacked(learner, data, device, models=3):
    streams = [Streams.from_seed(seed) for seed in range(models)]
    networks = [each.initial_network(partial(learner.build, data.shape, 2)) for each in streams]
    shares = np.ones((models, len(data.records)), np.float32)
    return FleetModule(networks, Setup.of(learner, data, device, 1024), shares, streams)


def whole_batch(data, device, models=3):
    rows = torch.arange(len(data.records), device=device).repeat(models, 1)
    return rows, torch.ones(rows.shape, device=device)


def weights(networks):
    return torch.stack(
        [parameters_to_vector(each.parameters()).detach().cpu() for each in networks]
    )


def fitted(learner, data, device, models=3):
    return learner.fit(data, np.ones((models, 0), bool), range(models), str(device))


def parity(device, small):
    """The error of the last model's clipped step, as a share of Opacus's step."""
    errors = {}
    for name in ["small-fc", "convnet"] if small else SHAPES:
        learner = make_learner(name, {"method": "clip-only", "clip": 0.5, **SGD})
        module = stacked(learner, data := made_up(6, SHAPES[name]), device)
        reference = Streams.from_seed(2).initial_network(partial(learner.build, data.shape, 2))
        before, private = weights([reference]), opacus.GradSampleModule(reference.to(device))
        optimizer = opacus.optimizers.DPOptimizer(
            torch.optim.SGD(reference.parameters(), lr=1),
            noise_multiplier=0,
            max_grad_norm=0.5,
            expected_batch_size=6,
        )
        features, labels = (
            torch.tensor(each, device=device)
            for each in (data.records.features, data.records.labels)
        )
        torch.nn.functional.cross_entropy(private(features), labels).backward()
        optimizer.step()
        module.step(*whole_batch(data, device))
        ours, theirs = weights(module.networks()[2:]) - before, weights([reference]) - before
        errors[name] = float((ours - theirs).norm() / theirs.norm())
    assert max(errors.values()) < 1e-3, errors
    return errors


def noise(device, small):
    """Features of 0 give the weights no gradient, so all their movement is noise."""
    data, found = made_up(64, (20_000,)), {}
    data.records.features[:] = 0
    for engine in ("fleet", "opacus"):
        options = {"layers": 1, "batch_size": 16, "epochs": 3, "sigma": 0.7, "engine": engine}
        learner = make_learner("small-fc", options | SGD)
        before = weights(stacked(learner, data, device).networks())
        moved = (weights(fitted(learner, data, device).networks) - before)[:, :-2].numpy()
        moved /= 12**0.5 * 0.7 / 16
        apart = float(np.abs(np.corrcoef(moved) - np.eye(3)).max())
        found[engine] = {"deviation": float(moved.std()), "correlation": apart}
        assert abs(moved.std() - 1) < 0.01, found
        assert apart < 0.03, found
    return found


def batches(device, small):
    module = stacked(make_learner("small-fc", {"batch_size": 50}), made_up(1000, (4,)), device, 50)
    sizes = torch.cat([own.sum(dim=1) for _ in range(10) for _, own in module.batches.epoch()])
    found = {"mean": float(sizes.mean()) / 50, "variance": float(sizes.var()) / 47.5}
    assert abs(found["mean"] - 1) < 0.01, found
    assert abs(found["variance"] - 1) < 0.07, found
    return found


def methods(device, small):
    """Each must learn a label that is one feature's sign."""
    data = replace(made_up(512, (4,)), groups=np.arange(512) % 2, group_count=2)
    found = {}
    for method in METHODS:
        for engine in ["fleet"] if small else ["fleet", "opacus"]:
            options = {
                "method": method,
                "engine": engine,
                "batch_size": 64,
                "epochs": 5,
                "units": 8,
            }
            scores = fitted(
                make_learner("small-fc", options | {"learning_rate": 0.03, "count_sigma": 1}),
                data,
                device,
                2,
            ).scores(data.records.features)
            found[f"{method}, {engine}"] = float(
                (scores.argmax(axis=2) == data.records.labels).mean()
            )
    assert min(found.values()) > 0.8, found
    return found


def out_of_memory(device, small):
    """On a GPU the first tries ask for more memory than it has."""
    learner, data = make_learner("fc", {"epochs": 1, "units": 80, **SGD}), made_up(64, (8,))
    expected, norms, failed = weights(fitted(learner, data, device).networks), Step._norms, []

    def greedy(step, rows):
        if rows.shape[1] > 10:
            failed.append(rows.shape[1])
            if device.type == "cuda":
                torch.empty(2**45, device=device)
            raise torch.OutOfMemoryError
        return norms(step, rows)

    Step._norms = greedy
    try:
        error = float((weights(fitted(learner, data, device).networks) - expected).abs().max())
    finally:
        Step._norms = norms
    assert failed
    assert error < 1e-4, error
    return {"retries": len(failed), "error": error}


def graph(device, small):
    """A captured step, replayed, must train as the same steps do one by one."""
    if device.type != "cuda":
        raise Skipped("CUDA graphs need a GPU")
    errors = {}
    for name in ("small-fc", "convnet"):
        learner, data = make_learner(name, {"sigma": 1}), made_up(32, SHAPES[name])
        plain, captured = (stacked(learner, data, device) for _ in range(2))
        batch, recorded = whole_batch(data, device), torch.cuda.CUDAGraph()
        for _ in range(8):
            plain.step(*batch)
        torch.cuda.synchronize(device)
        with torch.cuda.stream(torch.cuda.Stream(device)):
            for _ in range(3):
                captured.step(*batch)
        torch.cuda.synchronize(device)
        recorded.register_generator_state(captured.noise.draws.generator)
        with torch.cuda.graph(recorded):
            captured.step(*batch)
        for _ in range(5):
            recorded.replay()
        errors[name] = float((weights(plain.networks()) - weights(captured.networks())).abs().max())
    assert max(errors.values()) < 1e-4, errors
    return errors


def step_times(device, small):
    names, peers = (["small-fc"], ["Opacus ghost"]) if small else (SHAPES, steps.PEERS)
    return {name: steps.measure(name, device, 1 if small else 2, peers) for name in names}


def paper_setting(device, small):
    """Minutes for 1,000 games of `fc` on Adult, from one stack at 1 epoch and at 4 of its 50."""
    adult, rows = load_dataset(DataConfig(source="adult")), 512 if small else 39_073
    data, seconds = TrainingSet(adult.records(np.arange(rows)), rows, 2), []
    models = make_learner("fc", {}).models_per_shard(data, device.type)
    for epochs in (1, 1, 4):
        start = time.perf_counter()
        trained = fitted(make_learner("fc", {"epochs": epochs}), data, device, models)
        scores = trained.scores(adult.features[-(100 if small else 3000) :])
        seconds.append(time.perf_counter() - start)
    stack = seconds[1] + 49 * (seconds[2] - seconds[1]) / 3
    accuracy = float((scores.argmax(axis=2) == adult.labels[-scores.shape[1] :]).mean())
    assert small or accuracy > 0.8, accuracy
    return {
        "rows": rows,
        "stack": models,
        "minutes, extrapolated": stack * 1000 / models / 60,
        "accuracy": accuracy,
    }


CHECKS = (parity, noise, batches, methods, out_of_memory, paper_setting, step_times, graph)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cuda:0")
    parser.add_argument("--out", type=Path, default=Path("gpu.json"))
    given = parser.parse_args()
    device, small = given.device, given.device.type == "cpu"
    if not small and not torch.cuda.is_available():
        parser.error("torch sees no working GPU; --device cpu runs the checks at toy size")
    warnings.simplefilter("ignore")
    name = "cpu" if small else torch.cuda.get_device_name(device)
    report = {"device": name, "torch": torch.__version__, "checks": {}}
    for check in CHECKS:
        start = time.perf_counter()
        try:
            with exact_arithmetic():
                found = {"status": "passed", "figures": check(device, small)}
        except Skipped as reason:
            found = {"status": "skipped", "reason": str(reason)}
        except Exception:
            found = {"status": "failed", "error": traceback.format_exc()}
        report["checks"][check.__name__] = found | {
            "seconds": round(time.perf_counter() - start, 1)
        }
        print(check.__name__, *report["checks"][check.__name__].values(), flush=True)
        given.out.write_text(json.dumps(report, indent=2))
    return any(each["status"] == "failed" for each in report["checks"].values())


if __name__ == "__main__":
    sys.exit(main())
