"""Reading a table file: delimited text, possibly compressed, or Parquet."""

import csv
import gzip
import io
from pathlib import Path

import pandas as pd

from fairgain.data.reading import reading
from fairgain.errors import InputError

_SEPARATORS = ",\t;|"


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if it is gzip."""
    with reading(path):
        content = path.read_bytes()
        return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def read_table(path: Path) -> pd.DataFrame:
    """Text files come back as text: `encode_table` decides what is a number."""
    content = read_bytes(path)
    if content.startswith(b"PAR1"):
        try:
            return pd.read_parquet(io.BytesIO(content))
        except (ValueError, OSError) as error:
            raise InputError(f"cannot read {path} as Parquet: {error}") from None
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is neither UTF-8 text nor Parquet; save it as CSV in UTF-8")
    return _parse_text(text, path)


def _parse_text(text: str, path: Path) -> pd.DataFrame:
    first_line = text.lstrip()[:100_000].splitlines()[:1]
    if not first_line:
        raise InputError(f"{path} is empty")
    separator = max(_SEPARATORS, key=first_line[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    try:
        for row in reader:
            if not "".join(row).strip():
                continue
            if rows and len(row) != len(rows[0]):
                raise InputError(
                    f"line {reader.line_num} of {path} has {len(row)} fields, but the header has "
                    f"{len(rows[0])}; the first line must name the columns"
                )
            rows.append(row)
    except csv.Error as error:
        raise InputError(f"cannot read line {reader.line_num} of {path}: {error}") from None
    if not rows:
        raise InputError(f"{path} is empty")
    return pd.DataFrame(rows[1:], columns=rows[0], dtype=str)
