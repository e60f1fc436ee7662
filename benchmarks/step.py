"""Milliseconds for one DP-SGD step of one model: the fleet against Opacus and plain PyTorch.

    python benchmarks/step.py [NETWORK ...] [--device cuda]

Tables are rows of Adult; images and dense rows are Gaussian noise.
All run in float32 on one thread, with Adam. The peers get a ready batch of exactly the nominal
size. The fleet runs as in an audit: it also draws its Poisson batches, gathers and pads them.
"""

import argparse
import itertools
import time
import warnings
from functools import partial

import numpy as np
import psutil
import torch
from opacus import PrivacyEngine
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from fairgain.data.config import DataConfig
from fairgain.data.sources import load_dataset
from fairgain.learners.networks.footprint import measure_footprint
from fairgain.learners.networks.process import exact_arithmetic
from fairgain.learners.networks.setup import Setup
from fairgain.learners.networks.streams import Streams
from fairgain.learners.networks.training import fleet_for
from fairgain.learners.registry import make_learner
from fairgain.learners.tasks import Classification

# Record shape, classes, batch size, and steps in an epoch.
CASES = {
    "small-fc": ((108,), 2, 256, 8),
    "small-fc:dense": ((108,), 2, 256, 8),
    "small-fc:boundary": ((108,), 2, 256, 8),
    "fc": ((108,), 2, 512, 8),
    "convnet": ((1, 28, 28), 10, 512, 2),
    "resnet18": ((1, 28, 28), 10, 128, 2),
}
VARIANTS = {"boundary": {"method": "boundary", "boundary_start": 0}}
PEERS = {"Opacus default": "hooks", "Opacus ghost": "ghost", "no DP": None}


def fleet(learner, build, records, footprint):
    """A function that does some steps and returns their number, in nominal batches."""
    rows, device = len(records[1]), records[1].device
    models = footprint.fleet_size(device.type)
    models *= footprint.large_stack_size() if device.type == "cuda" and models == 1 else 1
    streams = [Streams.from_seed(seed) for seed in range(models)]
    chunk = footprint.chunk("fleet", models, device.type)
    engine = fleet_for(
        [each.initial_network(build) for each in streams],
        Setup(learner, learner.schedule(rows), Classification(), *records, None, chunk),
        np.ones((models, rows), dtype=np.float32),
        streams,
    )
    epochs = itertools.count()

    def epoch():
        engine.training_step(next(epochs))
        return models * rows / learner.batch_size

    return epoch


def peer(learner, build, records, footprint, mode):
    device = records[1].device
    network, criterion = build().to(device), nn.CrossEntropyLoss()
    optimizer = torch.optim.Adam(network.parameters(), lr=learner.learning_rate)
    size = learner.batch_size
    if mode:
        network, optimizer, *rest = PrivacyEngine(accountant="rdp").make_private(
            module=network,
            optimizer=optimizer,
            criterion=criterion,
            data_loader=DataLoader(TensorDataset(*records), size),
            noise_multiplier=learner.sigma,
            max_grad_norm=learner.clip,
            grad_sample_mode=mode,
        )
        criterion = rest[0] if mode == "ghost" else criterion
        # Where the per-example gradients would not fit, split the batch as BatchMemoryManager does.
        free = (
            torch.cuda.mem_get_info(device)[0]
            if device.type == "cuda"
            else psutil.virtual_memory().available
        )
        size = min(size, free // (3 * 4 * footprint.weights))
    parts = list(zip(*(each[: learner.batch_size].split(size) for each in records), strict=True))

    def step():
        for part in parts:
            if len(parts) > 1:
                optimizer.signal_skip_step(do_skip=part is not parts[-1])
            optimizer.zero_grad()
            criterion(network(part[0]), part[1]).backward()
            optimizer.step()
        return 1

    return step


def milliseconds(work, device):
    start, steps = time.perf_counter(), 0
    while time.perf_counter() - start < 0.5:
        steps += work()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
    return 1000 * (time.perf_counter() - start) / steps


def measure(case, device, rounds, names=PEERS, precision="float32"):
    """Milliseconds, by who took them."""
    shape, classes, batch, steps = CASES[case]
    name, _, variant = case.partition(":")
    options = {"batch_size": batch, "epochs": 10**9} | VARIANTS.get(variant, {})
    learner = make_learner(name, options)
    build = partial(learner.build, shape, classes)
    footprint = measure_footprint(build, shape)
    rows = batch * steps
    if len(shape) == 1 and variant != "dense":
        adult = load_dataset(DataConfig(source="adult"))
        records = torch.tensor(adult.features[:rows]), torch.tensor(adult.labels[:rows])
    else:
        records = torch.randn(rows, *shape), torch.randint(classes, (rows,))
    records = tuple(each.to(device) for each in records)
    square = torch.rand((8192, 8192) if device.type == "cuda" else (1024, 1024), device=device)
    setup = (learner, build, records, footprint)
    contenders = {
        "product": lambda: len(square @ square) ** 3,
        "fleet": exact_arithmetic(precision)(fleet(*setup)),
        **{who: peer(*setup, PEERS[who]) for who in names},
    }
    # The contenders take turns, so that a busy spell slows them all. The first round warms up.
    times = [
        [milliseconds(work, device) for work in contenders.values()] for _ in range(rounds + 1)
    ]
    product, ours, *peers = np.median(times[1:], axis=0)
    # Forward, input gradient and weight gradient; the first layer needs no input gradient.
    needed = batch * (3 * footprint.multiplications - footprint.products[0].multiplications)
    against = (
        f"{who} {ms:.2f} ms ({ms / ours:.2f}×)" for who, ms in zip(names, peers, strict=True)
    )
    print(
        f"{case}, batch {batch}: fleet {ours:.3f} ms, {needed * product / ours:.0%} of "
        f"{2e-6 / product:.0f} GFLOP/s; {', '.join(against)}",
        flush=True,
    )
    return dict(zip(["fleet", *names], map(float, [ours, *peers]), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(CASES))
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--peer", choices=PEERS, action="append")
    parser.add_argument("--precision", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.device.type == "cuda" and not torch.cuda.is_available():
        parser.error("torch sees no GPU")
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    with exact_arithmetic():
        for name in arguments.networks:
            measure(
                name,
                arguments.device,
                arguments.rounds,
                arguments.peer or PEERS,
                arguments.precision,
            )


if __name__ == "__main__":
    main()
