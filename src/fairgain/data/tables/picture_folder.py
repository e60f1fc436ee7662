"""A folder with a subfolder of pictures for each class, read as a table of paths and labels."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from fairgain.data.config import DataConfig, TableOptions
from fairgain.data.images.pictures import is_picture
from fairgain.data.reading import RawTable
from fairgain.data.tables.cells import TEXT
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError

_PICTURE, _LABEL = "picture", "label"
_OF_THE_SYSTEM = ("thumbs.db", "desktop.ini")
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}
_AS_A_TABLE = "name a table of their paths, with --picture COL"


def names_in(folder: Path, files: list[Path]) -> list[str]:
    """Return each file's path from the folder, which is its id."""
    names = [each.relative_to(folder).as_posix() for each in files]
    for name in names:
        if name.encode(errors="replace").decode() != name:
            raise InputError(f"the name of {name!a} in {folder} is not UTF-8; rename the file")
    return names


def other_files_note(files: list[Path]) -> list[str]:
    """Return a note if some files are no pictures. Notes reach the report, so it names none."""
    count = sum(not is_picture(each) and each.name.lower() not in _OF_THE_SYSTEM for each in files)
    return [f"{count:,} file(s) are left out: they are not named as pictures"] if count else []


def read_picture_folder(folder: Path, files: list[Path], settings: DataConfig) -> RawTable:
    """Return the table. A picture's class is the first folder of its path."""
    _refuse_table_options(folder, settings)
    every_name = names_in(folder, list(filter(is_picture, files)))
    names, notes = [name for name in every_name if "/" in name], other_files_note(files)
    if loose := len(every_name) - len(names):
        notes.append(f"{loose:,} picture(s) are left out: they lie in no class's subfolder")
    labels = [name.partition("/")[0] for name in names]
    _check_classes(folder, sorted(set(labels)))
    paths = [str(folder.absolute() / name) for name in names]
    columns = {_PICTURE: pa.array(paths, TEXT), _LABEL: pa.array(labels, TEXT)}
    roles = {"picture": _PICTURE, "label": _LABEL, "categorical": (_LABEL,)}
    settings = settings.model_copy(update=roles | {"task": "classification"})
    return RawTable(Table(columns, np.array(names), tuple(notes)), settings)


def _check_classes(folder: Path, classes: list[str]) -> None:
    if not classes:
        raise InputError(
            f"the pictures in {folder} have no classes; give each class a subfolder, or "
            + _AS_A_TABLE
        )
    if len(classes) == 1:
        raise InputError(
            f"all pictures of {folder} are in {classes[0]}, which makes one class; name the folder "
            f"that has a subfolder for each class, or {_AS_A_TABLE}"
        )
    if {name.lower() for name in classes} <= _SPLITS:
        raise InputError(
            f"the subfolders of {folder} are {' and '.join(classes)}, which look like parts of a "
            "data set and not like classes; name one of them"
        )


def _refuse_table_options(folder: Path, settings: DataConfig) -> None:
    given = [name for name in (*TableOptions.model_fields, "user") if getattr(settings, name)]
    if settings.label not in (None, _LABEL):
        given.append("label")
    if settings.task == "regression":
        given.append("task")
    if any(name.strip().lower() != _LABEL for name in settings.groups):
        given.append("group")
    if given:
        raise InputError(
            f"{folder} is a folder of pictures, whose classes are its subfolders; leave out the "
            f"option {given[0]!r}, or {_AS_A_TABLE}"
        )
