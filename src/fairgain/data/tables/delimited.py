"""Delimited text, in any usual encoding and with any usual separator."""

import io
import re
from codecs import iterdecode
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import IO, Literal

from charset_normalizer import from_bytes

from fairgain.data import limits
from fairgain.data.config import Layout, TableOptions
from fairgain.data.tables.every_row import read_every_row
from fairgain.data.tables.fields import split
from fairgain.data.tables.header import line_that_names, names_among
from fairgain.data.tables.rows import HEAD, Line, is_blank, read_rows, read_rows_alone
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError

_BLOCK = 2**22
# A tie goes to the first: a comma is the likeliest to be a part of the values.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR, _UNNAMED = "\x1f", "column1"
_WRAPPED = re.compile(r'"((?:[^"]|"")*+)"\n?')
# What Windows saves. Given every code page, charset-normalizer takes a € for a Cyrillic letter.
_ENCODINGS = [
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "gb18030", "big5", "cp949", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
]


def read_delimited(file: IO[bytes], options: TableOptions, where: object) -> Table:
    notes: list[str] = []
    _check_lines(file, where)
    encoding = encoding_of(file, options, where, notes)
    file.seek(0)
    with io.TextIOWrapper(file, encoding, newline=None) as text:
        try:
            head = list(islice(text, HEAD))
            head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
            separator = options.separator
            if head and (declared := re.fullmatch(r'"?sep=(.)"?\1*\n', head[0], re.IGNORECASE)):
                head[0], separator = "\n", separator or declared[1]
            rest: Iterable[str] = text
            if _is_wrapped(_above_the_rows(head, options) if options.rows_alone else head):
                head, rest = list(map(_unwrapped, head)), map(_unwrapped, text)
                notes.append("each line is one quoted field, and is split into columns")
            if is_alone := _holds_texts_alone(head, options):
                separator = separator or _NO_SEPARATOR
                if options.text == (_UNNAMED,):
                    notes.append("each line is read as one text; --separator splits it")
                    options = options.model_copy(update={"header": options.header or "none"})
                else:
                    options = options.model_copy(update={"header": options.header or 1})
            if options.keeps_every_row:
                separator = separator or _separator_of_names(head, options.model_columns)
                lines = split(chain(head, rest), separator, options, where, notes)
                table = read_every_row(lines, options, where)
            elif options.rows_alone:
                separator, header = _layout_of_header(head, separator, options)
                lines = split(chain(head, rest), separator, options, where, notes)
                table = read_rows_alone(lines, header, where, one_column=is_alone)
            else:
                separator = separator or _separator(head)
                lines = split(chain(head, rest), separator, options, where, notes)
                table = read_rows(lines, options.header, where)
        except UnicodeError:
            raise InputError(
                f"{where} is not {encoding} throughout; name its encoding with --encoding"
            ) from None
    return replace(table, notes=(*notes, *table.notes), separator=separator, encoding=encoding)


def _above_the_rows(head: list[str], options: TableOptions) -> list[str]:
    """Return the first line that is not blank, unless it may be a row."""
    return [] if options.header == "none" else [line for line in head if line.strip()][:1]


def _holds_texts_alone(head: list[str], options: TableOptions) -> bool:
    """Return whether the file is one column of texts, as a language model may be given."""
    if len(options.text) != 1 or any(
        getattr(options, each, None) for each in ("label", "user", "groups")
    ):
        return False
    names = [line.strip().strip('"').casefold() for line in head[:1]]
    return options.text == (_UNNAMED,) or names == [options.text[0].casefold()]


def _layout_of_header(
    head: list[str], separator: str | None, options: TableOptions
) -> tuple[str, int | Literal["none"] | None]:
    """Return the separator and the header's line, from the line that names the label."""
    if options.header == "none":
        return separator or ",", "none"
    if options.header:
        names = _above_the_rows(head[options.header - 1 :], options)
        return separator or _commonest(names), options.header
    label = getattr(options, "label", None) or next(iter(options.text), None)
    for candidates in (separator or _SEPARATORS, separator or " "):
        found = {mark: line_that_names(label, _lines(head, mark)) for mark in candidates}
        if named := {mark: number for mark, number in found.items() if number}:
            best = min(named, key=named.__getitem__)
            return best, named[best]
    return separator or _commonest(_above_the_rows(head, options)), None


def _separator_of_names(head: list[str], names: tuple[str, ...]) -> str:
    """Return the separator under which one line has most of those names."""

    def most_named(separator: str) -> int:
        return max((names_among(names, cells) for _, cells in _lines(head, separator)), default=0)

    counts = {separator: most_named(separator) for separator in f"{_SEPARATORS} "}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else _separator(head)


def _commonest(lines: list[str]) -> str:
    names = "".join(lines)
    best = max(_SEPARATORS, key=names.count)
    return best if best in names else " "


def _lines(head: list[str], separator: str) -> Iterator[Line]:
    with suppress(InputError):  # The head may end inside quotes.
        yield from split(head, separator, Layout(), "the head", [])


def _is_wrapped(head: list[str]) -> bool:
    """As a spreadsheet saves a file that it had opened in one column."""
    lines = [line for line in head if line.strip()]
    if not lines or not all(map(_WRAPPED.fullmatch, lines)):
        return False
    return any(separator in lines[0] for separator in _SEPARATORS)


def _unwrapped(line: str) -> str:
    return found[1].replace('""', '"') + "\n" if (found := _WRAPPED.fullmatch(line)) else line


def _check_lines(file: IO[bytes], where: object) -> None:
    lines = 0
    while block := file.read(_BLOCK):
        ends = block.count(b"\n") or block.count(b"\r")
        if not ends and len(block) == _BLOCK:
            raise InputError(f"{where} has a line over the limit of {_BLOCK // 2**20} MiB")
        lines += ends
        limits.check_shape(lines - HEAD, 1, where)


def encoding_of(file: IO[bytes], options: TableOptions, where: object, notes: list[str]) -> str:
    if options.encoding or _is_utf8(file):
        return options.encoding or "utf-8"
    guess = _guessed_encoding(file, where, notes)
    if options.rows_alone:
        file.seek(0)
        text = file.read().decode(errors="replace")
        line = text.count("\n", 0, max(text.find("\ufffd"), 0)) + 1
        raise InputError(
            f"line {line:,} of {where} is not UTF-8, and a private model guesses no encoding, as "
            f"one row could decide it; correct that line or, if the whole file is {guess}, add "
            f"--encoding {guess}"
        )
    return guess


def _guessed_encoding(file: IO[bytes], where: object, notes: list[str]) -> str:
    file.seek(0)
    if not (matches := from_bytes(file.read(), cp_isolation=_ENCODINGS)):
        raise InputError(
            f"{where} is neither text, Parquet, Excel, SAS, Stata nor SPSS; if it is text, name "
            "its --encoding"
        )
    # Equally likely code pages come in the order of the alphabet, but cp1252 is the commonest.
    equals = (each for each in matches if not matches[0] < each)
    names = [name for each in equals for name in each.could_be_from_charset]
    name = "cp1252" if "cp1252" in names else names[0]
    if not matches[0].bom:
        notes.append(f"the text is not UTF-8, and is read as {name}; --encoding names another")
    return name


def _is_utf8(file: IO[bytes]) -> bool:
    """UTF-8 is not left to a guess: charset-normalizer takes a column of ✓ for a code page."""
    file.seek(0)
    blocks = iter(lambda: file.read(_BLOCK), b"")
    try:
        # ASCII saved as UTF-16 is valid UTF-8 too, with a zero in every other byte.
        return all(4 * text.count("\0") <= len(text) for text in iterdecode(blocks, "utf-8"))
    except UnicodeDecodeError:
        return False


def _separator(head: list[str]) -> str:
    """The one that splits most lines into the same number of fields."""

    def agreeing(separator: str) -> int:
        widths: Counter[int] = Counter()
        for _, cells in _lines(head, separator):
            widths[len(cells)] += len(cells) > 1 and not is_blank(cells)
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=agreeing)
    return " " if agreeing(" ") > 2 * agreeing(best) else best
