"""The stage `gate`."""

import os
from pathlib import Path
from typing import Any

from fairgain.errors import GateFailed
from fairgain.files import read_json
from fairgain.pipeline.layout import manifest
from fairgain.progress import Progress
from fairgain.studies.gates import enforce_gates


def enforce_stored_gates(root: Path, progress: Progress) -> None:
    """Enforce the gates of a profile's audit, and those of its censuses if they have run."""
    try:
        enforce_gates(*_summaries(root))
    except GateFailed as failure:
        # DVC discards an experiment in which a stage fails.
        if os.environ.get("DVC_STAGE") != "gate" or "DVC_EXP_NAME" not in os.environ:
            raise
        progress.note(
            f"Gate failed: {failure}. The experiment is recorded, with `gates_failed` among its "
            "metrics. To fail a build, use `dvc repro`."
        )


def count_failed_gates(root: Path) -> int:
    return sum(gate["failed"] for each in _summaries(root) for gate in each.get("gates", ()))


def _summaries(root: Path) -> list[dict[str, Any]]:
    path = root / manifest("census")
    censuses = read_json(path) if path.exists() else {}
    return [read_json(root / "summary.json"), *censuses.values()]
