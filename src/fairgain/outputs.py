"""The one writer of what a command leaves behind: a folder of results, or a file that is named.

It replaces only what fairgain wrote there, and never an input.

A folder can hold the user's own files, or be a mount point, so it cannot be swapped in one rename.
The new files are built in a folder inside it. Renaming that one commits them, and whoever opens the
folder next finishes the swap. All old files go before a new one comes, so the two never mix.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from fairgain.errors import InputError
from fairgain.files import exclusive, needing_room, read_json, replacing, write_json

RECORD = "fairgain.json"
"""In a folder of results: the command that wrote them, and each file's SHA-256."""
CARD = "card.html"
CARD_MARK = '<meta name="generator" content="fairgain">'
"""In the head of a model's card. Where there is no record, it tells the card from a user's file."""
ADAPTER_WEIGHTS, ADAPTER_CONFIG = "adapter_model.safetensors", "adapter_config.json"
MODEL_FILES = ("network.pt2", "booster.json", ADAPTER_WEIGHTS, ADAPTER_CONFIG)
"""Those that a model.json may describe."""
_DRAFT, _COMMITTED, _OLD_FILES = "fairgain-unfinished", "fairgain-finished", "old-files.json"
_OF_AUDIT = ("summary.json", "report.html", "users.csv")
_OF_CENSUS = (
    *("summary.json", "report.html", "people.csv", "attack.csv", "earlier.csv"),
    *("screened.npz", "screened.json"),
    *(f"confirm/{name}" for name in _OF_AUDIT),
)
_USUAL_FILES = {
    "audit": _OF_AUDIT,
    "analyze": _OF_AUDIT,
    "census": _OF_CENSUS,
    "calibrate": ("levels.csv", *(f"confirm/{name}" for name in _OF_AUDIT)),
    "rebalance": (
        *("users.csv", "weights.csv"),
        *(f"{stage}/{name}" for stage in ("before", "after") for name in _OF_AUDIT),
        *(f"verify/{name}" for name in _OF_CENSUS),
    ),
    "groups": ("groups.csv", "sweeps.csv"),
    "federated": ("users.csv", "words.csv"),
    "decide allot": ("entities.csv",),
    "decide threshold": ("entities.csv",),
    "train": ("model.json", *MODEL_FILES, CARD, "mlflow/**/*"),
}
"""What each command writes besides a summary and a page. That finds a clash before the work starts,
and tells which files are fairgain's in a folder from before there was a `RECORD`."""
_OF_MLFLOW = ("MLmodel", "conda.yaml", "python_env.yaml", "requirements.txt", "code", "data")
_FIRST_COLUMNS = (b"dataset,learner,", b"method,", b"level,", b"setting,value,")


@dataclass(frozen=True)
class Written:
    """The results that lie in a folder."""

    command: str | None
    files: frozenset[Path]
    """Relative to the folder. A file that someone has changed is theirs, and is not among them."""


@dataclass(frozen=True)
class Output:
    """A folder, and the command that is to write its results there."""

    folder: Path
    command: str
    inputs: Sequence[Path] = ()
    takes_over: Sequence[str] = ()
    """The other commands whose results it keeps, in a folder of their name."""
    replaces_model: bool = False

    def check(self) -> None:
        """Refuse, before the work starts, a folder in which something would be lost."""
        if (self.folder / _DRAFT).exists() or (self.folder / _COMMITTED).exists():
            with exclusive(self.folder):
                _recover(self.folder)
        self._replaceable(_usual_files(self.folder, self.command))

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield an empty folder, whose files then take the place of the earlier results.

        The caller holds `exclusive(folder)`.
        """
        with _drafting(self.folder) as draft:
            yield draft
            hashes = {path.as_posix(): sha256_of(draft / path) for path in _files_in(draft)}
            write_json(draft / RECORD, {"command": self.command, "files": hashes})
            old = self._replaceable([*_usual_files(self.folder, self.command), *_files_in(draft)])
            _commit(self.folder, old.files)

    def set_aside(self) -> list[str]:
        """Copy the results that it takes over into their own folder. Return all that are kept."""
        if not self.takes_over:
            return []  # This saves hashing the folder.
        old = written_in(self.folder)
        if old.command and old.command in self.takes_over:
            with Output(self.folder / old.command, old.command, self.inputs).writing() as draft:
                for path in old.files - {Path(RECORD)}:
                    (draft / path).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(self.folder / path, draft / path)
        return [name for name in self.takes_over if (self.folder / name / "summary.json").exists()]

    def _replaceable(self, wanted: Iterable[Path]) -> Written:
        """Return the earlier results, if they may go and no other file is in the way."""
        folder, old = self.folder, written_in(self.folder)
        if old.command not in (None, self.command, *self.takes_over):
            raise InputError(
                f"{folder} holds the results of `fairgain {old.command}`; use another folder"
            )
        if old.command == "train" and old.files - {Path(RECORD)} and not self.replaces_model:
            raise InputError(
                f"{folder} holds a model, which has spent its ε and cannot be made again; use "
                "another folder, or add --replace (in Python, replace=True)"
            )
        for path in sorted({*wanted, *old.files}):
            _refuse_input(folder / path, self.inputs, "use another folder")
            blocks = (each for each in path.parents if (folder / each).is_file())
            in_the_way = next(blocks, path)
            if os.path.lexists(folder / in_the_way) and path not in old.files:
                raise _in_the_way(folder / in_the_way)
        return old


def written_in(folder: Path) -> Written:
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        record = read_json(folder / RECORD)
        listed = (Path(name) for name in record["files"] if _is_inside(Path(name)))
        files = {
            path
            for path in listed
            if (folder / path).is_file()
            and sha256_of(folder / path) == record["files"][path.as_posix()]
        }
        return Written(record["command"], frozenset({*files, Path(RECORD), *_compiled(folder)}))
    return _without_a_record(folder)


def _without_a_record(folder: Path) -> Written:
    """Return the results of an earlier release, or of a copy. They are told by their content."""
    summary, model = (_own_json(folder / name) for name in ("summary.json", "model.json"))
    command = summary.get("command", "train" if "epsilon_scope" in model else None)
    if not isinstance(command, str):
        return Written(None, frozenset())

    def is_own(path: Path) -> bool:
        if path.name == CARD:
            with (folder / path).open("rb") as file:
                return CARD_MARK.encode() in file.read(200)
        if path.parts[0] == "mlflow":
            return (folder / "mlflow/code/fairgain").is_dir() and path.parts[1] in _OF_MLFLOW
        if path.name in MODEL_FILES:
            return path.name in (model.get("weights"), *model.get("other_files_sha256", ()))
        if path.name in ("summary.json", "model.json", RECORD):
            return bool(_own_json(folder / path))
        with (folder / path).open("rb") as file:
            return path.suffix != ".csv" or file.read(20).startswith(_FIRST_COLUMNS)

    return Written(command, frozenset(filter(is_own, _usual_files(folder, command))))


def _own_json(path: Path) -> dict[str, Any]:
    """Return the content of a summary.json or a model.json, or nothing if it is not fairgain's."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        if isinstance((content := read_json(path))["format"], int):
            return content
    return {}


def finish_swap(folder: Path) -> None:
    """Before reading a folder: put in place the results that a killed run had committed."""
    if (folder / _COMMITTED).exists():
        with exclusive(folder):
            _recover(folder)


@contextmanager
def swapping(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield an empty folder, whose files then replace those names in a folder that DVC owns."""
    with exclusive(folder), _drafting(folder) as draft:
        yield draft
        _commit(folder, map(Path, names))


def read_own_json(path: Path, keys: str) -> dict[str, Any]:
    """Return a file that fairgain keeps between runs. Its keys must match that pattern."""
    with suppress(ValueError):
        content = read_json(path)
        if isinstance(content, dict) and content and all(re.fullmatch(keys, k) for k in content):
            return content
    raise _in_the_way(path)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_named(
    path: Path, inputs: Sequence[Path], is_own: Callable[[Path], bool], *, replace: bool
) -> None:
    """Refuse a named file that must not be written. `is_own` knows an earlier output."""
    found = path.resolve()  # This follows `new/..` before `new` exists.
    if found.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    _refuse_input(found, inputs, "name another file")
    if is_stream(path) or replace or not found.exists():
        return
    if found.stat().st_size and not is_own(found):
        raise InputError(
            f"{path} exists, and is no earlier output of this command; name another file, or add "
            "--replace"
        )


def is_stream(path: Path) -> bool:
    """Return whether it is a pipe or a device, or stands for an open file as /dev/stdout does."""
    is_open_file = path.parent.resolve().parts[1:2] in (("dev",), ("proc",)) and path.is_symlink()
    return is_open_file or (path.exists() and not path.is_file())


@contextmanager
def writing_named(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file whose content then goes to that path: whole, and through a link or a pipe."""
    if is_stream(path):
        with needing_room(path), TemporaryFile() as file:
            yield file
            file.seek(0)
            with path.open("ab") as stream:
                # Opened anew, a redirected output has its own position, and would be overwritten.
                is_stdout = os.path.sameopenfile(stream.fileno(), 1)
                with open(1 if is_stdout else stream.fileno(), "wb", closefd=False) as opened:
                    shutil.copyfileobj(file, opened)
        return
    target = path.resolve()
    with replacing(target, private=True) as temporary:
        with temporary.open("wb") as file:
            yield file
        if target.exists():
            shutil.copymode(target, temporary)


def _in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} is in the way, and is not as fairgain wrote it; move it, or use another folder"
    )


def _refuse_input(path: Path, inputs: Sequence[Path], advice: str) -> None:
    if path.is_file() and any(each.exists() and each.samefile(path) for each in inputs):
        raise InputError(f"{path} is an input of this run, and would be replaced; {advice}")


def _usual_files(folder: Path, command: str) -> list[Path]:
    """Return those of a command's usual files that the folder holds."""
    patterns = [RECORD, "summary.json", *_USUAL_FILES.get(command, ())]
    if command != "train":
        patterns.append("report.html")
    found = (path for pattern in patterns for path in folder.glob(pattern))
    return [path.relative_to(folder) for path in found if not path.is_dir()]


def _compiled(folder: Path) -> list[Path]:
    """Return what Python left in an MLflow model's code when that model was loaded."""
    return [path.relative_to(folder) for path in folder.glob("mlflow/code/**/__pycache__/*.pyc")]


def _is_inside(path: Path) -> bool:
    return not path.is_absolute() and ".." not in path.parts


def _files_in(folder: Path) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


@contextmanager
def _drafting(folder: Path) -> Iterator[Path]:
    _recover(folder)
    try:
        with needing_room(folder):
            (folder / _DRAFT).mkdir(0o700, parents=True)
            (draft := folder / _DRAFT / "new").mkdir()
            yield draft
    finally:
        shutil.rmtree(folder / _DRAFT, ignore_errors=True)


def _commit(folder: Path, old_files: Iterable[Path]) -> None:
    draft = folder / _DRAFT / "new"
    for path in _files_in(draft):
        with (draft / path).open("r+b") as file:
            os.fsync(file.fileno())  # A power cut must not leave empty files in place of the old.
        if (folder / path).is_file():
            shutil.copymode(folder / path, draft / path)
    write_json(folder / _DRAFT / _OLD_FILES, sorted(path.as_posix() for path in old_files))
    (folder / _DRAFT).replace(folder / _COMMITTED)
    _recover(folder)


def _recover(folder: Path) -> None:
    """Drop a draft, and finish a swap that was committed. A kill at any point does no harm."""
    shutil.rmtree(folder / _DRAFT, ignore_errors=True)
    if not (committed := folder / _COMMITTED).exists():
        return
    if (committed / _OLD_FILES).exists():
        old_files = filter(_is_inside, map(Path, read_json(committed / _OLD_FILES)))
        for path in sorted(old_files, key=lambda each: (not _is_summary(each), len(each.parts))):
            (folder / path).unlink(missing_ok=True)
            for parent in path.parents[:-1]:
                with suppress(OSError):  # One that still holds something stays.
                    (folder / parent).rmdir()
        (committed / _OLD_FILES).unlink()
    if (committed / "new").exists():
        _move_in(committed / "new", folder)
    shutil.rmtree(committed)


def _move_in(source: Path, target: Path) -> None:
    for path in sorted(source.iterdir(), key=_is_summary):
        if path.is_dir() and (target / path.name).is_dir():
            _move_in(path, target / path.name)
        else:
            path.replace(target / path.name)


def _is_summary(path: Path) -> bool:
    """A summary goes first and comes last, so where there is one, its whole set is there."""
    return path.name == "summary.json"
