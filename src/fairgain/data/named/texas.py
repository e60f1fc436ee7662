"""Texas inpatient stays, from THCIC's quarterly base files or from a CSV extract of them.

Codes are one-hot, and 01, 1 and 1.0 are one code. The age band's number, the risk of mortality, the
severity (0, unclassified, stays 0) and the length of stay are numbers. Age bands 22 to 26, the wide
bands of HIV, drug and alcohol stays, become the ordinary band at their middle.

An empty field, a backtick, *, . and INVALID mean missing. So does a value that is no code, with a
note. Stays without the label are left out, with a note.
"""

import csv
import io
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from fairgain.data.config import COLUMN_KINDS
from fairgain.data.reading import RawTable, Request, open_unpacked, reading
from fairgain.data.tables.frames import read_frame
from fairgain.errors import InputError, not_found

_CODES = {
    "DISCHARGE": r"\d{4}Q[1-4]",
    "TYPE_OF_ADMISSION": r"\d",
    "PAT_STATE": "[A-Z]{2}",
    "PAT_STATUS": r"\d\d?",
    "SEX_CODE": "[MFU]",
    "RACE": r"\d",
    "ETHNICITY": r"\d",
    "ADMIT_WEEKDAY": "[1-7]",
}
_LARGEST = {"PAT_AGE": 26, "RISK_MORTALITY": 4, "ILLNESS_SEVERITY": 4, "LENGTH_OF_STAY": 9999}
_CHARGES, _RECORD = "TOTAL_CHARGES", "RECORD_ID"
_COLUMNS = (*_CODES, *_LARGEST, _CHARGES)
_MISSING = ("", "`", "*", ".", "INVALID")
# HIV, drug and alcohol stays have wide age bands. Each becomes the ordinary band at its middle.
_WIDE_AGES = {22: 3, 23: 9, 24: 13, 25: 16, 26: 19}
_BASE_FILE = re.compile(r"pudf_base1?_?\dq\d{4}_tab\.txt(\.gz)?", re.IGNORECASE)
_TEXT = (".txt", ".csv", ".tsv", ".tab", ".gz")


def find_texas(files: list[Path]) -> list[Path]:
    return [path for path in files if _members(path)]


def read_texas(files: list[Path], request: Request) -> RawTable:
    """The label is whether the charges exceed 50,000 dollars, unless another column is named."""
    settings = request.settings
    label, user = (request.label or _CHARGES).strip().upper(), request.user
    named = [name.strip().upper() for name in filter(None, [user, *settings.groups])]
    columns = list(dict.fromkeys([*_COLUMNS, label, *named]))
    # A quarter that lies beside its own zip is read once.
    unpacked = {path.name for path in files}
    parts = [(p, m) for p in files for m in _members(p) if Path(m).name not in unpacked]
    parts.sort(key=lambda part: (part[0] / part[1]).name)
    frames = []
    notes: list[str] = []
    with request.progress.task("Reading Texas's files", len(parts)) as advance:
        for path, member in parts:
            frames.append(_read(path, member, columns, notes))
            advance(1)
    frame = pd.concat(frames, ignore_index=True)
    if _RECORD in frame and frame[_RECORD].notna().all() and frame[_RECORD].is_unique:
        frame.index = pd.Index(frame[_RECORD])
    elif _RECORD in frame and user is None:
        notes.append(f"{_RECORD} has gaps or repeats, so user ids are row positions, from 0")
    if unlabelled := frame[label].isna().sum():
        notes.append(f"{unlabelled:,} of the stays are left out: they have no {label}")
    frame = frame.loc[frame[label].notna(), columns]
    if (wide := frame["PAT_AGE"].isin(_WIDE_AGES)).any():
        notes.append(f"{wide.sum():,} of the stays have a wide age band, read as its middle")
        frame["PAT_AGE"] = frame["PAT_AGE"].replace(_WIDE_AGES)
    charges = frame.pop(_CHARGES)
    if label == _CHARGES:
        frame[label] = np.where(charges > 50_000, ">50K", "<=50K")
    table = read_frame(frame)
    given = (name for kind in COLUMN_KINDS for name in getattr(settings, kind))
    codes = _CODES.keys() - map(table.find, given)
    changes = {"label": label, "categorical": (*settings.categorical, *codes)}
    table = replace(table, notes=(*notes, *table.notes))
    return RawTable(table, settings.model_copy(update=changes))


def _members(path: Path) -> list[str]:
    """The base files in a zip; or an empty name, if the file itself is one."""
    names = [""] if path.suffix.lower() in _TEXT else []
    if path.suffix.lower() == ".zip":
        with reading(path, "a zip"), zipfile.ZipFile(path) as archive:
            names = sorted(name for name in archive.namelist() if name.lower().endswith(_TEXT))
    return [name for name in names if _is_base(path, name)]


def _is_base(path: Path, member: str) -> bool:
    if _BASE_FILE.fullmatch(Path(member or path).name):
        return True
    with _open(path, member) as file:
        return set(_COLUMNS) <= set(_header(file)[0])


@contextmanager
def _open(path: Path, member: str) -> Iterator[IO[bytes]]:
    with reading(path / member):
        if member:
            with zipfile.ZipFile(path) as archive, archive.open(member) as file:
                yield file
        else:
            with open_unpacked(path) as file:
                yield file


def _header(file: IO[bytes]) -> tuple[list[str], str, str]:
    """The column names, the separator and the first row."""
    head = file.read(2**16).removeprefix(b"\xef\xbb\xbf").decode("latin-1")
    header, row, *_ = *re.split(r"[\r\n]+", head, maxsplit=2), ""
    separator = max("\t,;|", key=header.count)
    return [name.strip('" ').upper() for name in header.split(separator)], separator, row


def _read(path: Path, member: str, columns: list[str], notes: list[str]) -> pd.DataFrame:
    with _open(path, member) as file:
        names, separator, row = _header(file)
        if names == [""]:
            raise InputError(f"{path / member} is empty")
        for name in columns:
            if name not in names:
                raise InputError(f"{path / member}: {not_found('column', name, names)}")
            if names.count(name) > 1:
                raise InputError(f"{path / member} has two columns named {name!r}")
        # The header can end in an empty field that the rows lack, or the other way round.
        while not names[-1]:
            names.pop()
        if row.rstrip().endswith(separator) or row.endswith(separator):
            names += [""] * (row.count(separator) + 1 - len(names))
        wanted = list(dict.fromkeys([*columns, *{_RECORD}.intersection(names)]))
        file.seek(0)
        cells = pd.DataFrame(_rows(file, names, separator, wanted), columns=wanted)
        if cells.empty:
            raise InputError(f"{path / member} has no rows")
        frame = pd.DataFrame({name: _clean(name, cells[name]) for name in wanted})
    for name, pattern in _CODES.items():
        if odd := [
            code for code in frame[name].dropna().unique() if not re.fullmatch(pattern, code)
        ]:
            stray = frame[name].isin(odd)
            frame[name] = frame[name].mask(stray)
            notes.append(
                f"{name} is no code in {stray.sum():,} of the rows of {path / member}, "
                f"first in data row {stray.argmax() + 1:,}; these count as missing"
            )
    return frame


def _rows(
    file: IO[bytes], names: list[str], separator: str, wanted: list[str]
) -> Iterator[tuple[str, ...]]:
    """The wanted fields of each row below the header. A base file has hundreds of others."""
    pick = itemgetter(*map(names.index, wanted))
    with io.TextIOWrapper(file, "latin-1", newline="") as text:
        # In the tab files, a quotation mark is part of a hospital's name.
        reader = csv.reader(
            text,
            delimiter=separator,
            quoting=csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL,
        )
        for fields in islice(reader, 1, None):
            if len(fields) == len(names):
                # Codes recur, and one copy of each is enough.
                yield tuple(map(sys.intern, pick(fields)))
            elif "".join(fields).strip(" \x1a"):
                raise ValueError(
                    f"line {reader.line_num} has {len(fields)} fields, not {len(names)}; "
                    "it is cut short or damaged"
                )


def _clean(name: str, cells: pd.Series) -> pd.Series:
    """One spelling for each code, numbers as floats, and NaN for every mark of a gap."""
    codes, values = pd.factorize(cells)
    text = values.str.strip().str.strip('"').str.strip()
    text = text.where(~text.str.upper().isin(_MISSING))
    if name in (*_CODES, _RECORD):
        text = text.str.upper().str.replace(r"^0*(\d+)(\.0*)?$", r"\1", regex=True)
    elif name in _COLUMNS:
        numbers = pd.to_numeric(text, errors="coerce").to_numpy(dtype=np.float64)
        valid = np.isfinite(numbers)
        if name in _LARGEST:
            valid &= np.isin(numbers, np.arange(_LARGEST[name] + 1))
        for bad in np.flatnonzero(text.notna() & ~valid)[:1]:
            kind = f"a whole number up to {_LARGEST[name]}" if name in _LARGEST else "a number"
            row = np.argmax(codes == bad) + 1
            raise ValueError(f"{name} is {text[bad]!r} in data row {row}, but should be {kind}")
        return pd.Series(numbers[codes])
    return pd.Series(text[codes])
