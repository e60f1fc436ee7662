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
                for (job, fit), models in self.workers.run(train_shard, orders):
                    parts = job.shards_of(fit)
                    for number, part in parts.items():
                        if len(parts) == 1 or not self._holds(job, number, part):
                            self.store.write(job, number, models[part])
                    advance(len(models.seed))

    def _is_stored(self, order: Order) -> bool:
        job, fit = order
        return all(self._holds(job, *shard) for shard in job.shards_of(fit).items())

    def _holds(self, job: Job, number: int, models: slice) -> bool:
        """A shard with too few models is trained again, whole."""
        try:
            return len(self.store.read(job.key, number).seed) >= models.stop - models.start
        except FileNotFoundError:
            return False
        except DamagedShard as damage:
            self.progress.note(f"{damage}; training it again")
            return False


def open_workers(compute: ComputeConfig, progress: Progress) -> closing[Workers]:
    return closing(
        ClusterWorkers(compute, progress) if compute.scheduler else LocalWorkers(compute)
    )


@contextmanager
def open_runner(root: Path, compute: ComputeConfig, progress: Progress) -> Iterator[Runner]:
    with open_workers(compute, progress) as workers, exclusive(root):
        yield Runner(Store(root), progress, workers)


def count_models(orders: Sequence[Order]) -> int:
    return sum(len(job.numbers(fit)) for job, fit in orders)


def _orders(jobs: Sequence[Job]) -> list[Order]:
    largest: dict[str, Job] = {}
    for job in jobs:
        largest[job.key] = max(largest.get(job.key, job), job, key=lambda each: each.models)
    return [(job, fit) for job in largest.values() for fit in range(job.fits)]


def _kind(order: Order) -> tuple[str, str, str]:
    job = order[0]
    return job.data.digest, job.recipe.device_type, type(job.recipe.learner).__name__
