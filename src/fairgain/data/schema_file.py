"""The schema file: types, ranges, categories and classes that a user declares to be public."""

import io
import math
import os
from collections.abc import Mapping
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from fairgain.config import EMPTY, Config, Several, Values
from fairgain.data import limits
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
from fairgain.data.tables.embeddings import embed
from fairgain.data.tables.words import BUCKETS
from fairgain.errors import InputError, not_found
from fairgain.files import reading_yaml, write_text

_EPOCH = date(1970, 1, 1)
_RARE = 10
_OPENING = """\
# A draft from your data, which is not private. Whatever stays here counts as public, so keep only
# what you would publish: widen a range to what is possible, and delete values that name somebody.
# A number outside its range is moved to the nearer end. A category that is not listed counts as
# none, and "" stands for a gap. A column or a class that is not listed is left out.
"""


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
    order: Literal["dmy", "mdy", "ymd"] = "dmy"

    def column(self, name: str) -> Numbers:
        low, high = ((end - _EPOCH).days for end in (self.low, self.high))
        return Numbers(
            name=name, low=low, high=high, marks_missing=self.missing, date_order=self.order
        )


class _Categorical(Config):
    values: _Listed

    def column(self, name: str) -> Categories:
        return Categories(name=name, values=self.values)


class _Text(Config):
    encoder: str | None = None

    def column(self, name: str) -> Words | Embedded:
        if self.encoder:
            return Embedded(
                name=name, encoder=self.encoder, width=embed([""], self.encoder).shape[1]
            )
        return Words(name=name, buckets=BUCKETS)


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
    columns: dict[str, dict[str, Any]] = Field(default={})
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
    if not isinstance(content, Mapping) or not (content.get("columns") or content.get("mean")):
        raise InputError(f"{path} lists no columns; draft one with inspect --write-schema")
    try:
        found = _File.parse(content)
        columns = tuple(_column(name, dict(own)) for name, own in found.columns.items())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if len({name.casefold() for name in found.columns}) < len(columns):
        raise InputError(f"{path} lists a column twice, in two spellings")
    if found.range and (found.classes or not found.label):
        raise InputError(f"{path}: `range` needs `label`, and takes the place of `classes`")
    target = Target(**vars(found.range.column(str(found.label)))) if found.range else None
    encoding = Schema(
        columns=columns,
        mean=found.mean,
        deviation=found.deviation,
        target=target,
        missing=found.missing,
    )
    return Declared(
        encoding=encoding, label=found.label, classes=found.classes, groups=found.groups
    )


def _column(name: str, entry: dict[str, Any]) -> Encoded:
    if (kind := str(entry.pop("type", "")).strip().lower()) not in _TYPES:
        raise not_found(f"columns.{name}: type", kind, _TYPES)
    if unknown := entry.keys() - (keys := _TYPES[kind].model_fields):
        raise InputError(
            f"columns.{name}: a {kind} column takes {', '.join(keys)}, but not {min(unknown)!r}"
            + "; write numbers without commas" * min(unknown).isdigit()
        )
    return _TYPES[kind].parse(entry, f"columns.{name}").column(name)


def write_schema(dataset: Dataset, path: Path) -> None:
    """Ranges are rounded outwards, so that their ends are nobody's own values."""
    declared, content = declared_by(dataset), dict[str, Any]()
    if declared.label:
        content["label"] = declared.label
    if declared.classes:
        content["classes"] = _quoted(declared.classes)
    if target := dataset.schema.target:
        content["range"] = {key: end for key, end in _rounded(target).items() if key != "missing"}
    if dataset.schema.missing:
        content["missing"] = _quoted(dataset.schema.missing)
    if dataset.schema.mean:
        for name in ("mean", "deviation"):
            content[name] = [max(round(each), 1) for each in getattr(dataset.schema, name)]
    else:
        content["columns"] = _drafted(dataset)
        if declared.groups:
            content["groups"] = {name: _quoted(own) for name, own in declared.groups.items()}
    yaml, text = YAML(), io.StringIO()
    yaml.width = 100
    yaml.dump(content, text)
    write_text(path, _OPENING + text.getvalue())


def declared_by(dataset: Dataset) -> Declared:
    """What encoding read from that data."""
    label = dataset.column_of("label")
    groups = {
        name: tuple("" if each == "(missing)" else each for each in np.unique(values).tolist())
        for name, values in dataset.groups.items()
        if dataset.roles.get(name) not in ("label", "categorical")
    }
    return Declared(encoding=dataset.schema, label=label, classes=dataset.classes, groups=groups)


def _drafted(dataset: Dataset) -> CommentedMap:
    columns, start = CommentedMap(), 0
    for column in dataset.schema.columns:
        columns[column.name] = entry = CommentedMap(type=column.kind)
        if isinstance(column, Numbers):
            entry.update(_rounded(column))
            entry.fa.set_flow_style()
        elif isinstance(column, Embedded):
            entry["encoder"] = column.encoder
        elif isinstance(column, Categories):
            entry["values"] = _quoted(column.values)
            counts = dataset.features[:, start : start + len(column.values)].sum(axis=0)
            if rare := int((counts < _RARE).sum()):
                entry.yaml_add_eol_comment(f"{rare:,} of these have under {_RARE} rows", "type")
        start += len(column.is_indicator)
    return columns


def _rounded(column: Numbers) -> dict[str, Any]:
    if column.date_order:
        first, last = (_EPOCH + timedelta(end // 1) for end in (column.low, column.high))
        ends = {"low": date(first.year, 1, 1), "high": date(last.year, 12, 31)}
        return ends | {"missing": column.marks_missing, "order": column.date_order}
    span = column.high / 2 - column.low / 2 or abs(column.high) or 1
    step = 10.0 ** math.floor(math.log10(span / 2))
    low, high = math.floor(column.low / step + 1e-9), math.ceil(column.high / step - 1e-9)
    numbers = [float(f"{end * step:.15g}") for end in (low, high)]
    short = [int(each) if each.is_integer() and abs(each) < 1e15 else each for each in numbers]
    comma = {"decimal": ","} if column.decimal == "," else {}
    return {"low": short[0], "high": short[1], "missing": column.marks_missing, **comma}


def _quoted(values: tuple[str, ...]) -> CommentedSeq:
    listed = CommentedSeq(map(DoubleQuotedScalarString, values))
    if sum(map(len, values)) + 4 * len(values) < 80:
        listed.fa.set_flow_style()
    return listed
