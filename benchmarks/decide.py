"""CPU seconds and peak memory of `fairgain decide`, with its files, on generated counts.

Each case runs in a process of its own. Imports are timed apart.
"""

import argparse
import resource
import tempfile
import time
from multiprocessing import get_context

import numpy as np
import pandas as pd

import fairgain

CASES = ("raw", "clamp", "linear-proxy", "projection", "temperature", "voting-language")


def measure(case, entities, draws, epsilon):
    rng = np.random.default_rng(0)
    speakers = rng.lognormal(5, 2, entities).astype(int)
    limited = rng.binomial(speakers, 0.05)
    table = pd.DataFrame({"x_s": speakers, "x_sp": limited, "x_spe": rng.binomial(limited, 0.02)})
    with tempfile.TemporaryDirectory() as out:
        shared = {"epsilon": epsilon, "draws": draws, "out": out, "track": False, "progress": False}
        start = time.process_time()
        if case == "voting-language":
            fairgain.run_threshold(table, rule=case, **shared)
        else:
            fairgain.run_allot(table, count="x_s", method=case, **shared)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{case:16}{seconds:6.1f} s{peak * 1024 / 1e9:7.2f} GB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=13_000)
    parser.add_argument("--draws", type=int, default=10_000)
    parser.add_argument("--epsilon", type=float, default=0.01)
    options = parser.parse_args()
    fairgain.run_allot  # noqa: B018 (the import is shared by the forks)
    print(f"{'imports':16}{time.process_time():6.1f} s", flush=True)
    for case in CASES:
        worker = get_context("fork").Process(target=measure, args=(case,), kwargs=vars(options))
        worker.start()
        worker.join()
