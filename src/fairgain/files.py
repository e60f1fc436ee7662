"""Writing files so that a kill never leaves half of one, and hashing what goes in them.

A private file can be read by its owner alone, from the moment that it exists. Tables and text are
private unless the caller says otherwise, as most of them name people.
"""

import errno
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from fairgain.errors import InputError, RunError

if TYPE_CHECKING:  # A stage with nothing to do should not wait for these.
    import pandas as pd

# A spreadsheet runs a cell that starts with one of these as a formula. The apostrophe is the
# escape, so it is escaped too; a plain negative number is harmless.
_FORMULA = r"^(?=[=+\-@\t\r'])(?!-\d+(?:\.\d+)?$)"


Folder = str | os.PathLike[str] | None
"""Where a caller wants the results; None keeps nothing."""


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once the block has succeeded."""
    temporary = path.with_name(f"{path.name}.fairgain-unfinished")
    with needing_room(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary.unlink(missing_ok=True)  # One that a kill left would pass on its mode.
            if private:
                temporary.touch(0o600, exist_ok=False)
            yield temporary
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def needing_room(path: Path) -> Iterator[None]:
    """Turn a full disk into one message."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RunError(
            f"cannot write {path}: the disk is full; earlier results and finished games are kept, "
            "so make room and run the same command again"
        ) from None


def make_private_folder(folder: Path) -> None:
    """Create a folder that only its owner can enter, or close an existing one to others."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    # Only the owner may change a mode, and a container's user may not own what is mounted.
    with suppress(OSError):
        folder.chmod(folder.stat().st_mode & ~0o077)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Create an output folder and hold it against other runs."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"another run is using {folder}; wait for it, or choose another folder"
        ) from None
    except OSError as error:
        reason = "it is a file" if folder.is_file() else os.strerror(error.errno or 0)
        raise InputError(f"cannot write to the folder {folder}: {reason}") from None
    with held:
        yield


def refuse_later_format(path: object, found: int, known: int) -> None:
    if found > known:
        raise InputError(f"{path} has format {found}; upgrade fairgain to read it")


def write_text(path: Path, text: str, *, private: bool = True) -> None:
    with replacing(path, private=private) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any, *, private: bool = False) -> None:
    """Write strict JSON: a NaN is an error."""
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    write_text(path, text + "\n", private=private)


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


@contextmanager
def reading_yaml(path: Path) -> Iterator[None]:
    """Turn whatever parsing the file raises into an InputError that names the place."""
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.reader import ReaderError

    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except ReaderError as error:
        raise InputError(f"cannot read {path}: {error.reason}; save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path} has an anchor that contains itself") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"line {mark.line + 1} of {path}" if mark else path
        problem = getattr(error, "problem", error)
        if "\xa0".encode() in path.read_bytes():
            problem = f"{problem}; the file has no-break spaces, so retype them"
        raise InputError(f"{place} is not valid YAML: {problem}") from None


def write_csv(path: Path, frame: "pd.DataFrame", *, private: bool = True) -> None:
    with replacing(path, private=private) as temporary:
        packed = {"method": "gzip", "compresslevel": 1} if path.suffix == ".gz" else None
        _as_text(frame).to_csv(temporary, index=False, lineterminator="\n", compression=packed)


def csv_text(frame: "pd.DataFrame", *, header: bool) -> str:
    return _as_text(frame).to_csv(index=False, header=header, lineterminator="\n")


def _as_text(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Return the table with text that a spreadsheet will not run as a formula."""
    frame = frame.copy()
    for name in frame.select_dtypes(include=["object", "string"]):
        frame[name] = frame[name].astype(object).replace(_FORMULA, "'", regex=True)
    return frame


def read_csv(path: Path, text: list[str]) -> "pd.DataFrame":
    """Read what `write_csv` wrote. `text` names the columns that are not numbers."""
    import pandas as pd

    frame = pd.read_csv(path, dtype=dict.fromkeys(text, str), keep_default_na=False, na_values="")
    for name in text:
        frame[name] = frame[name].str.removeprefix("'")
    return frame


def digest(*parts: Any) -> str:
    """The SHA-256 of arrays and JSON values, in hexadecimal."""
    import numpy as np

    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype.str}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            hasher.update(json.dumps(part, sort_keys=True).encode())
        hasher.update(b"\0")
    return hasher.hexdigest()
