"""The time, memory and disk that work will take, from a rehearsal of each of its parts."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from fairgain.progress import Progress
from fairgain.shards.rehearsal import rehearse
from fairgain.shards.runner import Runner, count_models, open_workers
from fairgain.shards.store import Store, shard_bytes
from fairgain.shards.workers import Order
from fairgain.studies.config import StudyConfig
from fairgain.tracking.store import opening_seconds


@dataclass(frozen=True)
class Rehearsed:
    seconds: float
    start_seconds: float
    """What starting the workers takes on top."""
    worker_bytes: int
    workers: int


@contextmanager
def rehearsing(config: StudyConfig, progress: Progress) -> Iterator[Runner]:
    """Return a runner that sees the stored games, and must not be asked to write."""
    with TemporaryDirectory() as empty, open_workers(config, progress) as workers:
        yield Runner(Store(Path(config.out or empty, "shards")), progress, workers)


def describe_costs(
    config: StudyConfig,
    orders: list[Order],
    runner: Runner,
    analysis_seconds: float,
    logged_bytes: int,
    *,
    included: str = "those that choose the users",
) -> list[str]:
    """Return the lines on costs. `included` names models in the count that a reader may forget."""
    seconds = time.time() - psutil.Process().create_time() + analysis_seconds
    training = rehearse_training(orders, runner)
    seconds += training.seconds + training.start_seconds
    disk = sum(shard_bytes(*order) for order in orders)
    if config.track:
        seconds, disk = seconds + opening_seconds(), disk + logged_bytes
    memory = f"{training.worker_bytes / 1e9:.1f} GB in each of {training.workers} worker(s)"
    return [
        f"Models to train: {count_models(orders):,}, with {included}",
        f"Time: about {timedelta(seconds=round(seconds))}",
        *([f"Memory: about {memory}"] if orders else []),
        f"Disk: about {disk / 1e6:,.1f} MB, and 5 MB for the report",
    ]


def rehearse_training(orders: list[Order], runner: Runner) -> Rehearsed:
    """Return what the training will cost.

    All workers rehearse at once, so that they slow each other as they will in the run.
    """
    seconds, starting, peak, most = 0.0, 0.0, 0, 0
    groups = [list(group) for _, group in groupby(orders, _cost_class)]
    with runner.progress.task("timing", len(groups)) as advance:
        for group in groups:
            count = min(runner.workers.count(group[0][0].recipe.device_type), len(group))
            start = time.perf_counter()
            found = [each for _, each in runner.workers.run(rehearse, group[:count])]
            outside = time.perf_counter() - start - max(each.own_seconds for each in found)
            starting += outside + max(each.warm_up_seconds for each in found)
            per_model = sum(each.shard_seconds for each in found) / count_models(group[:count])
            seconds += per_model * models_in_turn(group, runner)
            peak, most = max(peak, *(each.peak_bytes for each in found)), max(most, count)
            advance(1)
    return Rehearsed(seconds, starting, peak, most)


def models_in_turn(orders: list[Order], runner: Runner) -> int:
    """Return how many models train one after another, as each order goes to the first idle worker.

    The models of one order share a worker, so a few models may leave the other workers idle. The
    runner finishes one data set and kind of learner before it starts the next.
    """
    in_turn = 0
    for _, group in groupby(orders, lambda o: (o[0].data.digest, type(o[0].recipe.learner))):
        own = list(group)
        loads = [0] * runner.workers.count(own[0][0].recipe.device_type)
        for order in own:
            loads[loads.index(min(loads))] += count_models([order])
        in_turn += max(loads)
    return in_turn


def _cost_class(order: Order) -> tuple[str, dict[str, Any]]:
    """Return what a job's cost depends on. A learner costs the same at every level."""
    recipe = order[0].recipe
    return recipe.purpose, recipe.learner.identity() | {str(recipe.learner.level_name): None}
