"""Worker processes on this machine."""

import gc
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import cached_property
from itertools import accumulate, cycle, islice

import loky

from fairgain.errors import RunError
from fairgain.shards.compute import ComputeConfig, visible_gpus
from fairgain.shards.job import Job, JobData, Recipe
from fairgain.shards.workers import Made, Order, Work
from fairgain.startup import collect_less_often

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
# Loky replaces a worker whose memory has grown, which would lose the data that it holds.
_NEVER_REPLACED = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
_PIECE_BYTES = 2**24
_START_SECONDS = 4
"""Less work than this is done sooner here than by workers that must first import torch."""

# Inside a worker: the arrays' memory as it arrives, and then the data that is built on it.
_buffers: list[bytearray] = []
_held: list[JobData] = []


class LocalWorkers:
    """Workers start on first use and serve until `close`. A lone worker is this process."""

    def __init__(self, settings: ComputeConfig) -> None:
        self._settings = settings
        self._pools: dict[str, list[_Worker]] = {}
        if settings.device.startswith("cuda"):
            settings.gpus(visible_gpus())  # Refuses an absent GPU before any work.

    @cached_property
    def _gpus(self) -> list[str]:
        return [] if self._settings.device == "cpu" else self._settings.gpus(visible_gpus())

    @property
    def device_type(self) -> str:
        return "cuda" if self._gpus else "cpu"

    def devices(self, device_type: str) -> list[str]:
        """The device of each worker."""
        present = self._gpus if device_type == "cuda" else ["cpu"] * loky.cpu_count()
        return list(islice(cycle(present), self._settings.workers or len(present)))

    def count(self, device_type: str) -> int:
        return len(self.devices(device_type))

    def run(self, work: Work[Made], orders: Sequence[Order]) -> Iterator[tuple[Order, Made]]:
        device_type = orders[0][0].recipe.device_type
        devices = self.devices(device_type)
        if len(devices) == 1 or self._not_worth_starting(orders, device_type):
            for job, number in orders:
                yield (job, number), work(job.data, job.recipe, job.seeds(number), devices[0])
            return
        workers = self._pools.setdefault(device_type, list(map(_Worker, devices)))
        waiting, idle = deque(orders), workers[::-1]
        running: dict[Future[Made], tuple[_Worker, Order]] = {}
        try:
            while waiting or running:
                while waiting and idle:
                    worker, order = idle.pop(), waiting.popleft()
                    running[worker.submit(work, *order)] = worker, order
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    worker, order = running.pop(future)
                    idle.append(worker)
                    yield order, future.result()
        except BrokenExecutor:
            raise RunError(
                "a worker process died, perhaps for lack of memory; finished games are kept, so "
                "run the same command again, with fewer workers if it recurs"
            ) from None

    def _not_worth_starting(self, orders: Sequence[Order], device_type: str) -> bool:
        if self._settings.workers or device_type != "cpu" or device_type in self._pools:
            return False
        seconds = (
            len(job.numbers(fit)) * job.recipe.learner.rough_seconds(job.data.training)
            for job, fit in orders
        )
        return all(total < _START_SECONDS for total in accumulate(seconds))

    def close(self) -> None:
        for workers in self._pools.values():
            for worker in workers:
                worker.close()


class _Worker:
    """One process, with its own pool so that the parent knows which data it already holds.

    Loky's pool, unlike the standard one, works from a script that has no `__main__` guard.
    """

    def __init__(self, device: str) -> None:
        self._device = device
        self._pool: loky.ProcessPoolExecutor | None = None
        self._holds = ""

    def submit(self, work: Work[Made], job: Job, number: int) -> Future[Made]:
        if self._pool is None:
            self._pool = loky.ProcessPoolExecutor(
                1, initializer=_start, initargs=(os.getpid(),), env=_ONE_THREAD | _NEVER_REPLACED
            )
        if self._holds != job.data.digest:
            _send(self._pool, job.data)
            self._holds = job.data.digest
        return self._pool.submit(_do, work, job.recipe, job.seeds(number), self._device)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
        self._pool, self._holds = None, ""


def _send(pool: loky.ProcessPoolExecutor, data: JobData) -> None:
    """Arrays travel in pieces: sent whole, a set of images would be in memory twice over."""
    buffers: list[pickle.PickleBuffer] = []
    outline = pickle.dumps(data, protocol=5, buffer_callback=buffers.append)
    views = [buffer.raw() for buffer in buffers]
    pool.submit(_make_room, [len(view) for view in views])
    for index, view in enumerate(views):
        for start in range(0, len(view), _PIECE_BYTES):
            sent = pool.submit(_receive, index, start, bytes(view[start : start + _PIECE_BYTES]))
            if start:  # Small data is not waited for, so that workers start side by side.
                sent.result()
    pool.submit(_assemble, outline)


def _start(parent: int) -> None:
    collect_less_often()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _make_room(sizes: list[int]) -> None:
    _held.clear()
    _buffers.clear()
    gc.collect()  # A Lightning module and its trainer keep each other, and so the old data.
    _buffers.extend(map(bytearray, sizes))


def _receive(index: int, start: int, piece: bytes) -> None:
    _buffers[index][start : start + len(piece)] = piece


def _assemble(outline: bytes) -> None:
    _held.append(pickle.loads(outline, buffers=_buffers))


def _do(work: Work[Made], recipe: Recipe, seeds: dict[int, int], device: str) -> Made:
    return work(_held[0], recipe, seeds, device)
