"""The whole `fairgain audit` against an Opacus loop with ghost clipping, and against its own plan.

    python benchmarks/audit.py [--games N]

All train `small-fc` on 2,000 rows of Adult. The audit's time is that of the whole command, from
start-up to the report; the loop's is its training alone. Memory is the peak of all processes.
"One more model" is the difference from an audit of 20 games, which leaves out the start-up.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
import warnings

import psutil

ROWS, LOOP_MODELS, FEW_GAMES = 2000, 8, 20


def opacus_loop():
    import torch
    from opacus import PrivacyEngine
    from torch.utils.data import DataLoader, TensorDataset

    from fairgain.data.config import DataConfig
    from fairgain.data.sources import load_dataset
    from fairgain.learners.registry import make_learner

    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    adult, learner = load_dataset(DataConfig(source="adult")), make_learner("small-fc", {})
    data = TensorDataset(torch.tensor(adult.features[:ROWS]), torch.tensor(adult.labels[:ROWS]))
    start = time.perf_counter()
    for _ in range(LOOP_MODELS):
        network = learner.build((108,), 2)
        network, optimizer, criterion, loader = PrivacyEngine(accountant="rdp").make_private(
            module=network,
            optimizer=torch.optim.Adam(network.parameters(), lr=learner.learning_rate),
            criterion=torch.nn.CrossEntropyLoss(),
            grad_sample_mode="ghost",
            data_loader=DataLoader(data, learner.batch_size),
            noise_multiplier=learner.sigma,
            max_grad_norm=learner.clip,
        )
        for _ in range(learner.epochs):
            for features, labels in loader:
                optimizer.zero_grad()
                criterion(network(features), labels).backward()
                optimizer.step()
    print(time.perf_counter() - start)


def watch(command, folder):
    """Seconds, peak gigabytes of the process tree, and what it printed."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=log)
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            except psutil.NoSuchProcess:
                pass
            time.sleep(0.5)
        log.seek(0)
        if process.returncode:
            raise subprocess.SubprocessError(log.read())
        return time.perf_counter() - start, peak / 1e9, log.read()


def audit(games, workers, folder, *more):
    options = (
        f"adult --train-size {ROWS} --games {games} --workers {workers} --device cpu --out out"
    )
    return watch([sys.executable, "-m", "fairgain", "audit", *options.split(), *more], folder)


def clock(label, text):
    hours, minutes, seconds = map(int, re.search(label + r"(\d+):(\d+):(\d+)", text).groups())
    return 3600 * hours + 60 * minutes + seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=500)
    parser.add_argument("--loop", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.loop:
        return opacus_loop()
    _, memory, printed = watch([sys.executable, __file__, "--loop"], ".")
    peer = 60 * LOOP_MODELS / float(printed)
    print(f"Opacus loop: {peer:.1f} models a minute, {memory:.2f} GB", flush=True)
    for workers in (1, 2):
        with tempfile.TemporaryDirectory() as folder:
            planned = clock("Time: about ", audit(arguments.games, workers, folder, "--plan")[2])
            seconds, memory, _ = audit(arguments.games, workers, folder)
        with tempfile.TemporaryDirectory() as folder:
            few = audit(FEW_GAMES, workers, folder)[0]
        rate = 60 * (2 * arguments.games + 10) / seconds
        more = 60 * 2 * (arguments.games - FEW_GAMES) / (seconds - few)
        print(
            f"fairgain, {workers} worker(s): {rate:.0f} models a minute ({rate / peer:.1f}×), "
            f"one more model {more / peer:.1f}×, {memory:.2f} GB; "
            f"{seconds:.0f} s, planned {planned} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
