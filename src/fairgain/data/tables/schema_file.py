"""The schema file: types, ranges, categories and classes that a user declares to be public."""

import os
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator
from ruamel.yaml import YAML

from fairgain.config import EMPTY, Config, Several, Values
from fairgain.data import limits
from fairgain.data.config import Roles
from fairgain.data.dataset import Dataset
from fairgain.data.schema import (
    Categories,
    Declared,
    Embedded,
    Encoded,
    Numbers,
    Schema,
    Target,
    Words,
)
from fairgain.data.tables.categories import keys_of
from fairgain.data.tables.cells import TEXT
from fairgain.data.tables.columns import text_column
from fairgain.errors import InputError, not_found
from fairgain.files import reading_yaml

EPOCH = date(1970, 1, 1)
LAYOUT = ("encoding", "separator", "header", "quotes", "sheet", "decimal", "date_order", "task")
"""The options for reading a table that a schema may hold."""


def _distinct(values: tuple[str, ...]) -> tuple[str, ...]:
    seen: dict[str, int] = {}
    for place, key in enumerate(keys_of(pa.array(values, TEXT))):
        if (first := seen.setdefault(key, place)) != place:
            raise ValueError(f"{values[first]!r} and {values[place]!r} are one value; list it once")
    return values


def _is_list(values: Any) -> Any:
    if isinstance(values, str):
        raise ValueError(f'should be a list, such as ["a", "b"], but is {values[:60]!r}')
    return values


_Listed = Annotated[
    tuple[str, ...],
    BeforeValidator(_is_list),
    AfterValidator(_distinct),
    Field(min_length=1, max_length=limits.MAX_CATEGORIES),
]


class _Range(Config):
    low: Any
    high: Any
    missing: bool = False
    """Whether a feature marks the gaps."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"low is {self.low}, above high, {self.high}")
        return self


class _Numeric(_Range):
    low: float
    high: float
    decimal: Literal[".", ","] = "."

    def column(self, name: str) -> Numbers:
        return Numbers(
            name=name,
            low=self.low,
            high=self.high,
            marks_missing=self.missing,
            decimal=self.decimal,
        )


class _Date(_Range):
    low: Annotated[date, BeforeValidator(date.fromisoformat)]
    high: Annotated[date, BeforeValidator(date.fromisoformat)]
    order: Literal["dmy", "mdy", "ymd"] | None = None

    def column(self, name: str) -> Numbers:
        low, high = ((end - EPOCH).days for end in (self.low, self.high))
        return Numbers(
            name=name,
            low=low,
            high=high,
            marks_missing=self.missing,
            date_order=self.order or "dmy",
            order_assumed=self.order is None,
        )


class _Categorical(Config):
    values: _Listed

    def column(self, name: str) -> Categories:
        return Categories(name=name, values=self.values)


class _Text(Config):
    encoder: str | None = None

    def column(self, name: str) -> Words | Embedded:
        return text_column(name, self.encoder)


_TYPES: dict[str, type[_Numeric | _Date | _Categorical | _Text]] = {
    "numeric": _Numeric,
    "date": _Date,
    "categorical": _Categorical,
    "text": _Text,
}


class _File(Config):
    label: str | None = None
    classes: Annotated[_Listed, Field(min_length=2, max_length=limits.MAX_CLASSES)] = ()
    range: _Numeric | None = None
    """Of a regression's label."""
    columns: dict[str, dict[str, Any] | Literal[""]] = Field(default={})
    groups: dict[str, _Listed] = Field(default={})
    missing: Several[str] = EMPTY
    mean: Values[float] = ()
    deviation: Values[PositiveFloat] = ()


def read_schema(file: str | os.PathLike[str] | Declared) -> Declared:
    if isinstance(file, Declared):
        return file
    with reading_yaml(path := Path(file).expanduser()):
        # Every value stays text, as 007, 1.10 and no may be categories.
        content = YAML(typ="base", pure=True).load(path.read_bytes())
    if not isinstance(content, Mapping) or not (content.get("columns") or "mean" in content):
        raise InputError(f"{path} lists no columns; draft one with inspect --write-schema")
    try:
        # A key without a value is left open, as in a draft.
        stated = {key: value for key, value in content.items() if value != ""}
        if isinstance(groups := stated.get("groups"), Mapping):
            stated["groups"] = {name: own for name, own in groups.items() if own != ""}
        layout = Roles.parse({key: stated.pop(key) for key in LAYOUT if key in stated})
        found = _File.parse(stated)
        entries = {name: _column(name, dict(own or {})) for name, own in found.columns.items()}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if len({name.casefold() for name in found.columns}) < len(entries):
        raise InputError(f"{path} lists a column twice, in two spellings")
    if found.range and (found.classes or not found.label):
        raise InputError(f"{path}: `range` needs `label`, and takes the place of `classes`")
    target = Target(**vars(found.range.column(str(found.label)))) if found.range else None
    encoding = Schema(
        columns=tuple(each for each in entries.values() if isinstance(each, Encoded)),
        mean=found.mean,
        deviation=found.deviation,
        target=target,
        missing=found.missing,
    )
    return Declared(
        encoding=encoding,
        label=found.label,
        classes=found.classes,
        groups=found.groups,
        open={name: each for name, each in entries.items() if not isinstance(each, Encoded)},
        layout=layout.model_dump(exclude_unset=True),
    )


def _column(name: str, entry: dict[str, Any]) -> Encoded | str | None:
    """Return the column's encoding or, if the entry leaves that open, whatever type it states."""
    if not entry:
        return None
    if (kind := str(entry.pop("type", "")).strip().lower()) not in _TYPES:
        raise not_found(f"columns.{name}: type", kind, _TYPES)
    if not entry and kind != "text":
        return kind
    if unknown := entry.keys() - (keys := _TYPES[kind].model_fields):
        raise InputError(
            f"columns.{name}: a {kind} column takes {', '.join(keys)}, but not {min(unknown)!r}"
            + ("; write numbers without commas" if min(unknown).isdigit() else "")
        )
    return _TYPES[kind].parse(entry, f"columns.{name}").column(name)


def declared_by(dataset: Dataset) -> Declared:
    """What encoding read from that data."""
    label = dataset.column_of("label")
    groups = {
        name: tuple("" if each == "(missing)" else each for each in np.unique(values).tolist())
        for name, values in dataset.groups.items()
        if dataset.roles.get(name) not in ("label", "categorical")
    }
    return Declared(encoding=dataset.schema, label=label, classes=dataset.classes, groups=groups)
