"""Excel workbooks. A formula counts as the value that was saved with it."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import IO, Any

from fairgain.data import limits
from fairgain.data.config import TableOptions
from fairgain.data.tables.frames import cell_text
from fairgain.data.tables.rows import HEAD, Line, read_rows
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError, not_found


def read_xlsx(file: IO[bytes], options: TableOptions, where: object) -> Table:
    import openpyxl

    with zipfile.ZipFile(file) as archive:
        limits.check_unpacked(sum(each.file_size for each in archive.infolist()), where)
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{where} is a zip but no xlsx workbook; unpack it, or save it as CSV")
    notes: list[str] = []
    # openpyxl warns of styles and extensions that it drops, none of which holds a value.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                sheet = _choose(book.worksheets, options.sheet, where, notes)
                table = read_rows(_lines(sheet), options.header, where, ragged=True)
        except (KeyError, IndexError, SyntaxError, TypeError) as error:
            raise InputError(f"cannot read {where} as xlsx: {error}") from None
    return replace(table, notes=(*notes, *table.notes))


def _choose(sheets: list[Any], wanted: str | None, where: object, notes: list[str]) -> Any:
    if wanted is not None:
        named = {str(place): sheet for place, sheet in enumerate(sheets, 1)}
        named |= {sheet.title.strip().casefold(): sheet for sheet in sheets}
        if (key := wanted.strip().casefold()) not in named:
            raise not_found("sheet", wanted, [sheet.title for sheet in sheets])
        return named[key]
    sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    sizes = [sum(sum(map(bool, row)) for _, row in islice(_lines(s), HEAD)) for s in sheets]
    tables = [sheet for sheet, size in zip(sheets, sizes, strict=True) if 4 * size > max(sizes)]
    if len(tables) > 1:
        titles = ", ".join(repr(sheet.title) for sheet in tables)
        raise InputError(f"{where} has tables on the sheets {titles}; name one with --sheet")
    if not tables:
        raise InputError(f"{where} is empty")
    if sum(map(bool, sizes)) > 1:
        notes.append(f"only the sheet {tables[0].title!r} is read; --sheet names another")
    return tables[0]


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_text(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _text(cell: Any) -> str:
    if cell.value is None:
        return ""
    # An id's leading zeros may exist only in the cell's format.
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return cell_text(cell.value)
