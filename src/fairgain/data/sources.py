"""Finding the data that a name or a path stands for, and choosing its reader."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from fairgain.data.config import DataConfig, TableOptions
from fairgain.data.dataset import Dataset
from fairgain.data.images.idx import find_idx, read_idx
from fairgain.data.images.npz import find_npz, read_npz
from fairgain.data.images.pictures import is_picture
from fairgain.data.named.adult import find_adult, read_adult
from fairgain.data.named.catalog import CATALOG, folder_of, how_to_get
from fairgain.data.named.celeba import find_celeba, read_celeba
from fairgain.data.named.femnist import find_femnist, read_femnist
from fairgain.data.named.texas import find_texas, read_texas
from fairgain.data.reading import RawTable, Request, list_files
from fairgain.data.schema import Declared
from fairgain.data.tables.encode import encode_table
from fairgain.data.tables.picture_column import with_whole_paths
from fairgain.data.tables.picture_folder import read_picture_folder
from fairgain.data.tables.schema_file import read_schema
from fairgain.data.tables.table import read_table
from fairgain.errors import InputError
from fairgain.progress import Progress

_Find = Callable[[list[Path]], list[Path]]
_Read = Callable[[list[Path], Request], RawTable | Dataset]
# For each reader, a function that picks its files among those of a source, and one that reads them.
_READERS: dict[str, tuple[_Find, _Read]] = {
    "Adult": (find_adult, read_adult),
    "FEMNIST": (find_femnist, read_femnist),
    "CelebA": (find_celeba, read_celeba),
    "Texas": (find_texas, read_texas),
    "IDX": (find_idx, read_idx),
    ".npz": (find_npz, read_npz),
}
_TABLES = ("Adult", "Texas")


def load_dataset(
    settings: DataConfig, progress: Progress | None = None, *, need_label: bool = True
) -> Dataset:
    return replace(load_with_table(settings, progress, need_label=need_label), table=None)


def load_with_table(
    settings: DataConfig, progress: Progress | None = None, *, need_label: bool = True
) -> Dataset:
    found = read_source(settings, progress)
    if isinstance(found, RawTable):
        return encode_table(found.table, found.settings, need_label=need_label)
    if settings.schema_file is not None:
        found = as_declared(found, read_schema(settings.schema_file))
    groups = {"label": np.array(found.classes)[found.labels]} if settings.groups else {}
    return replace(found, groups=groups)


def read_source(settings: DataConfig, progress: Progress | None = None) -> RawTable | Dataset:
    """Return the source's table, or its images. Neither is fitted to a schema yet."""
    path = locate(settings.source)
    files = list_files(path)
    found = {name: own for name, (find, _) in _READERS.items() if (own := find(files))}
    if len(found) > 1:
        examples = " and ".join(f"{name} ({own[0]})" for name, own in found.items())
        raise InputError(f"the folder {path} holds {examples}; name one's folder or file")
    for name, own in found.items():
        if name not in _TABLES:
            _refuse_table_options(name, settings)
        return _READERS[name][1](own, Request(settings, progress or Progress(quiet=True)))
    if any(map(is_picture, files)) and settings.source not in CATALOG:
        if settings.model_columns:
            raise InputError(f"the model takes a table, but {path} holds pictures")
        if not path.is_dir():
            raise InputError(
                f"{path} is one picture; name a folder with a subfolder for each class"
            )
        return read_picture_folder(path, files, settings)
    if path.is_dir():
        named = settings.source in CATALOG
        advice = how_to_get(settings.source) if named else "name the table's file"
        raise InputError(f"the folder {path} holds no known data set; {advice}")
    settings = with_schema(settings)
    table = with_whole_paths(read_table(path, settings), settings.picture, path.parent)
    return RawTable(table, settings)


def with_schema(settings: DataConfig) -> DataConfig:
    """Return the options, with the label and the layout of their schema where they name none."""
    if settings.schema_file is None:
        return settings
    declared = read_schema(settings.schema_file)
    own = {"label": declared.label, **declared.layout}
    unsaid = {name: value for name, value in own.items() if getattr(settings, name) is None}
    return settings.model_copy(update=unsaid)


def _refuse_table_options(name: str, settings: DataConfig) -> None:
    if settings.model_columns:
        raise InputError(f"the model takes a table, but {settings.source} holds images")
    if settings.tokenizer:
        raise InputError(f"{name} holds images, and a language model reads a table's text")
    for option in (*TableOptions.model_fields, "encoder"):
        if getattr(settings, option):
            raise InputError(f"{name} holds images, not a table; leave out the option {option!r}")
    if settings.task == "regression":
        raise InputError(f"{name} holds images, whose labels are classes")
    for group in settings.groups:
        if group.strip().lower() != "label":
            raise InputError(f"{name} holds images, whose only group is 'label', not {group!r}")


def as_declared(images: Dataset, declared: Declared) -> Dataset:
    """Return the images under the schema's constants and classes, or else under their own."""
    schema, channels = declared.encoding, images.features.shape[1]
    if not (schema.mean or schema.deviation or schema.columns):
        schema = images.schema
    if not len(schema.mean) == len(schema.deviation) == channels:
        raise InputError(f"the schema needs a mean and a deviation for {channels} channel(s)")
    classes = declared.classes or images.classes
    for name in set(images.classes) - set(classes):
        raise InputError(f"the schema's classes lack {name!r}")
    numbers = np.array([classes.index(name) for name in images.classes], np.int64)
    return replace(images, labels=numbers[images.labels], classes=classes, schema=schema)


def locate(source: str) -> Path:
    if source in CATALOG and (folder := folder_of(source)):
        return folder / CATALOG[source].table
    if (path := Path(source).expanduser()).exists():
        return path
    if source in CATALOG:
        raise InputError(f"the data set {source} is missing; {how_to_get(source)}")
    raise InputError(
        f"data {source!r} not found; give a file, a folder or one of: {', '.join(CATALOG)}"
    )
