"""Training the shards that a store lacks."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from fairgain.files import exclusive
from fairgain.progress import Progress
from fairgain.runs.compute import ComputeSettings
from fairgain.runs.job import Job
from fairgain.runs.store import DamagedShard, Store
from fairgain.runs.workers import LocalWorkers, Task


@dataclass(frozen=True)
class Runner:
    store: Store
    progress: Progress
    _workers: LocalWorkers

    def complete(self, jobs: Sequence[Job], label: str) -> None:
        """Bring every job to its number of models."""
        distinct = {(job.key, number): job for job in jobs for number in range(job.shards)}
        tasks = [(job, number) for (_, number), job in distinct.items()]
        missing = [task for task in tasks if not self._is_stored(task)]
        if stored := _models(tasks) - _models(missing):
            rest = f"{_models(missing):,} to train" if missing else "nothing to train"
            self.progress.note(f"{label}: {stored:,} models are stored, {rest}")
        if not missing:
            return
        with self.progress.task(label, _models(missing)) as advance:
            for (job, number), shard in self._workers.train(missing):
                self.store.write(job, number, shard)
                advance(job.shard_size)

    def _is_stored(self, task: Task) -> bool:
        try:
            self.store.read(task[0].key, task[1])
        except FileNotFoundError:
            return False
        except DamagedShard as damage:
            self.progress.note(f"{damage}; training it again")
            return False
        return True


@contextmanager
def open_runner(root: Path, compute: ComputeSettings, progress: Progress) -> Iterator[Runner]:
    with closing(LocalWorkers(compute.devices())) as workers, exclusive(root):
        yield Runner(Store(root), progress, workers)


def _models(tasks: Sequence[Task]) -> int:
    return sum(job.shard_size for job, _ in tasks)
