"""Starting and ending fairgain's own processes, and what heavy imports do to them."""

import atexit
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

_NVML_CHECK = "PYTORCH_NVML_BASED_CUDA_CHECK"


def collect_less_often() -> None:
    """torch, Lightning and MLflow make over a million lasting objects. Searching those for cycles
    while they load, and again at the exit, would take a quarter of a short command's time."""
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)


@contextmanager
def without_nvml_check() -> Iterator[None]:
    """Unset the variable that makes torch ask NVML for GPUs, and afterwards leave it as it was.

    Importing Lightning sets it. NVML also lists a card whose driver is too old for torch.
    """
    before = os.environ.pop(_NVML_CHECK, None)
    try:
        yield
    finally:
        os.environ.pop(_NVML_CHECK, None)
        if before is not None:
            os.environ[_NVML_CHECK] = before
