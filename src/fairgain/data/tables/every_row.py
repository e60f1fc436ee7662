"""From the lines of a text file or a sheet to a Table for a model, in which no row is left out."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from fairgain.data import limits
from fairgain.data.config import TableOptions
from fairgain.data.tables.header import is_position, names_among, survey_heading
from fairgain.data.tables.rows import HEAD, Body, Line, is_blank
from fairgain.data.tables.text_table import Table, column_names, positions
from fairgain.errors import InputError


def read_every_row(
    lines: Iterator[Line], options: TableOptions, where: object, *, ragged: bool = False
) -> Table:
    """The header is the line that names most of the model's columns."""
    header, wanted, notes = options.header, options.model_columns, list[str]()
    if isinstance(header, int):
        lines = (line for line in lines if line[0] >= header)
    head = list(islice(lines, HEAD))
    if not (filled := [place for place, (_, cells) in enumerate(head) if not is_blank(cells)]):
        raise InputError(f"{where} is empty")
    start = filled[0]
    if header is None:
        start = max(filled, key=lambda place: names_among(wanted, head[place][1]))
    names, heading = head[start][1], 1
    is_nameless = header is None and not names_among(wanted, names)
    if header == "none" or (is_nameless and all(map(is_position, wanted))):
        names, heading = [""] * max(len(cells) for _, cells in head), 0
    elif survey := survey_heading([cells for _, cells in head[start:]]):
        joined, heading = survey
        names = max(names, joined, key=lambda each: names_among(wanted, each))
    if ragged:
        names = names + [""] * (max(len(cells) for _, cells in head) - len(names))
    limits.check_shape(0, len(names), where)
    below = _rows(chain(head[start + heading :], lines), len(names), notes, ragged=ragged)
    columns = Body(names, where, ragged, 0, keeps_all=True).read(below)
    named = dict(zip(column_names(names, notes), columns, strict=True))
    return Table(named, positions(len(columns[0])), tuple(notes))


def _rows(lines: Iterable[Line], width: int, notes: list[str], *, ragged: bool) -> Iterator[Line]:
    """Yield the lines that are rows. A line without any separator is one only among others."""
    waiting: list[Line] = []
    for number, cells in lines:
        is_lone = len(cells) == 1 < width and not ragged
        if is_blank(cells) and len(cells) <= 1 < width and not ragged:
            continue  # pandas skips such a line too, where it keeps a row of gaps.
        if is_lone or not cells:
            waiting.append((number, cells or [""]))
        else:
            yield from waiting
            waiting.clear()
            yield number, cells
    notes += [f"line {n} is left out: it is a footer" for n, cells in waiting if cells != [""]]
