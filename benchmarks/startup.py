"""Seconds for runs so small that starting is most of the work, in each of several checkouts.

    python benchmarks/startup.py . [OTHER_CHECKOUT ...]

Each checkout's last commit is cloned, and run with this environment's libraries. A first toy
audit, which is not timed, fills the caches of Python and numba.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

TOY = "fairgain audit adult --train-size 1000 --games 20 --epochs 1 --device cpu --out"
RUNS = {
    None: f"{TOY} warm-up",
    "a toy audit": f"{TOY} toy --seed 1",
    "smoke": "dvc repro",
    "smoke with nothing changed": "dvc repro",
}


def measure(checkout, clone):
    subprocess.run(["git", "clone", "--quiet", checkout, clone], check=True)
    params = clone / "params.yaml"
    params.write_text(re.sub(r"(?m)^profile: .*", "profile: smoke", params.read_text()))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PYTHONPATH": str(clone / "src"), "PATH": path}
    for name, command in RUNS.items():
        start = time.perf_counter()
        subprocess.run(command.split(), cwd=clone, env=environment, check=True, capture_output=True)
        if name:
            print(f"{checkout}: {name}, {time.perf_counter() - start:.1f} s", flush=True)


if __name__ == "__main__":
    for checkout in sys.argv[1:]:
        with TemporaryDirectory() as folder:
            measure(checkout, Path(folder, "clone"))
