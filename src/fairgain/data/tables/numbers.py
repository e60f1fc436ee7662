"""Numbers as people write them: either decimal mark, thousands apart, a currency or a percent."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairgain.data.tables.cells import Cells, holds, matches, rewrite
from fairgain.errors import InputError

_UNIT = r"[$€£¥₹%]"
_SPACER = r"[ '\x{2019}]"
_OTHER = {".": ",", ",": "."}
_UNDECIDED = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
"""1.234 and 1,234: thousands to some, a fraction to others."""


def _pattern(decimal: str) -> str:
    apart = f"[{_OTHER[decimal]}]"
    # India's groups have two digits, except for the last.
    groups = rf"({apart}\d{{3}})+|({_SPACER}\d{{3}})+|({apart}\d\d)+{apart}\d{{3}}"
    digits = rf"(\d+|[1-9]\d{{0,2}}({groups}))([{decimal}]\d*)?|[{decimal}]\d+"
    return rf"(?i)^[+-]?(({digits})(e[+-]?\d+)?|inf(inity)?)$"


class Digits:
    """A column's values, and the decimal marks under which each is a number."""

    def __init__(self, cells: Cells) -> None:
        self.cells, self.text, self.unit = cells, cells.values, ""
        self._point = matches(self.text, _pattern("."))
        if (cells.filled & ~self._point).any() and not cells.typed:
            self._strip_signs()
            self._point = matches(self.text, _pattern("."))
        self.is_number = self._point.copy()
        self.is_number[~self._point] = matches(self.text.filter(~self._point), _pattern(","))

    @cached_property
    def _comma(self) -> NDArray[np.bool_]:
        return matches(self.text, _pattern(","))

    def _strip_signs(self) -> None:
        marked = self.text.filter(matches(self.text, _UNIT))
        units = pc.extract_regex(marked, f"(?P<unit>{_UNIT})").field("unit").unique().to_pylist()
        if len(units) == 1 or (units and self.cells.alone):
            self.unit = units[0]
            self.text = rewrite(self.text, f" ?{_UNIT} ?", "")
        self.text = rewrite(rewrite(self.text, r"^\((.*)\)$", r"-\1"), "^[−–]", "-")

    def readable(self, decimal: str) -> NDArray[np.bool_]:
        """Return which values are numbers under that decimal mark."""
        return self._point if decimal == "." else self._comma

    @property
    def proven(self) -> set[str]:
        """The decimal marks that some value demands."""
        if self.cells.typed or self.cells.share(self.is_number) < 0.9:
            return set()
        # The first values mostly settle it, which spares a long column a second pass.
        early = self._point[:100] & ~matches(self.text[:100], _pattern(","))
        point = early.any() or (self._point & ~self._comma).any()
        comma = (self.is_number & ~self._point).any()
        return {mark for mark, demanded in ((".", point), (",", comma)) if demanded}

    def decimal(self, given: str | None, elsewhere: Callable[[], set[str]], point: bool) -> str:
        """The decimal mark: as given, as this column shows, or as the other columns show.

        `point` says whether 1.234 is a fraction where nothing shows otherwise.
        """
        if self.cells.typed:
            return "."
        if given or len(own := self.proven) == 1:
            return given or own.pop()
        name, first = self.cells.name, self.cells.first
        if own:
            raise InputError(
                f"column {name!r} mixes decimal marks: {first(self._point & ~self._comma)} and "
                f"{first(self._comma & ~self._point)}; correct one, or name it under --categorical"
            )
        if not (undecided := matches(self.text, _UNDECIDED)).any():
            return "."
        if len(shown := elsewhere()) == 1:
            return next(iter(shown))
        if point and not shown and not holds(self.text, ",") and not self._like_thousands():
            return "."
        raise InputError(
            f"column {name!r} has {first(undecided)}, whose mark may set apart thousands or "
            "decimals; name the decimal mark with --decimal point or --decimal comma"
        )

    def _like_thousands(self) -> bool:
        """Beside only such values as 1.787, a 102 suggests that they are thousands."""
        return bool(matches(self.text, r"^[+-]?[1-9]\d\d$").any())

    def parse(self, decimal: str) -> NDArray[np.float64]:
        """A number for each value; NaN where it is none."""
        valid = self.readable(decimal)
        text = self.text.filter(valid)
        if holds(text, apart := f"[{_OTHER[decimal]}]|{_SPACER}"):
            text = rewrite(text, apart, "")
        if decimal == ",":
            text = pc.replace_substring(text, ",", ".")
        numbers = np.full(len(valid), np.nan)
        numbers[valid] = text.cast(pa.float64())
        return numbers
