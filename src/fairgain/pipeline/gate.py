"""The stage `gate`."""

from pathlib import Path

from fairgain.files import read_json
from fairgain.pipeline.layout import manifest
from fairgain.studies.gates import enforce_gates


def enforce_stored_gates(root: Path) -> None:
    """Enforce the gates of a profile's audit, and those of its censuses if they have run."""
    path = root / manifest("census")
    censuses = read_json(path) if path.exists() else {}
    enforce_gates(read_json(root / "summary.json"), *censuses.values())
