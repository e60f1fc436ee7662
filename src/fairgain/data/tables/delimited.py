"""Delimited text, in any usual encoding and with any usual separator."""

import codecs
import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import IO

from charset_normalizer import from_bytes

from fairgain.data import limits
from fairgain.data.config import TableOptions
from fairgain.data.tables.fields import Fields, split
from fairgain.data.tables.rows import HEAD, is_blank, read_rows
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError

_BLOCK = 2**22
# A tie goes to the first: a comma is the likeliest to be a part of the values.
_SEPARATORS = "\t;|,"
_MARKED = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
_USUAL = [
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "mac_roman", "cp850"),
    *("cp932", "gb18030", "big5", "cp949", "utf_16_le", "utf_16_be"),
]


def read_delimited(file: IO[bytes], options: TableOptions, where: object) -> Table:
    notes: list[str] = []
    foreign = _survey(file, where)
    encoding = options.encoding or _encoding(file, foreign, where, notes)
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


def _survey(file: IO[bytes], where: object) -> bytes:
    """Check the limits. If the file is not UTF-8, return some of its lines that show it."""
    decoder, lines, foreign = codecs.getincrementaldecoder("utf-8")(), 0, b""
    while block := file.read(_BLOCK):
        ends = block.count(b"\n") or block.count(b"\r")
        if not ends and len(block) == _BLOCK:
            raise InputError(f"{where} has a line over the limit of {_BLOCK // 2**20} MiB")
        lines += ends
        limits.check_shape(lines - HEAD, 1, where)
        if not foreign:
            try:
                decoder.decode(block, final=len(block) < _BLOCK)
            except UnicodeDecodeError:
                odd = (line for line in block.splitlines() if not line.isascii())
                foreign = b"\n".join(islice(odd, HEAD)) or block
    return foreign


def _encoding(file: IO[bytes], foreign: bytes, where: object, notes: list[str]) -> str:
    file.seek(0)
    start = file.read(4096)
    for name, marks in _MARKED.items():
        if start.startswith(marks):
            return name
    wide = 4 * start.count(0) > len(start)
    if not (foreign or wide):
        return "utf-8"
    sample = start if wide else foreign
    found = from_bytes(sample, cp_isolation=_USUAL)
    # A few accents fit many code pages equally well, and Windows's Western one is the commonest.
    accents = not wide and not re.search(rb"[\x80-\xff]{4}|[\x00-\x08\x81\x8d\x8f\x90\x9d]", sample)
    if not accents and not found:
        raise InputError(
            f"{where} is neither text, Parquet nor xlsx; if it is text, name its --encoding"
        )
    name = "cp1252" if accents else found[0].encoding
    notes.append(f"the text is not UTF-8, and is read as {name}; --encoding names another")
    return name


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
