"""Joining a temporary copy of the project to the project itself.

`dvc exp run --temp` and `--queue` run in a copy that holds only what git tracks, and then delete
it. Shards are handed over file by file, so that experiments can run side by side.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fairgain.data.named.catalog import PRIVATE
from fairgain.files import make_private_folder, replacing

_DATABASE = Path("mlruns", "mlflow.db")
# The accountant's record comes first, as games without one count as those of an earlier release.
_GAMES = ("**/accountant.json", "**/shards/**/job.json", "**/shards/**/*.npz")


def borrow_from_project(root: Path) -> None:
    """Give a copy the project's private data, MLflow store, stored games and models for use."""
    if (project := _project()) is None:
        return
    private = [path.relative_to(project) for path in (project / PRIVATE).glob("*")]
    for path in (*private, _DATABASE):
        if not os.path.lexists(path):
            path.parent.mkdir(exist_ok=True)
            path.symlink_to(project / path)
    _add_missing(project / root, root, (*_GAMES, "train/**/*"))


@contextmanager
def keeping_games(root: Path) -> Iterator[None]:
    """Give the project the games that a copy plays in this block, even if it fails."""
    try:
        yield
    finally:
        if project := _project():
            _add_missing(root, project / root, _GAMES)


def _project() -> Path | None:
    """Return the project's folder if this is a temporary copy of it."""
    project = Path(os.environ.get("DVC_ROOT", ".")).resolve()
    return project if Path.cwd().is_relative_to((project / ".dvc" / "tmp").resolve()) else None


def _add_missing(source: Path, target: Path, patterns: Iterable[str]) -> None:
    make_private_folder(target)
    for pattern in patterns:
        for path in source.glob(pattern):
            new = target / path.relative_to(source)
            if path.is_file() and path.name != ".lock" and not new.exists():
                _link(path, new)


def _link(path: Path, new: Path) -> None:
    """Sharing a file is safe, as fairgain replaces its files and never writes into them."""
    new.parent.mkdir(parents=True, exist_ok=True)
    try:
        new.hardlink_to(path)
    except FileExistsError:
        pass  # Another experiment was first.
    except OSError:  # Such as results/ on another disk.
        with replacing(new) as temporary:
            shutil.copy(path, temporary)
