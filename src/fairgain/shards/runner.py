"""Training the shards that a store lacks."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from fairgain.files import exclusive
from fairgain.learners.protocol import Learner
from fairgain.progress import Progress
from fairgain.shards.cluster import ClusterWorkers
from fairgain.shards.compute import ComputeConfig
from fairgain.shards.job import Job, train_shard
from fairgain.shards.local import LocalWorkers
from fairgain.shards.store import DamagedShard, Store
from fairgain.shards.workers import Order, Workers


@dataclass(frozen=True)
class Runner:
    store: Store
    progress: Progress
    workers: Workers

    def device_type(self, learner: Learner) -> str:
        return self.workers.device_type if learner.uses_gpu else "cpu"

    def missing(self, jobs: Sequence[Job]) -> list[Order]:
        return [order for order in _orders(jobs) if not self._is_stored(order)]

    def complete(self, jobs: Sequence[Job], label: str) -> None:
        """Bring every job to its number of models."""
        missing = self.missing(jobs)
        if stored := count_models(_orders(jobs)) - count_models(missing):
            rest = f"{count_models(missing):,} to train" if missing else "nothing to train"
            self.progress.note(f"{label}: {stored:,} models are stored, {rest}")
        # Each kind of learner gets its own bar, as its pace says nothing about the next one's.
        for _, group in groupby(missing, _kind):
            orders = list(group)
            titles = dict.fromkeys(job.title for job, _ in orders if len(orders) < len(missing))
            name = ", ".join(filter(None, [label, *titles]))
            with self.progress.task(name, count_models(orders)) as advance:
                for (job, number), shard in self.workers.run(train_shard, orders):
                    self.store.write(job, number, shard)
                    advance(job.shard_size)

    def _is_stored(self, order: Order) -> bool:
        try:
            self.store.read(order[0].key, order[1])
        except FileNotFoundError:
            return False
        except DamagedShard as damage:
            self.progress.note(f"{damage}; training it again")
            return False
        return True


def open_workers(compute: ComputeConfig, progress: Progress) -> closing[Workers]:
    return closing(
        ClusterWorkers(compute, progress) if compute.scheduler else LocalWorkers(compute)
    )


@contextmanager
def open_runner(root: Path, compute: ComputeConfig, progress: Progress) -> Iterator[Runner]:
    with open_workers(compute, progress) as workers, exclusive(root):
        yield Runner(Store(root), progress, workers)


def count_models(orders: Sequence[Order]) -> int:
    return sum(job.shard_size for job, _ in orders)


def _orders(jobs: Sequence[Job]) -> list[Order]:
    distinct = {(job.key, number): job for job in jobs for number in range(job.shards)}
    return [(job, number) for (_, number), job in distinct.items()]


def _kind(order: Order) -> tuple[str, str, str]:
    job = order[0]
    return job.data.digest, job.recipe.device_type, type(job.recipe.learner).__name__
