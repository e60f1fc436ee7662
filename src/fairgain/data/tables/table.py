"""Telling a table file's format by its content."""

import gzip
import io
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO

from fairgain.data import limits
from fairgain.data.config import TableOptions
from fairgain.data.reading import open_unpacked, reading
from fairgain.data.tables import statistical
from fairgain.data.tables.delimited import read_delimited
from fairgain.data.tables.frames import read_parquet
from fairgain.data.tables.json_lines import JSON, read_json_lines
from fairgain.data.tables.text_table import Table
from fairgain.data.tables.workbooks import read_xls, read_xlsx
from fairgain.errors import InputError

_Reader = Callable[[IO[bytes], TableOptions, Path], Table]
_FORMATS: dict[str, tuple[re.Pattern[bytes], _Reader]] = {
    "Parquet": (re.compile(b"PAR1"), read_parquet),
    "xlsx": (re.compile(b"PK\x03\x04"), read_xlsx),
    "xls": (re.compile(b"\xd0\xcf\x11\xe0"), read_xls),
    "ARFF": (statistical.ARFF, statistical.read_arff),
    "Stata": (statistical.STATA, statistical.read_stata),
    "SPSS": (statistical.SPSS, statistical.read_spss),
    "SAS transport": (statistical.XPORT, statistical.read_xport),
    "SAS": (statistical.SAS, statistical.read_sas),
    "JSON": (JSON, read_json_lines),
}
"""How each starts, and its reader."""
_OTHER_FORMATS = {
    b"BZh9": "packed with bzip2; unpack it",
    b"\xfd7zX": "packed with xz; unpack it",
    b"\x28\xb5\x2f\xfd": "packed with zstd; unpack it",
}


def read_table(path: Path, options: TableOptions) -> Table:
    return replace(_read(path, options), alone=options.rows_alone)


def _read(path: Path, options: TableOptions) -> Table:
    with reading(path), open_unpacked(path) as file:
        _check_size(file, path)
        start = file.read(2**20)
        file.seek(0)
        if start[:4] in _OTHER_FORMATS:
            raise InputError(f"{path} is {_OTHER_FORMATS[start[:4]]}")
        for name, (opening, read) in _FORMATS.items():
            if opening.match(start):
                with reading(path, name):
                    return read(_seekable(file), options, path)
        return read_delimited(file, options, path)


def _check_size(file: IO[bytes], path: Path) -> None:
    limits.check_unpacked(path.stat().st_size, path)
    if isinstance(file, gzip.GzipFile):
        # The size that gzip states wraps at 4 GiB. Seeking unpacks without keeping anything.
        limits.check_unpacked(file.seek(limits.MAX_UNPACKED_BYTES + 1), path)
        file.seek(0)


def _seekable(file: IO[bytes]) -> IO[bytes]:
    return io.BytesIO(file.read()) if isinstance(file, gzip.GzipFile) else file
