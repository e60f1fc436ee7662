"""UCI Adult, from the repository's own two files or either of them."""

import hashlib
from pathlib import Path

import pyarrow as pa

from fairgain.data.reading import RawTable, Request, open_unpacked
from fairgain.data.tables.cells import rewrite
from fairgain.data.tables.table import read_table
from fairgain.data.tables.text_table import Table, positions
from fairgain.errors import InputError

_COLUMNS = (
    *("age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation"),
    *("relationship", "race", "sex", "capital-gain", "capital-loss", "hours-per-week"),
    *("native-country", "income"),
)
_SHA256 = {
    "adult.data": "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
    "adult.test": "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
}


def find_adult(files: list[Path]) -> list[Path]:
    found = {_name(path): path for path in reversed(files)}
    return [found[name] for name in _SHA256 if name in found]


def read_adult(files: list[Path], request: Request) -> RawTable:
    """The files as one table. `?` stays a category, which gives both the usual 108 features."""
    parts, notes, layout = [], [], request.settings
    if layout.rows_alone:
        layout = layout.model_copy(update={"header": layout.header or "none"})
    if layout.keeps_every_row:  # UCI's files have no names to look for, and no empty rows.
        layout = layout.model_copy(update={"columns": ()})
    for path in files:
        table = read_table(path, layout)
        if len(table.columns) != len(_COLUMNS):
            raise InputError(f"{path} has {len(table.columns)} columns, but UCI Adult has 15")
        with open_unpacked(path) as file:
            if hashlib.sha256(file.read()).hexdigest() != _SHA256[_name(path)]:
                notes += [f"{path.name} differs from the file that UCI publishes", *table.notes]
        parts.append(table.columns.values())
    if len(files) == 1:
        notes.append(f"{files[0].name} is read alone; a folder with both of UCI's files gives all")
    columns = dict(zip(_COLUMNS, map(pa.concat_arrays, zip(*parts, strict=True)), strict=True))
    columns["income"] = rewrite(columns["income"], r"\.\s*$", "")  # As in adult.test.
    table = Table(columns, positions(len(columns["income"])), tuple(notes))
    return RawTable(table, request.settings.model_copy(update={"label": request.label or "income"}))


def _name(path: Path) -> str:
    return path.name.lower().removesuffix(".gz")
