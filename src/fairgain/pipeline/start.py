"""Running a stage. One with nothing to do ends here, before anything heavy is imported."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairgain import __version__
from fairgain.files import exclusive, read_json, write_json
from fairgain.pipeline.gate import enforce_stored_gates
from fairgain.pipeline.inputs import write_inputs
from fairgain.pipeline.layout import SECTIONS, manifest, root_of
from fairgain.pipeline.params import find_profile, read_profile
from fairgain.pipeline.record import record
from fairgain.pipeline.temporary import borrow_from_project, keeping_games
from fairgain.progress import Progress

_PARAMS, _STORE = Path("params.yaml"), Path("mlruns")
_WORK = {"tune": ("tune", "grids"), "compare": ("compare",), "rebalance": ("rebalance", "learners")}
"""The key of a profile that gives each of these stages its work."""


def run_stage(stage: str, profile: str | None, progress: Progress) -> None:
    profile, content = find_profile(_PARAMS, profile)
    root, stamp = root_of(profile), _STORE / ".tracked" / f"{profile}.json"
    own = [section for section, command in SECTIONS.items() if command.stage == stage]
    if stage == "inputs":
        borrow_from_project(root)
        write_inputs(content, root)
    elif stage == "record":
        record(root)
    elif own and all(_is_empty(content, section) for section in own):
        for section in own:
            write_json(root / manifest(section), {})
    elif stage in _WORK and _is_empty(content, *_WORK[stage]):
        with exclusive(root / "shards" / stage):
            write_json(root / manifest(stage), [])
    elif stage == "gate" and (root / "summary.json").exists():
        enforce_stored_gates(root, progress)
    elif stage == "track" and stamp.exists() and read_json(stamp) == _state(root):
        progress.note("MLflow: nothing has changed.")
    else:
        from fairgain.pipeline.stages import Pipeline

        with keeping_games(root):
            result = getattr(Pipeline(*read_profile(_PARAMS, profile), progress), stage)()
        if result:
            result._print(root / stage if stage == "rebalance" else root)
        if stage == "track" and (state := _state(root)):
            write_json(stamp, state)


def _is_empty(content: Any, *keys: str) -> bool:
    """A value of the wrong type is not empty, so that it gets its error."""
    for key in keys:
        if not isinstance(content, Mapping):
            return False
        content = content.get(key, {})
    return content in ({}, [])


def _state(root: Path) -> dict[str, Any] | None:
    """It changes with the results and with the local store. Another store can change unseen."""
    if os.environ.get("MLFLOW_TRACKING_URI") or not (store := _STORE / "mlflow.db").exists():
        return None
    results = (
        path
        for path in root.rglob("*.json")
        if "shards" not in path.parts[2:] and path.parent != root / "inputs"
    )
    files = {str(path.resolve()): path.stat() for path in (_PARAMS, store, *results)}
    return {"version": __version__} | {k: [s.st_size, s.st_mtime_ns] for k, s in files.items()}
