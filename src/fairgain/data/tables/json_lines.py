"""JSON Lines, or one JSON array of records. A nested record's fields become columns."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import pandas as pd

from fairgain.data.config import TableOptions
from fairgain.data.tables.frames import read_frame
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError

JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^\n]*?"\s*:')


def read_json_lines(file: IO[bytes], options: TableOptions, where: Path) -> Table:
    text = file.read().decode(options.encoding or "utf-8").removeprefix("\ufeff")
    if text.lstrip().startswith("["):
        numbered = list(enumerate(json.loads(text), 1))
    else:
        lines = enumerate(text.split("\n"), 1)
        numbered = [(n, _parsed(line, n, where)) for n, line in lines if line.strip()]
    for number, record in numbered:
        if not isinstance(record, dict):
            raise InputError(f"entry {number:,} of {where} is no record with named fields")
    records = [dict(_fields(record)) for _, record in numbered]
    frame = pd.DataFrame(records, dtype=object)  # No row's type may change another's.
    if options.rows_alone:
        _refuse_uneven_fields(records, list(frame), options, where)
        frame = frame.sort_index(axis=1)
    table = read_frame(frame, keep_empty=options.keeps_every_row)
    return replace(table, original=frame.infer_objects)


def _parsed(line: str, number: int, where: Path) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {number:,} of {where} is no whole JSON record: {error.msg}"
        ) from None


def _fields(record: dict[str, Any], prefix: str = "") -> list[tuple[str, Any]]:
    fields = []
    for name, value in record.items():
        if isinstance(value, dict):
            fields += _fields(value, f"{prefix}{name}.")
        else:
            fields.append((prefix + name, value))
    return fields


def _refuse_uneven_fields(
    records: list[dict[str, Any]], names: list[str], options: TableOptions, where: Path
) -> None:
    """A private model treats the names as public, so no single row may bring one."""
    if getattr(options, "schema_file", None):
        return
    for number, record in enumerate(records, 1):
        if absent := [name for name in names if name not in record]:
            raise InputError(
                f"record {number:,} of {where} lacks {absent[0]!r}, and a private model takes no "
                "column's name from some rows alone; write null there, or list the columns in a "
                "--schema"
            )
