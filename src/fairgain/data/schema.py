"""What is fixed about the features before any game, and so counts as public for ε."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

LARGEST = 3e38
"""Of a feature, in single precision."""
_MOST_NAMED = 20


class Numbers(BaseModel, frozen=True):
    """A column scaled from [low, high] to [0, 1], and perhaps a feature that marks its gaps."""

    name: str
    low: float
    high: float
    marks_missing: bool
    decimal: str = "."
    date_order: str | None = None
    """Set if the numbers are dates, as days since 1970."""
    is_scaled: bool = True
    """If not, the feature is the number itself, and the range only says where many rows were."""
    order_assumed: bool = False
    """Whether neither the user nor a date showed that order, so that new rows must show theirs."""

    @property
    def kind(self) -> str:
        return "date" if self.date_order else "numeric"

    @property
    def summary(self) -> str:
        return " to ".join(
            str(np.datetime64(int(end // 1), "D")) if self.date_order else f"{end:.10g}"
            for end in (self.low, self.high)
        )

    @property
    def is_indicator(self) -> list[bool]:
        return [False, True] if self.marks_missing else [False]


class Categories(BaseModel, frozen=True):
    """A column with one feature for each value."""

    name: str
    values: tuple[str, ...]
    """The empty text stands for a gap."""

    @property
    def kind(self) -> str:
        return "categorical"

    @property
    def summary(self) -> str:
        shown = [value[:30] or "(missing)" for value in self.values[:4]]
        return f"{len(self.values):,}: " + ", ".join(
            shown + (["..."] if len(self.values) > 4 else [])
        )

    @property
    def is_indicator(self) -> list[bool]:
        return [True] * len(self.values)


class Words(BaseModel, frozen=True):
    """Free text, with a feature for each bucket into which a word of it hashes."""

    name: str
    buckets: int

    @property
    def kind(self) -> str:
        return "text"

    @property
    def summary(self) -> str:
        return f"words, hashed into {self.buckets:,} features"

    @property
    def is_indicator(self) -> list[bool]:
        return [True] * self.buckets


class Embedded(BaseModel, frozen=True):
    """Free text, as a pretrained encoder's vector of length 1."""

    name: str
    encoder: str
    width: int

    @property
    def kind(self) -> str:
        return "text"

    @property
    def summary(self) -> str:
        return f"embedded by {self.encoder} into {self.width:,} features"

    @property
    def is_indicator(self) -> list[bool]:
        return [False] * self.width


class Tokens(BaseModel, frozen=True):
    """Free text, as the numbers of a pretrained model's tokens. It is a table's only feature."""

    name: str
    model: str
    revision: str
    max_tokens: int
    predicts_tokens: bool
    """Whether the task is the next token, and not a label."""

    @property
    def kind(self) -> str:
        return "text"

    @property
    def summary(self) -> str:
        return f"up to {self.max_tokens:,} tokens of {self.model}"

    @property
    def is_indicator(self) -> list[bool]:
        return [False] * self.max_tokens


class ImageEncoder(BaseModel, frozen=True):
    """A pretrained model that turns a picture into a vector."""

    model: str
    revision: str
    width: int

    @property
    def training(self) -> str:
        """What no ε covers, as a scope names it."""
        return f"the training of the encoder {self.model} (revision {self.revision[:12]})"


class Pictures(BaseModel, frozen=True):
    """Paths of pictures, which are then all that a model learns from."""

    name: str
    encoder: ImageEncoder | None
    """Without one, the model takes pixels."""

    @property
    def kind(self) -> str:
        return "picture"

    @property
    def summary(self) -> str:
        if self.encoder is None:
            return "pixels"
        return f"embedded by {self.encoder.model} into {self.encoder.width:,} features"

    @property
    def is_indicator(self) -> list[bool]:
        return [False] * self.encoder.width if self.encoder else []


class Target(Numbers, frozen=True):
    """A regression's label. Learners see its range as −4 to 4, where a bell has a deviation of
    about 1, so that the usual clip and learning rates suit it."""

    marks_missing: bool = False

    @property
    def unit(self) -> float:
        return self.high / 8 - self.low / 8 or 1.0

    def scaled(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return (np.asarray(values, np.float64) - self.low) / self.unit - 4

    def unscaled(self, outputs: NDArray[Any]) -> NDArray[np.float64]:
        return (np.asarray(outputs, np.float64) + 4) * self.unit + self.low


Encoded = Numbers | Categories | Words | Embedded | Tokens | Pictures


class Schema(BaseModel, frozen=True):
    columns: tuple[Encoded, ...] = ()
    """For a table: where its features come from, in order."""
    mean: tuple[float, ...] = ()
    """For images: each channel's mean on the scale of 0 to 255. Networks subtract it."""
    deviation: tuple[float, ...] = ()
    target: Target | None = None
    """For a regression."""
    missing: tuple[str, ...] = ()
    """Further words for a gap."""

    @property
    def tokens(self) -> Tokens | None:
        """Its column, if a language model reads the table."""
        return next((column for column in self.columns if isinstance(column, Tokens)), None)

    @property
    def pictures(self) -> Pictures | None:
        """Its column, if the rows are pictures' files."""
        return next((column for column in self.columns if isinstance(column, Pictures)), None)

    @property
    def image_encoder(self) -> ImageEncoder | None:
        return self.pictures.encoder if self.pictures else None

    @property
    def predicts_tokens(self) -> bool:
        return bool(self.tokens and self.tokens.predicts_tokens)

    @property
    def raw_values(self) -> str:
        """What it gives away, if it was read from the data."""
        lists = [column for column in self.columns if isinstance(column, Categories)]
        ranges = [column.name for column in self.columns if isinstance(column, Numbers)]
        lists.sort(key=lambda column: -len(column.values))
        named = [f"{column.name} ({len(column.values):,})" for column in lists]
        parts = [
            *([f"every category of {_some(named)}"] if named else []),
            *(
                [f"the least and largest value of {_some(ranges)}, and which have gaps"]
                if ranges
                else []
            ),
            *(["the mean and deviation of the pixels"] if self.mean and not self.pictures else []),
        ]
        return "; ".join(
            [*parts, "the range of the label" if self.target else "the list of classes"]
        )

    @property
    def indicators(self) -> list[int]:
        """The features that are 0 or 1 by construction."""
        flags = [flag for column in self.columns for flag in column.is_indicator]
        return [feature for feature, flag in enumerate(flags) if flag]


class Declared(BaseModel, frozen=True):
    """All that encoding would otherwise read from the data."""

    encoding: Schema
    label: str | None = None
    classes: tuple[str, ...] = ()
    groups: dict[str, tuple[str, ...]] = {}
    """The values of group columns that are neither the label nor categorical features."""
    open: dict[str, str | None] = {}
    """Further columns, each perhaps with its type, whose ranges or values are not declared."""
    layout: dict[str, Any] = {}
    """Options for reading the file."""

    def describes(self, label: str) -> bool:
        """Return whether it has that label's classes or range."""
        return bool(self.encoding.target or self.values_of(label))

    @property
    def is_complete(self) -> bool:
        """Whether it leaves nothing of the features or the label to the data."""
        features = (self.encoding.columns or self.encoding.mean) and not self.open
        return bool(features and (self.classes or self.encoding.target))

    def values_of(self, name: str) -> tuple[str, ...]:
        """That column's list of values, or else an empty one."""
        lists = {c.name: c.values for c in self.encoding.columns if isinstance(c, Categories)}
        lists |= {self.label: self.classes} if self.label and self.classes else {}
        folded = {key.casefold(): values for key, values in (lists | self.groups).items()}
        return folded.get(name.casefold(), ())


def _some(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
