"""From a table to a data set."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fairgain.data import limits
from fairgain.data.config import COLUMN_KINDS, TableConfig
from fairgain.data.dataset import Dataset
from fairgain.data.schema import Declared, Schema, Tokens
from fairgain.data.tables.categories import read_categories, read_ids
from fairgain.data.tables.cells import TEXT, Cells, rewrite
from fairgain.data.tables.columns import Column, ColumnReader
from fairgain.data.tables.doubts import giveaways, identifiers
from fairgain.data.tables.features import as_features
from fairgain.data.tables.labels import Labelled, read_labels
from fairgain.data.tables.listed import listed_columns
from fairgain.data.tables.picture_column import files_in, picture_features, picture_schema
from fairgain.data.tables.schema_file import read_schema
from fairgain.data.tables.text_table import Table
from fairgain.data.tables.tokens import too_long
from fairgain.errors import CHECK, InputError, Problems
from fairgain.files import digest

_LONGEST_SHOWN = 80


def encode_table(
    table: Table,
    settings: TableConfig,
    *,
    need_label: bool = True,
    declared: Declared | None = None,
) -> Dataset:
    """Without a `user` column, each row is a person. Without a label, there are no classes.
    With a schema, from `declared` or from its file, each row is encoded by itself."""
    if declared is None and settings.schema_file is not None:
        declared = read_schema(settings.schema_file)
    if declared and settings.label is None:
        settings = settings.model_copy(update={"label": declared.label})
    label, user = label_and_user(table, settings, need_label=need_label)
    kinds = given_kinds(table, settings, label, user)
    if settings.encoder and not (declared or settings.picture or "text" in kinds.values()):
        raise InputError("--encoder embeds the columns that --text or --picture names; name one")
    literal = {name for name, kind in kinds.items() if kind == "categorical"}
    groups = [table.find(name, "group column") for name in settings.groups]
    missing = tuple(
        dict.fromkeys(settings.missing + (declared.encoding.missing if declared else ()))
    )
    table, problems = table.without(missing, but=user), Problems()
    found = Labelled(table, np.zeros(len(table), np.int64))
    if label:
        with problems.gathering():
            known = declared if declared and declared.describes(label) else None
            found = read_labels(table, label, settings, known, literal=label in literal)
    table, target = found.table, found.cells
    notes, users = [*table.notes, *found.notes], table.ids
    if missing and not table.blanked:
        notes.append(f"no cell holds {' or '.join(map(repr, missing))}, which --missing names")
    if user:
        with problems.gathering():
            users = read_ids(table.cells(user), user in literal, notes).by_row()
    others = {name: role for name, role in ((label, "label"), (user, "user")) if name}
    wanted = [name for name in table.columns if name not in others and kinds.get(name) != "ignore"]
    columns, reader = list[Column](), ColumnReader(table, settings, notes)
    guessed = open_columns(table, wanted, kinds, declared)
    if declared and not settings.picture:
        with problems.gathering():
            listed = {name: kinds.get(name) for name in wanted if name not in guessed}
            columns = listed_columns(table, declared.encoding, listed, notes)
    for name, kind in guessed.items():
        with problems.gathering():
            columns += filter(None, [reader.read(name, kind)])
    problems.report()
    if not (columns or settings.picture):
        raise InputError("; ".join(["the table has no column to learn from", *notes]))
    if settings.picture:
        schema, files = picture_schema(table, settings), files_in(table, settings.picture)
    else:
        schema, files = Schema(columns=tuple(column for column, _ in columns)), []
        notes[:0] = [
            *_cut_texts(columns),
            *(giveaways(columns, found) if label else ()),
            *identifiers(table, columns, [] if user else wanted, set(kinds)),
        ]
    schema = schema.model_copy(update={"target": found.target, "missing": missing})
    roles = dict.fromkeys(table.columns, "ignored") | others
    roles |= {column.name: column.kind for column in schema.columns}
    grouped = {
        name: _group(
            target if target and name == label else table.cells(name), name in literal, notes
        )
        for name in groups
    }
    if schema.pictures:
        features = picture_features(files, schema.image_encoder)
    else:
        features = as_features(columns, len(table))
    return Dataset(
        features,
        found.labels,
        users,
        tuple(target.values.to_pylist()) if target else (),
        schema,
        notes=tuple(dict.fromkeys(notes)),
        groups=grouped,
        values=_raw_values(table, schema) if settings.show_values else {},
        roles=roles,
        table=table,
        picture_files=tuple(files) if settings.show_values else (),
    )


def label_and_user(
    table: Table, settings: TableConfig, *, need_label: bool = True
) -> tuple[str | None, str | None]:
    """Return the names of those two columns, as the table spells them."""
    if len(table) == 0:
        raise InputError("the table has no rows")
    if need_label and settings.label is None and not settings.read_by:
        names = ", ".join(list(table.columns)[:30])
        raise InputError(f"say which column to predict with --label; the columns are {names}")
    label, user = (
        None if name is None else table.find(name, f"{role} column")
        for role, name in (("label", settings.label), ("user", settings.user))
    )
    return label, user


def open_columns(
    table: Table, wanted: list[str], kinds: dict[str, str], declared: Declared | None
) -> dict[str, str | None]:
    """Return the `wanted` columns that are not declared but may be used, and their stated types."""
    if declared is None:
        return {name: kinds.get(name) for name in wanted}
    dropped = set(table.all_names) - set(table.columns)
    listed = {
        table.find(name, "the schema's column"): kind
        for name, kind in declared.open.items()
        if name not in dropped
    }
    return {name: kinds.get(name, kind) for name, kind in listed.items() if name in wanted}


def given_kinds(
    table: Table, settings: TableConfig, label: str | None, user: str | None
) -> dict[str, str]:
    if label and label == user:
        raise InputError(f"column {label!r} cannot be both the label and the user")
    kinds: dict[str, str] = {}
    for kind in COLUMN_KINDS:
        for given in getattr(settings, kind):
            name = table.find(given, f"{kind}: column")
            if kinds.setdefault(name, kind) != kind:
                raise InputError(f"column {name!r} is under both --{kinds[name]} and --{kind}")
            if name in (label, user) and kind != "categorical":
                role = "label" if name == label else "user"
                raise InputError(f"column {name!r} is the {role}, so it cannot be under --{kind}")
    if settings.picture:
        return _for_pictures(table, kinds, settings, label, user)
    return _for_a_language_model(table, kinds, settings, label, user) if settings.read_by else kinds


def _for_pictures(
    table: Table, kinds: dict[str, str], settings: TableConfig, label: str | None, user: str | None
) -> dict[str, str]:
    """Return the kinds with no column left to guess, as the options say how pictures are read."""
    if settings.read_by:
        raise InputError("a language model reads text; for pictures, name the model with --encoder")
    if (name := table.find(str(settings.picture), "picture column")) in (label, user):
        raise InputError(f"column {name!r} holds the pictures, so it is neither label nor user")
    for name, kind in kinds.items():
        if kind in ("numeric", "date", "text"):
            raise InputError(
                f"a model of pictures reads no other column; leave out --{kind} {name}"
            )
    return kinds | dict.fromkeys((n for n in table.columns if n not in (label, user)), "ignore")


def _for_a_language_model(
    table: Table, kinds: dict[str, str], settings: TableConfig, label: str | None, user: str | None
) -> dict[str, str]:
    """Return the kinds with all but the one text ignored."""
    if list(kinds.values()).count("text") != 1:
        names = ", ".join(list(table.columns)[:30])
        raise InputError(f"a language model reads one column; name it with --text, out of {names}")
    if settings.encoder:
        raise InputError("a language model reads the text itself; leave out --encoder")
    others = (n for n in table.columns if n not in (label, user) and kinds.get(n) != "text")
    return kinds | dict.fromkeys(others, "ignore")


def _cut_texts(columns: list[Column]) -> list[str]:
    """Return a note if a language model misses the end of some texts."""
    column, cells = columns[0]
    if not (isinstance(column, Tokens) and isinstance(cells, Cells)):
        return []
    if not (count := too_long(cells.values.to_pylist(), column)[cells.codes].sum()):
        return []
    return [
        f"{CHECK}the texts: {count:,} of {len(cells.codes):,} are cut to {column.max_tokens:,} "
        "tokens, and the rest of them is neither learnt nor audited; --set max_tokens=N keeps more"
    ]


def _raw_values(table: Table, schema: Schema) -> dict[str, NDArray[np.str_]]:
    if schema.pictures:
        return {schema.pictures.name: table.ids}
    return {column.name: _shown(table.cells(column.name)) for column in schema.columns}


def _group(cells: Cells, literal: bool, notes: list[str]) -> NDArray[np.str_]:
    cells = read_categories(cells, literal, notes)
    if len(cells.values) > limits.MAX_CATEGORIES:
        raise InputError(
            f"group column {cells.name!r} has {len(cells.values):,} values, over the limit of "
            f"{limits.MAX_CATEGORIES:,}; group by a column that many people share"
        )
    return _shown(replace(cells, values=rewrite(cells.values, "^$", "(missing)")))


def _shown(cells: Cells) -> NDArray[np.str_]:
    """Every row of the array takes the room of the longest value, so long ones are cut."""
    return replace(cells, values=pa.array(map(_cut, cells.values.to_pylist()), TEXT)).by_row()


def _cut(value: str) -> str:
    """A hash at its end keeps it apart from others that start alike."""
    if len(value) <= _LONGEST_SHOWN:
        return value
    return f"{value[: _LONGEST_SHOWN - 24]}…{value[-14:]} #{digest(value)[:7]}"
