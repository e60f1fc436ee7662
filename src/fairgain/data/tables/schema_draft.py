"""The draft of a schema file. Whatever the rows showed stands in a comment, to be enabled."""

import json
import math
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from fairgain.data.config import COLUMN_KINDS, Roles
from fairgain.data.dataset import Dataset
from fairgain.data.schema import Categories, Embedded, Encoded, Numbers
from fairgain.data.tables.schema_file import EPOCH, LAYOUT, declared_by
from fairgain.data.tables.text_table import Table

_RARE = 10
_OPENING = """\
# A draft. The comments come from your data, and are not private. To declare one public, delete the
# first # of its line. Before that, widen a range to what is possible, and delete values that name
# somebody. `train` chooses privately whatever has no value. A column that you delete is left out.
# A number outside its range is moved to the nearer end. A category that is not listed counts as
# none, and "" stands for a gap. Rows of a class that is not listed are left out.
"""


def draft_schema(dataset: Dataset, settings: Roles) -> str:
    """Return the file's text. Only the header's names and the user's own options are enabled."""
    declared, lines = declared_by(dataset), []
    if declared.label:
        lines.append(_stated("label", declared.label))
    if declared.classes:
        lines.append(_offered("classes", declared.classes))
    if target := dataset.schema.target:
        ends = {key: end for key, end in _rounded(target).items() if key != "missing"}
        lines.append(_offered("range", ends))
    if dataset.schema.missing:
        lines.append(_stated("missing", dataset.schema.missing))
    if (table := dataset.table) is None:
        for name in ("mean", "deviation"):
            values = [max(round(each), 1) for each in getattr(dataset.schema, name)]
            lines.append(_offered(name, values))
    else:
        lines += [*_layout(table, settings), "columns:"]
        lines += [f"  {line}" for line in _columns(dataset, table, settings)]
    if table is not None and declared.groups:
        lines += ["groups:", *(f"  {_offered(*group)}" for group in declared.groups.items())]
    return _OPENING + "\n".join(lines) + "\n"


def _layout(table: Table, settings: Roles) -> Iterator[str]:
    for name in LAYOUT:
        if (given := getattr(settings, name)) is not None:
            yield _stated(name, given)
        elif (found := getattr(table, name, None)) is not None:
            yield _offered(name, found)


def _columns(dataset: Dataset, table: Table, settings: Roles) -> Iterator[str]:
    """Yield a line for each column that the options leave in, as one row can sway a guess."""
    if pictures := dataset.schema.pictures:
        yield f"{_text(pictures.name)}:  # # --picture and --encoder say how it is read."
        return
    kinds = {table.find(name): kind for kind in COLUMN_KINDS for name in getattr(settings, kind)}
    encoded, start = {}, 0
    for column in dataset.schema.columns:
        encoded[column.name] = column, start
        start += len(column.is_indicator)
    for name in table.all_names or table.columns:
        if dataset.roles.get(name) in ("label", "user") or kinds.get(name) == "ignore":
            continue
        if name not in encoded:
            yield f"{_text(name)}:  # # It seems to hold nothing to learn from."
            continue
        column, start = encoded[name]
        if name not in kinds:
            line = _offered(name, _entry(column))
        elif column.kind == "text":
            line = _stated(name, _entry(column))
        else:
            line = f"{_text(name)}: {{type: {column.kind}}}  # # Or: {_text(_entry(column))}"
        if isinstance(column, Categories):
            counts = dataset.features[:, start : start + len(column.values)].sum(axis=0)
            if rare := int((counts < _RARE).sum()):
                line += f"  # {rare:,} of these have under {_RARE} rows"
        yield line


def _entry(column: Encoded) -> dict[str, Any]:
    entry: dict[str, Any] = {"type": column.kind}
    if isinstance(column, Numbers):
        return entry | _rounded(column)
    if isinstance(column, Categories):
        return entry | {"values": column.values}
    return entry | {"encoder": column.encoder} if isinstance(column, Embedded) else entry


def _rounded(column: Numbers) -> dict[str, Any]:
    """Return the range rounded outwards, so that its ends are nobody's own values."""
    if column.date_order:
        first, last = (EPOCH + timedelta(end // 1) for end in (column.low, column.high))
        ends = {"low": f"{first.year:04}-01-01", "high": f"{last.year:04}-12-31"}
        order = {} if column.order_assumed else {"order": column.date_order}
        return ends | {"missing": column.marks_missing} | order
    span = column.high / 2 - column.low / 2 or abs(column.high) or 1
    step = 10.0 ** math.floor(math.log10(span / 2))
    low, high = math.floor(column.low / step + 1e-9), math.ceil(column.high / step - 1e-9)
    numbers = [float(f"{end * step:.15g}") for end in (low, high)]
    short = [int(each) if each.is_integer() and abs(each) < 1e15 else each for each in numbers]
    comma = {"decimal": ","} if column.decimal == "," else {}
    return {"low": short[0], "high": short[1], "missing": column.marks_missing, **comma}


def _stated(key: str, value: Any) -> str:
    return f"{_text(key)}: {_text(value)}"


def _offered(key: str, value: Any) -> str:
    return f"{_text(key)}:  # {_text(value)}"


def _text(value: Any) -> str:
    """Return it as YAML on one line, as a line break would end the comment that holds it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_text(each)}" for key, each in value.items()) + "}"
    if isinstance(value, str) and value.isascii() and value.isidentifier():
        return value
    text = json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in text)
