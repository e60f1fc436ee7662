"""Which accountant a folder goes by.

A level that is solved from an ε depends on the accountant, and stored games depend on the level.
So a folder keeps its accountant until another is asked for, and resumes without training.
"""

from pathlib import Path
from typing import TypeVar

from fairgain.audit.config import Accounting
from fairgain.files import write_json
from fairgain.outputs import read_own_json
from fairgain.progress import Progress

Terms = TypeVar("Terms", bound=Accounting)
_RECORD = "accountant.json"


def as_kept(terms: Terms, folder: Path, progress: Progress) -> Terms:
    """Return the terms of a run that solves levels, with the folder's own accountant."""
    if "accountant" in terms.model_fields_set or _kept(folder) == "pld":
        return terms
    progress.note(
        f"Note: {folder} was made with the RDP accountant, and stays with it. --accountant pld "
        "needs less noise for the same ε, and trains anew."
    )
    return terms.model_copy(update={"accountant": "rdp"})


def keep(terms: Accounting, folder: Path, *, solves_levels: bool) -> None:
    kept = _kept(folder)
    write_json(folder / _RECORD, {"accountant": terms.accountant if solves_levels else kept})


def _kept(folder: Path) -> str:
    """Return the folder's accountant.

    Games without a record are those of a release that had only RDP.
    """
    if (record := folder / _RECORD).is_file():
        return read_own_json(record, "accountant")["accountant"]
    stored = (folder.glob(f"{name}/**/*.npz") for name in ("shards", "checkpoints"))
    return "rdp" if any(map(any, stored)) else "pld"
