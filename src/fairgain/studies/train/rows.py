"""The rows of a model for use, as they are read, capped and encoded."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.data.config import DataConfig, PrivateReading, TableConfig
from fairgain.data.dataset import Dataset
from fairgain.data.given import Given, read_given, source_of
from fairgain.data.reading import RawTable
from fairgain.data.schema import Declared, Schema
from fairgain.data.sources import as_declared
from fairgain.data.tables.categories import keys_of, read_ids
from fairgain.data.tables.columns import text_for
from fairgain.data.tables.encode import encode_table, given_kinds, label_and_user, open_columns
from fairgain.data.tables.picture_column import PIXEL_DEVIATION, PIXEL_MEAN
from fairgain.progress import Progress
from fairgain.release.ledger import Ledger, secret_generator
from fairgain.release.private_schema import Open, complete_schema, image_classes
from fairgain.studies.prepare import data_config
from fairgain.studies.train.config import TrainConfig


@dataclass(frozen=True)
class TableRows:
    raw: RawTable

    def __len__(self) -> int:
        return len(self.raw.table)

    @property
    def people(self) -> NDArray[np.str_]:
        """Each row's person."""
        table, settings = self.raw.table, self.raw.settings
        _, user = label_and_user(table, settings)
        if user is None:
            return table.ids
        return read_ids(table.cells(user), user in self._left(None).literal, []).by_row()

    @property
    def contents(self) -> pd.DataFrame:
        """Its cells, without the case and spelling that a copy of the table may have lost."""
        cells = map(self.raw.table.cells, self.raw.table.columns)
        return pd.DataFrame(
            {each.name.casefold(): pd.Index(keys_of(each.values))[each.codes] for each in cells}
        )

    def where(self, kept: NDArray[np.bool_], note: str) -> "TableRows":
        return TableRows(replace(self.raw, table=self.raw.table.where(kept, note)))

    def with_two_groups(self, declared: Declared | None, name: str) -> "TableRows":
        """Return them with that column read as categories, if nothing else says how to read it."""
        table = self.raw.table
        if (found := table.find(name)) not in self._left(declared).columns:
            return self
        return TableRows(replace(self.raw, table=replace(table, nominal=table.nominal | {found})))

    def with_its_text(self, declared: Declared | None) -> Declared:
        """Return the schema with a language model's one column, which takes nothing from rows."""
        table, settings = self.raw.table, self.raw.settings
        kinds = given_kinds(table, settings, *label_and_user(table, settings))
        columns = tuple(text_for(name, settings) for name, kind in kinds.items() if kind == "text")
        declared = declared or Declared(encoding=Schema())
        encoding = declared.encoding.model_copy(update={"columns": columns})
        return declared.model_copy(update={"encoding": encoding, "open": {}})

    def open_columns(self, declared: Declared | None) -> int | None:
        """Return how many columns are still to be described, or None if nothing at all is."""
        return len(left.columns) if (left := self._left(declared)) else None

    def chosen_schema(
        self, declared: Declared | None, ledger: Ledger, mu: float, *, needs_ranges: bool = True
    ) -> Declared:
        """Return the schema, with whatever it leaves open chosen privately."""
        table, settings, left = self.raw.table, self.raw.settings, self._left(declared)
        declared = declared or Declared(encoding=Schema())
        missing = tuple(dict.fromkeys(settings.missing + declared.encoding.missing))
        table = table.without(missing, but=label_and_user(table, settings)[1])
        left = replace(left, needs_ranges=needs_ranges)
        if settings.read_by:  # It learns no quantity, so nothing is spent on a label's range.
            settings = settings.model_copy(update={"task": "classification"})
        return complete_schema(table, declared, left, settings, ledger, mu)

    def encoded(self, declared: Declared | None) -> Dataset:
        """Return the rows under that schema. Whatever it leaves open is read from them."""
        return encode_table(self.raw.table, self.raw.settings, declared=declared)

    def _left(self, declared: Declared | None) -> Open:
        table, settings = self.raw.table, self.raw.settings
        label, user = label_and_user(table, settings)
        kinds = given_kinds(table, settings, label, user)
        wanted = [n for n in table.columns if n not in (label, user) and kinds.get(n) != "ignore"]
        groups = dict.fromkeys(table.find(name, "group column") for name in settings.groups)
        return Open(
            label=None if label and declared and declared.describes(label) else label,
            columns=open_columns(table, wanted, kinds, declared),
            groups=[n for n in groups if n != label and not (declared and declared.values_of(n))],
            literal=frozenset(name for name, kind in kinds.items() if kind == "categorical"),
        )


@dataclass(frozen=True)
class ImageRows:
    images: Dataset
    settings: TableConfig

    def __len__(self) -> int:
        return len(self.images)

    @property
    def people(self) -> NDArray[np.str_]:
        return self.images.users

    @property
    def contents(self) -> pd.DataFrame:
        return pd.DataFrame({"image": [hash(each.tobytes()) for each in self.images.features]})

    def where(self, kept: NDArray[np.bool_], note: str) -> "ImageRows":
        images = self.images
        own = vars(images.records(np.flatnonzero(kept)))
        images = replace(images, **own, users=images.users[kept], notes=(*images.notes, note))
        return replace(self, images=images)

    def open_columns(self, declared: Declared | None) -> int | None:
        return None if declared and declared.is_complete else 0

    def chosen_schema(
        self, declared: Declared | None, ledger: Ledger, mu: float, *, needs_ranges: bool = True
    ) -> Declared:
        """Return the schema, with fixed constants and private classes where it has none."""
        declared, channels = declared or Declared(encoding=Schema()), self.images.features.shape[1]
        fixed = {"mean": (PIXEL_MEAN,) * channels, "deviation": (PIXEL_DEVIATION,) * channels}
        stated = declared.encoding.model_dump(include=set(fixed), exclude_defaults=True)
        return Declared(
            encoding=declared.encoding.model_copy(update=fixed | stated),
            classes=declared.classes or image_classes(self._names.tolist(), ledger, mu),
        )

    def encoded(self, declared: Declared | None) -> Dataset:
        rows = self
        if (
            declared
            and declared.classes
            and not (kept := np.isin(self._names, declared.classes)).all()
        ):
            note = f"{(~kept).sum():,} of the images are left out: the schema lacks their class"
            rows = self.where(kept, note)
        images = rows.images
        if declared and declared.classes:
            present, labels = np.unique(rows._names, return_inverse=True)
            images = replace(images, classes=tuple(present.tolist()), labels=labels)
        images = as_declared(images, declared) if declared else images
        return replace(images, groups={"label": rows._names} if self.settings.groups else {})

    @property
    def _names(self) -> NDArray[np.str_]:
        return np.array(self.images.classes)[self.images.labels]


GivenRows = TableRows | ImageRows


def read_rows(data: Given, config: TrainConfig, progress: Progress, **changes: object) -> GivenRows:
    """Read the table or the images. Unless their values are public, no row sways another."""
    kind = DataConfig if config.public_values else PrivateReading
    settings = data_config(config).part(kind, source=source_of(data), **changes)
    found = read_given(data, settings, progress)
    return TableRows(found) if isinstance(found, RawTable) else ImageRows(found, settings)


def capped(rows: GivenRows, most: int) -> GivenRows:
    """Return at most so many rows of each person. Each row's own draw decides which stay."""
    draws = pd.Series(secret_generator().random(len(rows)))
    if (kept := (draws.groupby(rows.people).rank(method="first") <= most).to_numpy()).all():
        return rows
    note = f"{(~kept).sum():,} of the rows are left out, so that nobody has more than {most:,}"
    return rows.where(kept, note)
