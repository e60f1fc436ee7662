"""Delimited text, in any usual encoding and with any usual separator."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import IO

import pyarrow as pa
from charset_normalizer import from_bytes

from fairgain.data import limits
from fairgain.data.config import TableOptions
from fairgain.data.tables.cells import TEXT
from fairgain.data.tables.fields import Fields, split
from fairgain.data.tables.rows import HEAD, is_blank, read_rows
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError

_BLOCK = 2**22
# A tie goes to the first: a comma is the likeliest to be a part of the values.
_SEPARATORS = "\t;|,"
# What Windows saves. Given every code page, charset-normalizer takes a € for a Cyrillic letter.
_ENCODINGS = [
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "gb18030", "big5", "cp949", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
]


def read_delimited(file: IO[bytes], options: TableOptions, where: object) -> Table:
    notes: list[str] = []
    _check_lines(file, where)
    encoding = options.encoding or _encoding(file, where, notes)
    file.seek(0)
    with io.TextIOWrapper(file, encoding, newline=None) as text:
        try:
            head = list(islice(text, HEAD))
            head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
            separator = options.separator
            if head and (declared := re.fullmatch(r'"?sep=(.)"?\1*\n', head[0], re.IGNORECASE)):
                head[0], separator = "\n", separator or declared[1]
            separator = separator or _separator(head)
            fields = Fields(head, text, separator, where)
            table = read_rows(iter(fields), options.header, where, bulk=fields.bulk)
        except UnicodeError:
            raise InputError(
                f"{where} is not {encoding} throughout; name its encoding with --encoding"
            ) from None
    return replace(table, notes=(*notes, *fields.notes, *table.notes), separator=separator)


def _check_lines(file: IO[bytes], where: object) -> None:
    lines = 0
    while block := file.read(_BLOCK):
        ends = block.count(b"\n") or block.count(b"\r")
        if not ends and len(block) == _BLOCK:
            raise InputError(f"{where} has a line over the limit of {_BLOCK // 2**20} MiB")
        lines += ends
        limits.check_shape(lines - HEAD, 1, where)


def _encoding(file: IO[bytes], where: object, notes: list[str]) -> str:
    file.seek(0)
    content = file.read()
    if _is_utf8(content):
        return "utf-8"
    if (found := from_bytes(content, cp_isolation=_ENCODINGS).best()) is None:
        raise InputError(
            f"{where} is neither text, Parquet nor xlsx; if it is text, name its --encoding"
        )
    if not found.bom:
        notes.append(
            f"the text is not UTF-8, and is read as {found.encoding}; --encoding names another"
        )
    return found.encoding


def _is_utf8(content: bytes) -> bool:
    """UTF-8 is not left to a guess: charset-normalizer takes a column of ✓ for a code page."""
    try:
        pa.array([content], pa.large_binary()).cast(TEXT)
    except pa.ArrowInvalid:
        return False
    # ASCII saved as UTF-16 is valid UTF-8 too, with a zero in every other byte.
    return 4 * content.count(0) <= len(content)


def _separator(head: list[str]) -> str:
    """The one that splits most lines into the same number of fields."""

    def agreeing(separator: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            for cells in split(head, separator):
                widths[len(cells)] += len(cells) > 1 and not is_blank(cells)
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=agreeing)
    return " " if agreeing(" ") > 2 * agreeing(best) else best
