"""The options that say which data is read, and how."""

import codecs
import os
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt

from fairgain.config import EMPTY, Config, Several
from fairgain.options import Column, Flag, Options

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


def _size(value: Any) -> Any:
    if str(value).strip().lower() == "all":
        return "all"
    if not str(value).replace("_", "").strip().isdecimal() or int(value) < 2:
        raise ValueError(f"should be a number of rows, at least 2, or 'all', but is {value!r}")
    return int(value)


TrainSize = Annotated[
    int | Literal["all"],
    BeforeValidator(_size),
    Field(description="Most rows to train on; 'all' takes 80%."),
]


class Layout(Options):
    """What overrides the guesses made in finding a table's cells."""

    panel = "Reading the table"
    rows_alone: ClassVar[bool] = False
    """Whether no row may have a say in how another is read, as a private model requires."""

    separator: Annotated[str, BeforeValidator(_mark), AfterValidator(_separator)] | None = None
    """Between fields: a mark, tab or space."""
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    """Such as utf-8, cp1252 or shift_jis."""
    header: Annotated[int | Literal["none"], BeforeValidator(_line)] | None = None
    """The line that names the columns, counted from 1, or none."""
    quotes: Literal["csv", "none"] | None = None
    """Whether quote marks enclose cells as in CSV, or are text."""
    sheet: str | None = None
    """The sheet of an Excel workbook."""


class NumberLayout(Layout):
    decimal: Annotated[Literal[".", ","], BeforeValidator(_mark), Flag("MARK")] | None = None
    """The decimal mark: point or comma."""


class CellOptions(NumberLayout):
    missing: Several[Annotated[str, BeforeValidator(str), Flag("WORD")]] = EMPTY
    """A word or code that stands for a missing value, such as unknown or -999."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year in 01/02/03."""


class TableOptions(CellOptions):
    ignore: Several[Column] = EMPTY
    """Leave this column out."""
    numeric: Several[Column] = EMPTY
    """Read it as numbers, even if it looks like an id."""
    categorical: Several[Column] = EMPTY
    """Read it as categories, even if it looks like an id."""
    date: Several[Column] = EMPTY
    """Read it as dates."""
    text: Several[Column] = EMPTY
    """Read it as hashed words."""
    picture: Column | None = None
    """Learn from the pictures at this column's paths, which start from the table's folder."""

    @property
    def model_columns(self) -> tuple[str, ...]:
        """The columns of the model that is asked about these rows, if one is."""
        return ()

    @property
    def keeps_every_row(self) -> bool:
        return bool(self.model_columns)


class Tokenizer(Config):
    """What a language model asks of the reader."""

    model: str
    revision: str
    max_tokens: int


class Roles(TableOptions):
    panel = "Data"

    label: Column | None = None
    """The column to predict."""
    task: Literal["classification", "regression"] | None = None
    """By default, a label with over 100 different numbers is a regression. `train` takes one whose
    common values hold under nine tenths of the rows for a regression too."""
    encoder: Annotated[str, Flag("MODEL")] | None = None
    """Embed the --text columns, or the pictures, with this Hugging Face model or the one in this
    folder."""
    user: Column | None = None
    """The column that names each row's person."""
    groups: Several[Column] = Field(default=EMPTY, alias="group")
    """Break the results down by this column."""
    schema_file: Annotated[str | os.PathLike[str], Flag("FILE")] | None = Field(
        default=None, alias="schema"
    )
    """Public types, ranges, categories and classes, in place of those that the data shows."""

    @property
    def read_by(self) -> Tokenizer | None:
        """The tokenizer, if a language model is to read the table."""
        return None


class TableConfig(Roles):
    show_values: bool = False
    """Put users' raw values in the results."""


class Sampling(Options):
    panel = "Data"

    train_size: TrainSize = 5000
    train_users: PositiveInt | None = None
    """Train on the rows of this many people."""
    min_records: PositiveInt = 1
    """Train only on people with at least this many rows."""


class DataConfig(TableConfig, Sampling):
    source: str
    """A file, a folder or a data set's name."""
    tokenizer: Tokenizer | None = None
    """It follows from the learners."""

    @property
    def read_by(self) -> Tokenizer | None:
        return self.tokenizer


class PrivateReading(DataConfig):
    """Nothing is guessed from the rows: the layout comes from the options and the header line."""

    rows_alone = True


class NewRows(DataConfig):
    """Rows that a model is asked about. Each needs its answer in its place, so none is left out."""

    columns: tuple[str, ...]

    @property
    def model_columns(self) -> tuple[str, ...]:
        return self.columns


class TextOptions(Layout):
    panel = "Data"

    user: Column | None = None
    """The column that names the writer."""
    text: Column | None = None
    """The column that holds the text."""
    categorical: Several[Column] = EMPTY
    """Name the user column to take its ids as written: NA is one, and case counts."""
