"""JSON Lines, or one JSON array of records. A nested record's fields become columns."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import pandas as pd

from fairgain.data.config import TableOptions
from fairgain.data.tables.cells import tidy_names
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
    records = [record for _, record in numbered]
    if options.keeps_every_row:
        frame = for_columns(records, options.model_columns, where)
    elif options.rows_alone:
        frame = _each_alone(records, options, where)
    else:
        frame = pd.DataFrame([dict(_fields(each)) for each in records], dtype=object)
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
            fields.append((f"{prefix}{name}", value))
    return fields


def for_columns(records: list[dict[str, Any]], names: Sequence[str], where: object) -> pd.DataFrame:
    """Return a model's columns. A record may spell a name its own way, or omit it for a gap."""
    by_key = {_key(name): name for name in names}
    rows = []
    for record in records:
        fields = [(name, value) for name, value in _fields(record) if not _is_gap(value)]
        spelled = {by_key.get(_key(name), name): value for name, value in fields}
        rows.append(spelled | dict(fields))
    given = {_key(name) for record in records for name, _ in _fields(record)}
    if given and not given & by_key.keys():
        raise InputError(f"{where} has none of the model's columns: {', '.join(names)}")
    return pd.DataFrame([[row.get(name) for name in names] for row in rows], None, names, object)


def _each_alone(records: list[dict[str, Any]], options: TableOptions, where: Path) -> pd.DataFrame:
    """Return the records so that no single one brings a column's name, or takes one over."""
    if getattr(options, "schema_file", None):
        rows = [{_key(name): value for name, value in _fields(each)} for each in records]
    else:
        rows = [dict(_fields(each)) for each in records]
        for number, row in enumerate(rows, 1):
            if uneven := sorted(row.keys() ^ rows[0].keys()):
                raise InputError(
                    f"records 1 and {number:,} of {where} differ in the field {uneven[0]!r}, and "
                    "a private model takes no name from some rows alone; give every record all "
                    "fields, or list the columns in a --schema"
                )
    return pd.DataFrame(rows, dtype=object).sort_index(axis=1)


@lru_cache(maxsize=2**14)
def _key(name: str) -> str:
    return tidy_names([name])[0].casefold()


def _is_gap(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))
