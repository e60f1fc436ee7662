"""The stage `record`: the copy of a study's results that DVC caches and compares.

DVC deletes a cached output once dvc.yaml stops naming its path, as a change of profile would make
it do. So it caches only this copy, whose path is the same for every profile.
"""

import shutil
from pathlib import Path

from fairgain.errors import InputError
from fairgain.files import make_private_folder, read_json, write_json
from fairgain.pipeline.gate import count_failed_gates

_LATEST = Path("results", "_latest")
_FILES = ("summary.json", "users.csv", "synthetic.json", "metrics.json", "report.html")
_FOLDERS = ("paper", "plots", "rebalance")


def record(root: Path) -> None:
    if not (headline := root / "headline.json").exists():
        raise InputError(f"{headline} is missing; run the report stage first, or `dvc repro`")
    make_private_folder(_LATEST)
    for name in _FILES:
        shutil.copy(root / name, _LATEST / name)
    for name in _FOLDERS:
        shutil.rmtree(_LATEST / name, ignore_errors=True)
        shutil.copytree(root / name, _LATEST / name)
    verdict = {"gates_failed": count_failed_gates(root)}
    write_json(_LATEST / "headline.json", read_json(headline) | verdict)
