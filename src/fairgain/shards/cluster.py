"""The workers of a Dask scheduler. They need fairgain installed, and no shared disk."""

import logging
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from functools import cached_property
from importlib.metadata import version
from typing import Any

from fairgain.errors import InputError, RunError
from fairgain.progress import Progress
from fairgain.shards.compute import ComputeConfig
from fairgain.shards.job import JobData, Recipe
from fairgain.shards.workers import Made, Order, Work

_CONNECT_SECONDS = 10
_ATTEMPTS = 4
_NEVER_MET = {"fairgain-keeps-its-data": 1}
"""A resource that no worker has."""
_ONE_AT_A_TIME = threading.Lock()
"""Training sets torch's global state, so a worker with several threads must not use them."""


class ClusterWorkers:
    def __init__(self, settings: ComputeConfig, progress: Progress) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                'a scheduler needs Dask; in fairgain\'s folder, run: pip install ".[cluster]"'
            ) from None
        self._settings, self._progress = settings, progress
        # Losing the scheduler gets one message from `run`, not the client's tracebacks as well.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        self._sent: tuple[str, Any] = ("", None)
        self._keepers: list[Any] = []
        try:
            self._client = Client(
                settings.scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"cannot use the scheduler at {settings.scheduler}: {error}") from None

    @cached_property
    def _gpus(self) -> list[str]:
        """Asks the workers what they have. Each uses the first GPU that it can see."""
        wants_gpus = self._settings.device != "cpu"

        def describe() -> tuple[str, int]:  # Local, so that it is sent whole.
            try:
                from fairgain.shards.compute import visible_gpus
            except ImportError:
                return "no fairgain", 0
            return f"fairgain {version('fairgain')}", visible_gpus() if wants_gpus else 0

        self._wait_for_a_worker()
        found = self._client.run(describe)
        ours = f"fairgain {version('fairgain')}"
        for address, (theirs, _) in found.items():
            if theirs != ours:
                raise InputError(f"worker {address} has {theirs}; install {ours} there")
        return self._settings.gpus(min(visible for _, visible in found.values()))

    @property
    def device_type(self) -> str:
        return "cuda" if self._gpus else "cpu"

    def count(self, device_type: str) -> int:
        self._wait_for_a_worker()
        return len(self._client.nthreads())

    def run(self, work: Work[Made], orders: Sequence[Order]) -> Iterator[tuple[Order, Made]]:
        """Dask repeats a dead worker's orders. If every copy of the data is lost, it is resent."""
        from distributed import KilledWorker, as_completed

        gpus, first = self._gpus, orders[0][0]
        device = gpus[0] if first.recipe.device_type == "cuda" else "cpu"
        for _ in range(_ATTEMPTS):
            data = self._send(first.data)
            running = {
                self._client.submit(
                    _do, work, data, job.recipe, job.seeds(number), device, pure=False
                ): (job, number)
                for job, number in orders
            }
            orders = []
            for future in as_completed(list(running), loop=self._client.loop):
                order = running.pop(future)
                try:
                    yield order, future.result()
                except (CancelledError, KilledWorker):
                    orders.append(order)
                future.release()
            if not orders:
                return
            if self._client.status != "running":
                break
            self._sent = ("", None)
        raise RunError(
            "the cluster's scheduler is gone, or its workers keep dying; finished games are "
            "kept, so run the same command again once it is back"
        )

    def close(self) -> None:
        self._client.close()

    def _send(self, data: JobData) -> Any:
        """Return the future of the data, of which each worker gets a copy."""
        self._wait_for_a_worker()
        is_new = self._sent[0] != data.digest
        if is_new:
            self._keepers = []
            self._sent = data.digest, self._client.scatter([data], hash=False)[0]
        sent = self._sent[1]
        self._keep_copies(sent)
        if is_new:
            self._client.replicate([sent])
        return sent

    def _keep_copies(self, sent: Any) -> None:
        """Give the data one waiting task for each worker. These never run, and end with the client.

        Dask's memory manager keeps only as many copies as there are tasks that wait for them.
        Turning it off would affect the cluster's other users.
        """
        for _ in range(len(self._client.nthreads()) - len(self._keepers)):
            self._keepers.append(self._client.submit(id, sent, resources=_NEVER_MET, pure=False))

    def _wait_for_a_worker(self) -> None:
        if not self._client.nthreads():
            self._progress.note(f"Waiting for a worker to join {self._settings.scheduler}")
            self._client.wait_for_workers(1)


def _do(
    work: Work[Made], data: JobData, recipe: Recipe, seeds: dict[int, int], device: str
) -> Made:
    with _ONE_AT_A_TIME:
        return work(data, recipe, seeds, device)
