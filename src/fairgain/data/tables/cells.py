"""A column as text: its distinct values, and which of them each row has."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairgain.errors import InputError

TEXT = pa.large_string()
GAPS = ("", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "#n/a", "\\n", "(missing)")
NO_NUMBER = (
    *(*GAPS, "none", "missing", "-", "--", "–", "—", "."),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
"""These could be real categories, but among numbers or dates they mark a gap."""
TRUTH = {
    **dict.fromkeys(("1", "true", "yes", "t", "y"), True),
    **dict.fromkeys(("0", "false", "no", "f", "n"), False),
}
_INVISIBLE = r"[\x00\x1a\x{ad}\x{200b}\x{200e}\x{200f}\x{feff}]"


def matches(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(text, pattern))


def holds(text: pa.Array, pattern: str) -> bool:
    """Whether any value has a character of this class. One pass over all is much the fastest."""
    whole = pc.binary_join(pa.LargeListArray.from_arrays([0, len(text)], text), pa.scalar("", TEXT))
    return bool(matches(whole, pattern)[0])


def among(text: pa.Array, words: tuple[str, ...]) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(pc.utf8_lower(text), pa.array(words, TEXT)))


def rewrite(text: pa.Array, pattern: str, replacement: str) -> pa.Array:
    return pc.replace_substring_regex(text, pattern, replacement)


def tidy(text: pa.Array) -> pa.Array:
    """One character form, no padding, and single spaces."""
    if not holds(text, "[^!-~]"):
        return text
    if not pc.all(pc.string_is_ascii(text)).as_py():
        # Arrow's own normalisation leaves accents decomposed.
        text = pa.array(text.to_pandas().astype(object).str.normalize("NFKC"), TEXT)
    return pc.utf8_trim_whitespace(rewrite(rewrite(text, _INVISIBLE, ""), r"\s\s+|[\t\r\n]", " "))


def tidy_names(names: list[str]) -> list[str]:
    return tidy(pa.array(names, TEXT)).to_pylist()


def fold(text: pa.Array) -> pa.Array:
    """What is left of a value without its case and a final full stop."""
    return rewrite(pc.utf8_lower(pc.utf8_upper(pc.replace_substring(text, "ß", "ss"))), r"\.$", "")


@dataclass(frozen=True)
class Cells:
    name: str
    codes: NDArray[np.integer[Any]]
    values: pa.Array
    typed: bool = False
    """Whether the source stored numbers as numbers, so that a point is a decimal point."""
    rows: NDArray[np.int64] | None = None
    """Each row's place in the source, if some have been left out."""
    alone: bool = False
    """Whether each cell is read by itself. One of another type is then a gap."""

    @classmethod
    def of(cls, name: str, text: pa.Array) -> "Cells":
        coded = text.dictionary_encode()
        raw = cls(name, np.asarray(coded.indices), coded.dictionary)
        return raw.respelled(tidy(raw.values))

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        return np.bincount(self.codes, minlength=len(self.values))

    @cached_property
    def filled(self) -> NDArray[np.bool_]:
        """The values that are no word for a missing number."""
        return ~among(self.values, NO_NUMBER)

    def share(self, chosen: NDArray[np.bool_]) -> float:
        """The part of the filled cells that have one of the chosen values."""
        return self.counts[chosen & self.filled].sum() / max(self.counts[self.filled].sum(), 1)

    def place(self, chosen: NDArray[np.bool_]) -> str:
        """Where a chosen value first stands. Notes reach the report, so they quote no record."""
        row = int(np.argmax(chosen[self.codes]))
        return f"data row {(row if self.rows is None else self.rows[row]) + 1:,}"

    def first(self, chosen: NDArray[np.bool_]) -> str:
        """That value and its place, for an error."""
        value = self.values[int(self.codes[np.argmax(chosen[self.codes])])].as_py()
        return f"{value[:60]!r} in {self.place(chosen)}"

    def refuse_strays(self, parsed: NDArray[np.float64], kind: str) -> None:
        stray = self.filled & ~np.isfinite(parsed)
        if self.counts[stray].sum() > (len(self.codes) / 2 if self.alone else 0):
            raise InputError(
                f"column {self.name!r} holds {kind}, but also {self.first(stray)}; correct or "
                "empty that cell, name its word with --missing, or name the column under "
                "--categorical or --ignore"
            )

    def respelled(self, values: pa.Array) -> "Cells":
        if values is self.values:
            return self
        coded = values.dictionary_encode()
        return replace(self, codes=np.asarray(coded.indices)[self.codes], values=coded.dictionary)

    def merged(self, keys: pa.Array) -> "Cells":
        """Values with one key become their commonest spelling, in the order of the keys."""
        rank = np.asarray(pc.rank(keys, tiebreaker="dense")).astype(np.int32) - 1
        order = np.lexsort((-self.counts, rank))
        _, starts = np.unique(rank[order], return_index=True)
        return replace(self, codes=rank[self.codes], values=self.values.take(order[starts]))

    def by_row(self) -> NDArray[np.str_]:
        return np.array(self.values.to_pylist(), dtype=str)[self.codes]
