"""Telling a table file's format by its content."""

import gzip
import io
from pathlib import Path
from typing import IO

from fairgain.data import limits
from fairgain.data.config import TableOptions
from fairgain.data.reading import open_unpacked, reading
from fairgain.data.tables.delimited import read_delimited
from fairgain.data.tables.frames import read_parquet
from fairgain.data.tables.text_table import Table
from fairgain.data.tables.xlsx import read_xlsx
from fairgain.errors import InputError

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel file; save it as xlsx or CSV",
    b"BZh9": "packed with bzip2; unpack it",
    b"\xfd7zX": "packed with xz; unpack it",
    b"\x28\xb5\x2f\xfd": "packed with zstd; unpack it",
}


def read_table(path: Path, options: TableOptions) -> Table:
    with reading(path), open_unpacked(path) as file:
        _check_size(file, path)
        magic = file.read(4)
        file.seek(0)
        if magic in _OTHER_FORMATS:
            raise InputError(f"{path} is {_OTHER_FORMATS[magic]}")
        if magic == b"PAR1":
            with reading(path, "Parquet"):
                return read_parquet(_seekable(file), path)
        if magic == b"PK\x03\x04":
            with reading(path, "xlsx"):
                return read_xlsx(_seekable(file), options, path)
        return read_delimited(file, options, path)


def _check_size(file: IO[bytes], path: Path) -> None:
    limits.check_unpacked(path.stat().st_size, path)
    if isinstance(file, gzip.GzipFile):
        # The size that gzip states wraps at 4 GiB. Seeking unpacks without keeping anything.
        limits.check_unpacked(file.seek(limits.MAX_UNPACKED_BYTES + 1), path)
        file.seek(0)


def _seekable(file: IO[bytes]) -> IO[bytes]:
    return io.BytesIO(file.read()) if isinstance(file, gzip.GzipFile) else file
