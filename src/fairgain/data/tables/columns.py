"""Deciding what a column holds: numbers, dates, categories, text, or nothing to learn from."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.data import limits
from fairgain.data.config import Roles
from fairgain.data.schema import Categories, Embedded, Numbers, Tokens, Words
from fairgain.data.tables.categories import gaps, read_categories
from fairgain.data.tables.cells import Cells, among, holds, matches
from fairgain.data.tables.dates import look_like_dates, read_dates
from fairgain.data.tables.embeddings import embed
from fairgain.data.tables.numbers import Digits
from fairgain.data.tables.text_table import Table
from fairgain.data.tables.words import BUCKETS
from fairgain.errors import InputError

_MOST_GUESSED_CATEGORIES = 1000
_MOST_NAMED_IDS = 50
_FEWEST_COUNTED_IDS = 20
ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|ssn)$|^id[\W_]|^(index|unnamed: \d+)$|"
    r"(account|client|customer|employee|member|order|passenger|patient|person|record|row|student"
    r"|user)[\W_]?(id|no|nr|number)$)|[a-z](Id|ID)$"
)

Scaled = tuple[Numbers, NDArray[np.float64]]
Column = Scaled | tuple[Categories, NDArray[Any]] | tuple[Words | Embedded | Tokens, Cells]
"""How a column is encoded, and each row's number, place among the categories, or text."""


@dataclass(frozen=True)
class ColumnReader:
    table: Table
    options: Roles
    notes: list[str]

    def read(self, name: str, kind: str | None) -> Column | None:
        """Read a column as the kind that is given, or else guess. None leaves it out."""
        cells = self.table.cells(name)
        if not cells.filled.any() and gaps(cells.values, literal=kind == "categorical").all():
            return self._leave_out(name, "it is empty")
        if kind == "categorical":
            return self._categories(read_categories(cells, True, self.notes))
        if kind == "text":
            own = self.table.verbatim(name) if self.options.read_by else cells
            return text_for(name, self.options), own
        if kind == "date":
            return self._dates(cells, *read_dates(cells, self.options.date_order))
        return self._numbers(Digits(cells)) if kind == "numeric" else self._guess(cells)

    def _guess(self, cells: Cells) -> Column | None:
        name, digits = cells.name, Digits(cells)
        if name in self.table.nominal:
            return self._words(cells)
        share = cells.share(digits.is_number)
        if share > 0.5 and (sign := _sign_of_codes(cells)):
            return self._words(cells, sign, "--numeric reads it as numbers")
        if share > 0.9:
            column = self._numbers(digits)
            if column and len(cells.values) == len(cells.codes) and _counts_rows(column[1]):
                return self._leave_out(name, "it looks like an id; --numeric keeps it")
            return column
        if look_like_dates(cells):
            days, order = read_dates(cells, self.options.date_order)
            if self.options.date_order or cells.share(np.isfinite(days)) > 0.5:
                return self._dates(cells, days, order)
        if share > 0.5:
            stray = cells.place(cells.filled & ~digits.is_number)
            advice = "if that text marks a gap, name it with --missing"
            return self._words(cells, f"it has numbers, but text in {stray}", advice)
        return self._words(cells)

    def _words(self, cells: Cells, reason: str = "", advice: str = "") -> Column | None:
        name = cells.name
        notes: list[str] = []
        cells = read_categories(cells, False, notes)
        most = _MOST_NAMED_IDS if ID_NAME.search(name) else _MOST_GUESSED_CATEGORIES
        if (count := len(cells.values)) > min(most, max(len(cells.codes) // 2, 2)):
            return self._leave_out(
                name,
                f"{reason or 'it looks like an id or free text'}, and it has {count:,} distinct "
                f"values; {advice and f'{advice}, and '}--categorical keeps it"
                + (", and --text reads its words" if not reason else ""),
            )
        if reason:
            notes.append(f"column {name!r} is read as categories: {reason}; {advice}")
        self.notes.extend(notes)
        return self._categories(cells)

    def _categories(self, cells: Cells) -> Column:
        if len(cells.values) > limits.MAX_CATEGORIES:
            raise InputError(
                f"column {cells.name!r} has {len(cells.values):,} categories, over the limit of "
                f"{limits.MAX_CATEGORIES:,}; leave it out with --ignore"
            )
        return Categories(name=cells.name, values=tuple(cells.values.to_pylist())), cells.codes

    def _numbers(self, digits: Digits) -> Scaled | None:
        cells = digits.cells
        numbers, decimal = self.table.numbers(digits, self.options.decimal)
        cells.refuse_strays(
            numbers, "numbers" + (" with a decimal comma" if decimal == "," else "")
        )
        habits = ["a decimal comma"] if decimal == "," else []
        if holds(digits.text.filter(cells.filled), "[. ']" if decimal == "," else "[, ']"):
            habits.append("thousands separators")
        if habits := habits + ([f"the unit {digits.unit}"] if digits.unit else []):
            self.notes.append(f"column {cells.name!r} is read with {' and '.join(habits)}")
        return self._scaled(cells, numbers, decimal=decimal)

    def _dates(self, cells: Cells, days: NDArray[np.float64], order: str) -> Column | None:
        cells.refuse_strays(days, "dates")
        # Only dates that do not start with the year have an order to speak of.
        has_order = bool(matches(cells.values, r"^\d\d?\D\d").any())
        told = f" in the order {order}" if has_order else ""
        self.notes.append(f"column {cells.name!r} is read as dates{told}")
        is_assumed = not (has_order or self.options.date_order)
        return self._scaled(cells, days, date_order=order, order_assumed=is_assumed)

    def _scaled(self, cells: Cells, numbers: NDArray[np.float64], **form: Any) -> Scaled | None:
        if (gap := np.isnan(numbers)).all():
            return self._leave_out(cells.name, "it is empty")
        if missing := int(cells.counts[gap].sum()):
            worded = gap & ~among(cells.values, ("",))
            such = f", such as {cells.first(worded)}" if worded.any() else ""
            self.notes.append(
                f"column {cells.name!r} has no number in {missing:,} of the rows{such}; "
                "an extra feature marks them"
            )
        low, high = np.nanmin(numbers), np.nanmax(numbers)
        column = Numbers(name=cells.name, low=low, high=high, marks_missing=missing > 0, **form)
        return column, numbers[cells.codes]

    def _leave_out(self, name: str, reason: str) -> Scaled | None:
        self.notes.append(f"column {name!r} is left out: {reason}")
        return None


def text_for(name: str, options: Roles) -> Words | Embedded | Tokens:
    """Return how those options encode a column of text."""
    if tokenizer := options.read_by:
        return Tokens(name=name, predicts_tokens=options.label is None, **tokenizer.model_dump())
    return text_column(name, options.encoder)


def text_column(name: str, encoder: str | None) -> Words | Embedded:
    """Return the encoding of free text, which takes nothing from the rows."""
    if encoder:
        return Embedded(name=name, encoder=encoder, width=embed([""], encoder).shape[1])
    return Words(name=name, buckets=BUCKETS)


def _sign_of_codes(cells: Cells) -> str:
    if ID_NAME.search(cells.name):
        return "it is named like an id"
    # Two digits, as in 07, are more often a month or an hour.
    if (padded := matches(cells.values, r"^0\d\d+$")).any():
        return f"it has leading zeros, first in {cells.place(padded)}"
    # One such cell is more often a slip.
    if cells.counts[lettered := matches(cells.values, r"^[A-Z]\d[\d.]+$")].sum() > 1:
        return f"it has codes with a letter, first in {cells.place(lettered)}"
    return ""


def _counts_rows(numbers: NDArray[np.float64]) -> bool:
    """Whether whole numbers never repeat, and either leave few gaps or are all equally long."""
    if len(numbers) < _FEWEST_COUNTED_IDS or (numbers % 1 != 0).any():
        return False
    low, high = int(numbers.min()), int(numbers.max())
    serial = high - low < 1.25 * len(numbers) or len(str(low)) == len(str(high)) >= 9
    return serial and len(np.unique(numbers)) == len(numbers)
