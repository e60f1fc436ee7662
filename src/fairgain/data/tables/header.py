"""Finding where a table starts among the first rows of a file, and whether names come first."""

import re
from collections.abc import Iterable
from itertools import islice, pairwise, takewhile, zip_longest

from fairgain.data.tables.cells import NO_NUMBER, tidy_names
from fairgain.errors import InputError

_NUMBER = re.compile(r"[-+−($€£ ]*[.,]?\d[\d.,:/ '\s+-]*([eT][\d:.+Z-]+)?[%€) ]*")
_MOST_TITLES = 50
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
_RESPONDENT = re.compile(r"respondent[ _]?id", re.IGNORECASE)
_WHOLE_ANSWER = ("Response", "Open-Ended Response")


def is_position(name: str) -> bool:
    return bool(re.fullmatch(r"(?i)(column)?\d+", name))


def names_among(wanted: Iterable[str], cells: list[str]) -> int:
    """Return how many of the wanted names a line has."""
    return len({name.casefold() for name in wanted} & set(map(str.casefold, tidy_names(cells))))


def survey_heading(rows: list[list[str]]) -> tuple[list[str], int] | None:
    """Return the names and the number of header rows, if the rows start as a survey's export does.

    Qualtrics writes names, questions and import ids. SurveyMonkey writes each question once, and
    below it the options that have a column each.
    """
    for place, row in enumerate(rows[1:3], 1):
        if any(row) and all(_IMPORT_ID.match(cell) for cell in row if cell):
            return rows[0], place + 1
    if len(rows) < 2 or not _RESPONDENT.fullmatch(_cell(rows[0], 0)) or _cell(rows[1], 0):
        return None
    pairs = list(zip_longest(rows[0], rows[1], fillvalue=""))
    if not any(option in _WHOLE_ANSWER or (option and not ask) for ask, option in pairs):
        return None
    names, question = [], ""
    for ask, option in pairs:
        question = ask or question
        names.append(f"{question} - {option}" if option not in ("", *_WHOLE_ANSWER) else ask)
    return names, 2


def line_that_names(label: str | None, lines: Iterable[tuple[int, list[str]]]) -> int | None:
    """Return the number of the first line with that column among its names. No row is read."""
    [wanted] = tidy_names([label or ""])
    if is_position(wanted):  # A row could hold that, and pass for the names.
        raise InputError(
            f"the label {wanted!r} may be a position, so say which line has the names: add "
            "--header none, or --header 1"
        )
    for number, cells in islice(lines, _MOST_TITLES) if label else ():
        if len(cells) > 1 and wanted.casefold() in map(str.casefold, tidy_names(cells)):
            return number
    return None


def find_start(rows: list[list[str]]) -> tuple[int, int]:
    """The place of the table's first row, and how many rows head it."""
    rows = [[cell.strip() for cell in row] for row in rows]
    body = rows[len(rows) // 2 :]
    width = sorted(map(len, body))[(len(body) - 1) // 2]
    used = [place for place in range(width) if any(_cell(row, place) for row in body)]
    numeric = [place for place in used if _holds_numbers([_cell(row, place) for row in body])]
    top = rows[:_MOST_TITLES]
    fill = [sum(bool(_cell(row, place)) for place in used) for row in top]
    wide = [at for at in range(len(top)) if 2 * fill[at] > len(used)] or [0]
    # Words above columns of numbers are names. Titles and export details fill fewer cells.
    if worded := [at for at in wide if _names_numbers(top[at], numeric)]:
        best = max(worded, key=fill.__getitem__)
        if all(fill[at] < fill[best] for at in range(best)):
            below = rows[best + 1 : best + 3]
            further = takewhile(lambda row: _is_heading(row, body, numeric), below)
            return best, 1 + len(list(further))
    start = next((at for at in wide if len(top[at]) >= width - 1), wide[0])
    return start, 0 if _is_data(rows[start], rows[start + 1 :], used, numeric) else 1


def _cell(row: list[str], place: int) -> str:
    return row[place] if place < len(row) else ""


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.lower() not in NO_NUMBER]


def _holds_numbers(cells: list[str]) -> bool:
    cells = _filled(cells)
    return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells)


def _names_numbers(row: list[str], numeric: list[int]) -> bool:
    cells = _filled([_cell(row, place) for place in numeric])
    return bool(cells) and not any(_NUMBER.fullmatch(cell) for cell in cells)


def _is_heading(row: list[str], body: list[list[str]], numeric: list[int]) -> bool:
    """Return whether a row below the names gives units, or a question for every column."""
    if any(map(_NUMBER.fullmatch, row)):
        return False
    if not any(cell for place, cell in enumerate(row) if place not in numeric):
        return True
    recurs = any(_cell(other, place) == cell for place, cell in enumerate(row) for other in body)
    return len(_filled(row)) == len(row) and not recurs


def _is_data(row: list[str], below: list[list[str]], used: list[int], numeric: list[int]) -> bool:
    if not (below := [other for other in below if other != row]):
        return False
    numbers = _filled([_cell(row, place) for place in numeric])
    if not all(map(_NUMBER.fullmatch, numbers)):
        return False
    words = [place for place in sorted({*used} - {*numeric}) if _cell(row, place)]
    recur = sum(any(_cell(other, place) == row[place] for other in below) for place in words)
    if not numbers:
        return 2 * recur > len(words)
    # Numbers can be names too: positions, as pandas writes them, or years.
    counting = all(map(str.isdecimal, numbers)) and all(
        int(second) == int(first) + 1 for first, second in pairwise(numbers)
    )
    return recur > 0 or not (counting and (len(numbers) > 1 or bool(words)))
