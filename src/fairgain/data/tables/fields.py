"""Splitting lines of text into fields."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile

from fairgain.data.config import Layout
from fairgain.data.tables.rows import HEAD, Line
from fairgain.errors import InputError

_END = "\uffff"
_UNQUOTED = "if the file quotes no cell, add --quotes none"
_LONGEST_CELL = 2**22
_QUOTED = re.compile(r' *"(?:[^"]|"")*+" *')
_OPEN_QUOTE = re.compile(r' *"(?:[^"]|"")*+')


def split(
    lines: Iterable[str], separator: str, options: Layout, where: object, notes: list[str]
) -> Iterator[Line]:
    """Yield each row. Line breaks inside quotes do not count as lines, as in a spreadsheet.

    Where rows are read alone, each row's quotes must pair up. A row with a stray one could
    otherwise close another's, and the two would swallow all rows between them.
    """
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    is_quoted = options.quotes != "none"
    strict = options.rows_alone and is_quoted
    if separator == "\t" and not (options.quotes or options.rows_alone):
        lines = _with_literal_quotes(lines)
    quotes = 0

    def counted(line: str) -> str:
        nonlocal quotes
        quotes += line.count('"')
        return line

    lines = (line.replace("\0", "") for line in (map(counted, lines) if strict else lines))
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    # A quote that never closes would swallow the rest in silence, and this last line too.
    ended = chain(lines, [_END])
    reader = csv.reader(
        ended,
        delimiter=separator,
        skipinitialspace=True,
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
    )
    number, noted = 0, False
    try:
        for number, cells in enumerate(reader, 1):
            if cells == [_END]:
                return
            if cells and _END in cells[-1]:
                raise InputError(
                    f"line {number} of {where} opens a quote that never closes; {_UNQUOTED}"
                )
            if quotes % 2:
                raise InputError(
                    f"line {number} of {where} has a stray quote; remove it, or write that cell "
                    'as CSV asks: 27" becomes "27"""; ' + _UNQUOTED
                )
            if reader.line_num > number and not noted:
                notes.append(f"line {number} is the first row with a line break inside quotes")
                noted = True
            yield number, cells
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"line {number + 1} of {where} has a cell over the limit of {_LONGEST_CELL:,} "
                "characters, or opens a quote that never closes"
            ) from None
        raise InputError(
            f"cannot read line {number + 1} of {where}: {error}; close its quotes, or {_UNQUOTED}"
        ) from None


def _with_literal_quotes(lines: Iterable[str]) -> Iterator[str]:
    """Yield the lines of a TSV, with the quote marks that are a part of its text escaped.

    Most programs do not quote a TSV. A line that has all its tabs is a whole row, so a quote mark
    that does not enclose its cell is text, unless that cell ends in a line with fewer tabs.
    """
    lines = iter(lines)
    ahead, is_inside = deque(islice(lines, HEAD)), False
    counts = Counter(line.count("\t") for line in ahead if "\t" in line)
    tabs = max(counts, key=lambda each: (counts[each], each), default=0)
    while ahead:
        line = ahead.popleft()
        ahead.extend(islice(lines, 1))
        if '"' in line and not is_inside and line.count("\t") == tabs > 0:
            *cells, last = line.removesuffix("\n").split("\t")
            short = "".join(takewhile(lambda each: each.count("\t") < tabs, ahead))
            goes_on = _OPEN_QUOTE.fullmatch(last) and _QUOTED.match(last + short)
            line = "\t".join([*map(_escaped, cells), last if goes_on else _escaped(last)]) + "\n"
        if line.count('"') % 2:
            is_inside = not is_inside
        yield line


def _escaped(cell: str) -> str:
    if '"' not in cell or _QUOTED.fullmatch(cell):
        return cell
    return '"' + cell.replace('"', '""') + '"'
