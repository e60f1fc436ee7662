"""What a shard will cost, from a small part of its work done on a real worker."""

import sys
import time
from dataclasses import dataclass

import numpy as np
import psutil

from fairgain.shards.job import JobData, Recipe, draw_members

_SCORING_SECONDS = 0.3


@dataclass(frozen=True)
class Rehearsal:
    shard_seconds: float
    warm_up_seconds: float
    """What a worker spends once, on imports and compiling."""
    own_seconds: float
    """How long the rehearsal took in the worker."""
    peak_bytes: int


def rehearse(data: JobData, recipe: Recipe, seeds: dict[int, int], device: str) -> Rehearsal:
    start = time.perf_counter()
    member = draw_members(data, recipe, seeds)
    timing = recipe.learner.time_fit(data.training, member, list(seeds.values()), device)
    rows, seconds = 16, 0.0
    while seconds < _SCORING_SECONDS and rows < 4 * len(data.test):
        features, labels = recipe.learner.given(data.test[:rows]), data.test.labels[:rows]
        before = time.perf_counter()
        for logits in timing.models.scores(features):
            data.training.task.figures(np.nan_to_num(logits), labels)
        seconds, rows = time.perf_counter() - before, 4 * rows
    scored = len(data.training.users) + len(data.reference) + len(data.test)
    scoring = seconds and seconds * scored / len(labels)
    return Rehearsal(
        shard_seconds=timing.seconds + scoring,
        warm_up_seconds=timing.warm_up_seconds,
        own_seconds=time.perf_counter() - start,
        peak_bytes=_peak_bytes(),
    )


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
