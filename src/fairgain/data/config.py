"""What overrides the guesses made in reading a table."""

import codecs
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from fairgain.config import Config, Several

COLUMN_KINDS = ("ignore", "numeric", "categorical", "date", "text")
"""The options that name columns and say how they are read."""
_MARKS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "point": "."}


def _mark(value: Any) -> Any:
    return _MARKS.get(str(value).strip().lower(), value)


def _separator(value: str) -> str:
    if len(value) != 1 or not value.isascii() or value.isalnum() or value in '"\r\n\0':
        raise ValueError(f"should be one mark, such as ';', or 'tab' or 'space', but is {value!r}")
    return value


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is no known encoding; try utf-8, cp1252 or utf-16") from None
    return codecs.lookup(name).name


def _line(value: Any) -> Any:
    if (text := str(value).strip().lower()) == "none":
        return text
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(f"should be a line number, counted from 1, or 'none', but is {value!r}")
    return int(text)


class TableOptions(Config):
    ignore: Several[str] = ()
    numeric: Several[str] = ()
    """A column named here or under `categorical` is kept even if it looks like an id."""
    categorical: Several[str] = ()
    date: Several[str] = ()
    text: Several[str] = ()
    """Free text, which becomes hashed words."""
    separator: Annotated[str, BeforeValidator(_mark), AfterValidator(_separator)] | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    decimal: Annotated[Literal[".", ","], BeforeValidator(_mark)] | None = None
    header: Annotated[int | Literal["none"], BeforeValidator(_line)] | None = None
    """The line that names the columns, counted from 1."""
    sheet: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None


class TableConfig(TableOptions):
    """Those options, and the parts that columns play."""

    label: str | None = None
    user: str | None = None
    groups: Several[str] = ()
    """The columns by which results are broken down."""
    show_values: bool = False
    """Whether the rows' own values are kept, for the report."""
