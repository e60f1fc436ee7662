"""What the runner asks of this machine's processes, or of a cluster. Workers never write."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from fairgain.shards.job import Job, JobData, Recipe

Made = TypeVar("Made")

Order = tuple[Job, int]
"""A job and the number of one of its fits."""
Work = Callable[[JobData, Recipe, dict[int, int], str], Made]
"""What to do with an order's data, recipe and seeds, on a device."""


class Workers(Protocol):
    @property
    def device_type(self) -> str:
        """`cuda` if the learners that can use a GPU will get one, or else `cpu`."""

    def count(self, device_type: str) -> int:
        """How many orders run at once."""

    def run(self, work: Work[Made], orders: Sequence[Order]) -> Iterator[tuple[Order, Made]]:
        """Yield the results as they finish. The orders share their data and their device type."""

    def close(self) -> None: ...
