"""Timing a learner without training a whole shard, where that would take long."""

import time
from collections.abc import Callable

from fairgain.learners.protocol import Models, Timing

_ENOUGH_SECONDS = 6


def time_whole(fit: Callable[[], Models]) -> Timing:
    """For a fit that takes a second or so."""
    cold, warm = _timed(fit), _timed(fit)
    return Timing(warm.seconds, max(cold.seconds - warm.seconds, 0), warm.models)


def time_by_rounds(fit: Callable[[int], Models], rounds: float) -> Timing:
    """Extrapolate from fits of a few rounds each, in a straight line."""
    one = time_whole(lambda: fit(1))
    tried = max(min(round(rounds), int(_ENOUGH_SECONDS / one.seconds)), 2)
    per_round = max(_timed(lambda: fit(tried)).seconds - one.seconds, 0) / (tried - 1)
    return Timing(one.seconds + (rounds - 1) * per_round, one.warm_up_seconds, one.models)


def _timed(fit: Callable[[], Models]) -> Timing:
    start = time.perf_counter()
    models = fit()
    return Timing(time.perf_counter() - start, 0, models)
