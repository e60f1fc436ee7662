"""Seconds to analyse one defense, with its intervals and leak test, as the audit grows.

python benchmarks/analysis.py
"""

import time

import numpy as np

from fairgain.audit.analysis import analyze
from fairgain.audit.config import AnalysisConfig
from fairgain.audit.defenses import Defense
from fairgain.audit.outcomes import Outcomes


def seconds(games, users):
    rng = np.random.default_rng(0)
    member, labels = rng.random((games, users)) < 0.5, np.ones(users, dtype=np.int64)
    logits = rng.standard_normal((games, users, 2), dtype=np.float32)
    logits[..., 1] += member * rng.exponential(0.5, users)
    start = time.perf_counter()
    outcomes = Outcomes(member, Defense().score(logits, labels), logits.argmax(axis=2) == labels)
    analyze(outcomes, AnalysisConfig(), seed=0)
    return time.perf_counter() - start


if __name__ == "__main__":
    seconds(20, 5)  # Compiles.
    for games, users in ((1000, 100), (2500, 1000), (5000, 1000), (10_000, 1000)):
        took = seconds(games, users)
        each = 1e6 * took / games / users
        print(
            f"{games:,} games × {users:,} users: {took:.1f} s, {each:.1f} µs an outcome", flush=True
        )
