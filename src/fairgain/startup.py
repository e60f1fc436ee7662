"""Starting and ending fairgain's own processes quickly."""

import atexit
import gc


def collect_less_often() -> None:
    """torch, Lightning and MLflow make over a million lasting objects. Searching those for cycles
    while they load, and again at the exit, would take a quarter of a short command's time."""
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
