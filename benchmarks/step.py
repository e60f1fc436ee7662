"""Milliseconds for one DP-SGD step of one model: the fleet against Opacus and plain PyTorch.

    python benchmarks/step.py [NETWORK ...]

All run in float32 on one thread, with Adam. The peers get a ready batch of exactly the nominal
size. The fleet runs as in an audit: it also draws its Poisson batches, gathers and pads them.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import torch
from opacus import PrivacyEngine
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from fairgain.data.dataset import Records
from fairgain.learners.networks.fleet.module import FleetModule
from fairgain.learners.networks.footprint import measure_footprint
from fairgain.learners.networks.streams import Streams
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.registry import make_learner

# Record shape, classes, batch size, and steps in an epoch.
CASES = {"small-fc": ((108,), 2, 256, 8), "fc": ((108,), 2, 512, 8)}
ROUNDS = 5


def fleet(learner, data):
    models = learner.models_per_shard(data)
    streams = [Streams.from_seed(seed) for seed in range(models)]
    build = partial(learner.build, data.shape, data.classes)
    schedule = learner.schedule(data.base_size)
    module = FleetModule(
        [each.initial_network(build) for each in streams],
        learner,
        schedule,
        (torch.from_numpy(data.records.features), torch.from_numpy(data.records.labels)),
        np.ones((models, data.base_size), dtype=bool),
        streams,
        measure_footprint(build, data.shape).fleet_chunk(models),
    )
    epochs = module.train_dataloader()
    return lambda: module.training_step(next(epochs)), models * schedule.steps_per_epoch


def peer(learner, data, mode):
    features = torch.from_numpy(data.records.features)
    labels = torch.from_numpy(data.records.labels)
    network = learner.build(data.shape, data.classes)
    optimizer = torch.optim.Adam(network.parameters(), lr=learner.learning_rate)
    criterion = nn.CrossEntropyLoss()
    if mode:
        network, optimizer, *rest = PrivacyEngine(accountant="rdp").make_private(
            module=network,
            optimizer=optimizer,
            criterion=criterion,
            data_loader=DataLoader(TensorDataset(features, labels), learner.batch_size),
            noise_multiplier=learner.sigma,
            max_grad_norm=learner.clip,
            grad_sample_mode=mode,
        )
        criterion = rest[0] if mode == "ghost" else criterion

    def step():
        optimizer.zero_grad()
        criterion(network(features[: learner.batch_size]), labels[: learner.batch_size]).backward()
        optimizer.step()

    return step, 1


def milliseconds(work, steps, seconds=0.3):
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds or not calls:
        work()
        calls += 1
    return 1000 * elapsed / calls / steps


def measure(name):
    shape, classes, batch, steps = CASES[name]
    rng = np.random.default_rng(0)
    rows = batch * steps
    records = Records(rng.random((rows, *shape), np.float32), rng.integers(classes, size=rows))
    data = TrainingSet(records, rows, classes)
    learner = make_learner(name, {"batch_size": batch, "epochs": 10**6})
    contenders = {
        "fleet": fleet(learner, data),
        "Opacus default": peer(learner, data, "hooks"),
        "Opacus ghost": peer(learner, data, "ghost"),
        "no DP": peer(learner, data, None),
    }
    # The contenders take turns, so that a busy spell slows them all. The first round warms up.
    rounds = [[milliseconds(*each) for each in contenders.values()] for _ in range(ROUNDS + 1)]
    return dict(zip(contenders, np.median(rounds[1:], axis=0), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(CASES))
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    for name in parser.parse_args().networks:
        times = measure(name)
        ours = times.pop("fleet")
        peers = ", ".join(f"{who} {ms:.2f} ms ({ms / ours:.1f}×)" for who, ms in times.items())
        print(f"{name}, batch {CASES[name][2]}: fleet {ours:.3f} ms; {peers}", flush=True)


if __name__ == "__main__":
    main()
