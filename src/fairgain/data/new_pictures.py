"""The pictures that a model is asked about, each with its name."""

import base64
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from fairgain.data.given import new_table
from fairgain.data.images.pictures import Picture, is_picture
from fairgain.data.reading import list_files
from fairgain.data.schema import Pictures, Schema
from fairgain.data.tables.picture_column import files_in, picture_features, with_whole_paths
from fairgain.data.tables.picture_folder import names_in, other_files_note
from fairgain.errors import InputError

NAME = "picture"
"""Of the answers' column that names each picture."""
_AT_ONCE = 4096


@dataclass(frozen=True)
class NewPictures:
    names: Sequence[str]
    pictures: Sequence[Picture]
    notes: Sequence[str] = ()

    @property
    def index(self) -> pd.Index:
        return pd.Index(self.names, name=NAME)

    def batches(self, schema: Schema, shape: tuple[int, ...]) -> Iterator[NDArray[Any]]:
        """Yield the input of a model of that schema and shape. There is always one part."""
        for start in range(0, len(self.pictures) or 1, _AT_ONCE):
            part = self.pictures[start : start + _AT_ONCE]
            yield picture_features(part, schema.image_encoder, shape)


def find_pictures(data: Any, options: Mapping[str, Any], schema: Schema) -> NewPictures | None:
    """Return the pictures that `data` stands for, or None if the model is to read it otherwise.

    It may be a folder, a picture's file, a list of files, or a table with a column of paths.
    """
    if isinstance(data, NewPictures):
        return data
    column = options.get("picture")
    if schema.columns and not schema.pictures:
        if column:
            raise InputError("the model takes no pictures; leave out --picture")
        return None
    if isinstance(data, list | tuple) and all(isinstance(each, str | os.PathLike) for each in data):
        return NewPictures(list(map(os.fspath, data)), list(map(Path, data)))
    if not isinstance(data, pd.DataFrame | str | os.PathLike):
        return None
    folder = Path()
    if not isinstance(data, pd.DataFrame):
        path = Path(data).expanduser()
        if found := _in_files(path):
            return found
        if schema.pictures and path.is_dir():
            raise InputError(f"the folder {path} holds no pictures")
        folder = path.parent
    if schema.pictures:
        column = column or schema.pictures.name
    return _in_table(data, options, column, folder) if column else None


def sent_pictures(cells: Sequence[Any]) -> NewPictures:
    """Return the pictures of a request. It may hold no paths, which would open a server's files."""
    try:
        contents = [each if isinstance(each, bytes) else _decoded(each) for each in cells]
    except (ValueError, AttributeError):
        raise InputError("send each picture as its file's bytes in base64, not as a path") from None
    return NewPictures([str(row) for row in range(len(contents))], contents)


def _in_files(path: Path) -> NewPictures | None:
    files = list_files(path)
    if not (pictures := list(filter(is_picture, files))):
        return None
    names = names_in(path if path.is_dir() else path.parent, pictures)
    return NewPictures(names, pictures, other_files_note(files))


def _in_table(data: Any, options: Mapping[str, Any], column: str, folder: Path) -> NewPictures:
    table, _ = new_table(data, options, Schema(columns=(Pictures(name=column, encoder=None),)))
    try:
        table = with_whole_paths(table, column, folder)
    except InputError as error:
        raise InputError(f"{error}; --picture names the column of paths") from None
    return NewPictures(table.ids.tolist(), files_in(table, column), table.notes)


def _decoded(text: str) -> bytes:
    return base64.b64decode("".join(text.split()), validate=True)
