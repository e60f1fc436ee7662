"""Time and memory to load a table of a million rows and 30 columns from CSV.

    python benchmarks/table.py

The file is written here and read in a fresh process, whose figures include Python's start.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

ROWS = 1_000_000


def write(path):
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    rng = np.random.default_rng(0)
    words = pa.array([f"category {letter}" for letter in "abcdefgh"])
    columns = {
        "id": np.arange(ROWS),
        **{f"real{n}": rng.normal(0, 1000, ROWS).round(4) for n in range(10)},
        **{f"count{n}": rng.integers(0, 1000, ROWS) for n in range(8)},
        **{f"word{n}": words.take(rng.integers(0, len(words), ROWS)) for n in range(9)},
        "day": np.datetime64("2020-01-01") + rng.integers(0, 2000, ROWS),
        "label": rng.random(ROWS) < 0.3,
    }
    csv.write_csv(pa.table(columns), path)


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        # A child inherits its parent's peak memory, so the parent must stay small.
        writer = multiprocessing.Process(target=write, args=(path,))
        writer.start()
        writer.join()
        command = [sys.executable, "-m", "fairgain", "inspect", str(path), "--label", "label"]
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
        print(
            f"{path.stat().st_size / 1e6:.0f} MB: {time.perf_counter() - start:.1f} s, "
            f"{usage.ru_utime + usage.ru_stime:.1f} CPU s, "
            f"peak {usage.ru_maxrss * 1024 / 1e9:.2f} GB"
        )
        sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main()
