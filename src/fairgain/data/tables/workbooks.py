"""Excel workbooks. A formula counts as the value that was saved with it."""

import io
import re
import struct
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import IO, Any

from fairgain.data import limits
from fairgain.data.config import TableOptions
from fairgain.data.tables.every_row import read_every_row
from fairgain.data.tables.frames import cell_text
from fairgain.data.tables.header import line_that_names
from fairgain.data.tables.rows import HEAD, Line, read_rows, read_rows_alone
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError, not_found

_STRICT, _TRANSITIONAL = b"http://purl.oclc.org/ooxml/", b"http://schemas.openxmlformats.org/"
_NAMESPACES = {
    b"spreadsheetml/main": b"spreadsheetml/2006/main",
    b"officeDocument/relationships": b"officeDocument/2006/relationships",
}


@dataclass(frozen=True)
class _Sheet:
    title: str
    visible: bool
    rows: Callable[[], Iterator[list[str]]]

    def lines(self) -> Iterator[Line]:
        for number, cells in enumerate(self.rows(), 1):
            while cells and not cells[-1]:
                cells.pop()
            yield number, cells


def read_xlsx(file: IO[bytes], options: TableOptions, where: object) -> Table:
    import openpyxl

    with zipfile.ZipFile(file) as archive:
        limits.check_unpacked(sum(each.file_size for each in archive.infolist()), where)
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{where} is a zip but no xlsx workbook; unpack it, or save it as CSV")
        if _STRICT in archive.read("xl/workbook.xml"):
            file = _as_transitional(archive)
    # openpyxl warns of styles and extensions that it drops, none of which holds a value.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        warnings.filterwarnings("error", ".*is marked as a date")  # It would become a gap.
        try:
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                sheets = [
                    _Sheet(each.title, each.sheet_state == "visible", partial(_xlsx_rows, each))
                    for each in book.worksheets
                ]
                return _read(sheets, options, where)
        except UserWarning as warning:
            cause = str(warning).partition(". The cell")[0]
            raise InputError(f"in {where}: {cause}; format that column as numbers") from None
        except (KeyError, IndexError, SyntaxError, TypeError) as error:
            raise InputError(f"cannot read {where} as xlsx: {error}") from None


def _as_transitional(archive: zipfile.ZipFile) -> IO[bytes]:
    """Return a Strict Open XML workbook under the names that openpyxl looks for."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            content = archive.read(name)
            for strict, usual in _NAMESPACES.items():
                content = content.replace(_STRICT + strict, _TRANSITIONAL + usual)
            copy.writestr(name, content)
    return file


def read_xls(file: IO[bytes], options: TableOptions, where: object) -> Table:
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=file.read(), logfile=io.StringIO(), formatting_info=True
        )
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, struct.error, LookupError) as error:
        raise InputError(
            f"cannot read {where} as an Excel workbook ({error}); if it has a password, save it "
            "without"
        ) from None
    sheets = [_Sheet(s.name, not s.visibility, partial(_xls_rows, s)) for s in book.sheets()]
    return _read(sheets, options, where)


def _read(sheets: list[_Sheet], options: TableOptions, where: object) -> Table:
    notes: list[str] = []
    if options.rows_alone:
        return _read_alone(sheets, options, where)
    sheet = _choose(sheets, options.sheet, where, notes)
    if options.keeps_every_row:
        table = read_every_row(sheet.lines(), options, where, ragged=True)
    else:
        table = read_rows(sheet.lines(), options.header, where, ragged=True)
    return replace(table, notes=(*notes, *table.notes))


def _read_alone(sheets: list[_Sheet], options: TableOptions, where: object) -> Table:
    """Read the sheet that is named, or else the one whose header names the label."""
    if options.sheet is not None:
        sheets = [_choose(sheets, options.sheet, where, [])]
    label = getattr(options, "label", None) if options.header is None else None
    sheets = [sheet for sheet in sheets if sheet.visible] or sheets
    headers = {sheet: line_that_names(label, sheet.lines()) for sheet in sheets}
    sheets = [sheet for sheet in sheets if headers[sheet]] or sheets
    if len(sheets) > 1:
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise InputError(f"{where} has the sheets {titles}; name one with --sheet")
    header = options.header or headers[sheets[0]]
    # Without a label, a sheet may hold nothing but a language model's texts.
    one_column = bool(options.text) and not getattr(options, "label", None)
    return read_rows_alone(sheets[0].lines(), header, where, ragged=True, one_column=one_column)


def _choose(sheets: list[_Sheet], wanted: str | None, where: object, notes: list[str]) -> _Sheet:
    if wanted is not None:
        named = {str(place): sheet for place, sheet in enumerate(sheets, 1)}
        named |= {sheet.title.strip().casefold(): sheet for sheet in sheets}
        if (key := wanted.strip().casefold()) not in named:
            raise not_found("sheet", wanted, [sheet.title for sheet in sheets])
        return named[key]
    sheets = [sheet for sheet in sheets if sheet.visible] or sheets
    sizes = [sum(sum(map(bool, row)) for _, row in islice(s.lines(), HEAD)) for s in sheets]
    tables = [sheet for sheet, size in zip(sheets, sizes, strict=True) if 4 * size > max(sizes)]
    if len(tables) > 1:
        titles = ", ".join(repr(sheet.title) for sheet in tables)
        raise InputError(f"{where} has tables on the sheets {titles}; name one with --sheet")
    if not tables:
        raise InputError(f"{where} is empty")
    if sum(map(bool, sizes)) > 1:
        notes.append(f"only the sheet {tables[0].title!r} is read; --sheet names another")
    return tables[0]


def _xlsx_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
    for row in sheet.iter_rows():
        yield [_text(cell.value, cell.number_format) for cell in row]


def _xls_rows(sheet: Any) -> Iterator[list[str]]:
    import xlrd

    book = sheet.book
    values: dict[int, Callable[[Any], Any]] = {
        xlrd.XL_CELL_NUMBER: lambda number: int(number) if number.is_integer() else number,
        xlrd.XL_CELL_DATE: partial(_xls_date, datemode=book.datemode),
        xlrd.XL_CELL_BOOLEAN: bool,
        xlrd.XL_CELL_ERROR: xlrd.error_text_from_code.get,
    }
    forms = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
    for row in sheet.get_rows():
        yield [_text(values.get(c.ctype, str)(c.value), forms[c.xf_index]) for c in row]


def _xls_date(serial: float, datemode: int) -> Any:
    """Return the date, or the number if it is none, as 20240131 in a cell for dates is not."""
    import xlrd

    try:
        return xlrd.xldate_as_datetime(serial, datemode)
    except OverflowError:
        return serial


def _text(value: Any, form: str) -> str:
    if value is None:
        return ""
    # An id's leading zeros may exist only in the cell's format.
    if type(value) is int and re.fullmatch("00+", form):
        return str(value).zfill(len(form))
    return cell_text(value)
