"""Worker processes on this machine. They train; only the parent writes."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait

import loky

from fairgain.errors import RunError
from fairgain.runs.job import Job, JobData, Recipe, Shard, train_shard

Task = tuple[Job, int]
"""A job and the number of one of its shards."""

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_held: list[JobData] = []
"""Inside a worker: the data of its last task."""


class LocalWorkers:
    """Workers start on first use and serve until `close`. A lone worker is this process."""

    def __init__(self, devices: Sequence[str]) -> None:
        self._workers = [_Worker(device) for device in devices]

    def train(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Shard]]:
        """Yield the shards as they finish."""
        if len(self._workers) == 1:
            device = self._workers[0].device
            for job, number in tasks:
                yield (job, number), train_shard(job.data, job.recipe, job.seeds(number), device)
            return
        waiting, idle = deque(tasks), self._workers[::-1]
        running: dict[Future[Shard], tuple[_Worker, Task]] = {}
        try:
            while waiting or running:
                while waiting and idle:
                    worker, task = idle.pop(), waiting.popleft()
                    running[worker.submit(*task)] = worker, task
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    worker, task = running.pop(future)
                    idle.append(worker)
                    yield task, future.result()
        except BrokenExecutor:
            raise RunError(
                "a worker process died, perhaps for lack of memory; finished games are kept, so "
                "run the same command again, with fewer workers if it recurs"
            ) from None

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


class _Worker:
    """One process, with its own pool so that the parent knows which data it already holds.

    Loky's pool, unlike the standard one, works from a script that has no `__main__` guard.
    """

    def __init__(self, device: str) -> None:
        self.device = device
        self._pool: loky.ProcessPoolExecutor | None = None
        self._holds = ""

    def submit(self, job: Job, number: int) -> Future[Shard]:
        if self._pool is None:
            self._pool = loky.ProcessPoolExecutor(
                1, initializer=_start, initargs=(os.getpid(),), env=_ONE_THREAD
            )
        data = None if self._holds == job.data.digest else job.data
        self._holds = job.data.digest
        return self._pool.submit(_train, data, job.recipe, job.seeds(number), self.device)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
        self._pool, self._holds = None, ""


def _start(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    # Loky replaces a worker whose memory has grown, which would lose the data that it holds.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _train(data: JobData | None, recipe: Recipe, seeds: dict[int, int], device: str) -> Shard:
    if data is not None:
        _held[:] = [data]
    return train_shard(_held[0], recipe, seeds, device)
