"""What the readers share: their options, the files of a source, and one error for bad files."""

import csv
import gzip
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from fairgain.data.config import TableConfig
from fairgain.errors import InputError
from fairgain.progress import Progress

if TYPE_CHECKING:
    from fairgain.data.tables.text_table import Table

# CelebA's images and NIST's scans: up to a million files, none of which tells a format.
_BULK = ("img_align_celeba", "img_celeba", "by_class", "by_write", "__MACOSX")
_DAMAGE = (
    *(OSError, EOFError, ValueError, NotImplementedError),
    *(csv.Error, zlib.error, zipfile.BadZipFile),
)


@dataclass(frozen=True)
class RawTable:
    """A table before it is encoded, with the options as its source completes them."""

    table: "Table"
    settings: TableConfig


@dataclass(frozen=True)
class Request:
    settings: TableConfig
    progress: Progress

    @property
    def label(self) -> str | None:
        return self.settings.label

    @property
    def user(self) -> str | None:
        return self.settings.user

    def refuse(self, option: str, reason: str) -> None:
        if (value := getattr(self, option)) is not None:
            raise InputError(f"{reason}; leave out the {option} {value!r}")


def list_files(path: Path) -> list[Path]:
    """The file itself, or the files at any depth of a folder, less the hidden ones."""
    if not path.is_dir():
        return [path]
    files = []
    for folder, folders, names in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", *_BULK))]
        files += [Path(folder, name) for name in names if not name.startswith((".", *_BULK))]
    return sorted(files)


@contextmanager
def reading(path: Path | str, form: str = "") -> Iterator[None]:
    """Turn whatever a damaged file raises into an InputError that names it."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        cause = getattr(error, "strerror", "") or error
        raise InputError(f"cannot read {path}{form and ' as '}{form}: {cause}") from None


def open_unpacked(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if packed else path.open("rb")
