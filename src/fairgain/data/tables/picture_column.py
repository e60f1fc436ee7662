"""A table's column of pictures: from its paths to the model's input."""

import os
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fairgain.data import limits
from fairgain.data.config import Roles
from fairgain.data.images.pictures import Picture, open_picture, pixels_of
from fairgain.data.schema import ImageEncoder, Pictures, Schema
from fairgain.data.tables.cells import TEXT
from fairgain.data.tables.picture_encoder import embed_picture, image_encoder
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError
from fairgain.progress import Progress

PIXEL_MEAN, PIXEL_DEVIATION = 127.5, 64.0
"""What networks standardise by, where that must not depend on the data."""
_SHAPE = (3, 32, 32)
_FEWEST_WITH_PROGRESS = 100


def with_whole_paths(table: Table, column: str | None, folder: Path) -> Table:
    """Return the table with that column's paths starting from the folder, and as its rows' ids."""
    if column is None:
        return table
    name, folder = table.find(column, "picture column"), folder.absolute()
    written = [each.strip().replace("\\", "/") for each in table.columns[name].to_pylist()]
    whole = pa.array([_as_on_disk(folder, each) if each else "" for each in written], TEXT)
    columns = table.columns | {name: whole}
    return replace(table, columns=columns, ids=np.array(written, dtype=str), original=None)


def _as_on_disk(folder: Path, written: str) -> str:
    """Return the file's whole path. macOS takes é and e with an accent for one name, so a table
    from there may spell it the other way."""
    if written.isascii():
        return str(folder / written)
    spellings = [written, *(unicodedata.normalize(form, written) for form in ("NFC", "NFD"))]
    paths = [str(folder / each) for each in spellings]
    return next(filter(os.path.exists, paths), paths[0])


def files_in(table: Table, column: str) -> list[Path]:
    """Return each row's file. The text is not tidied, as a name may hold two spaces in a row."""
    name = table.find(column, "picture column")
    paths = table.columns[name].to_pylist()
    if "" in paths:
        cells = table.cells(name)
        place = cells.place(np.array(cells.values.to_pylist()) == "")
        raise InputError(f"column {name!r} names no picture in {place}; fill or delete that row")
    return list(map(Path, paths))


def picture_schema(table: Table, options: Roles) -> Schema:
    """Return how the options encode the pictures, which takes nothing from the rows."""
    name = table.find(str(options.picture), "picture column")
    if options.encoder:
        return Schema(columns=(Pictures(name=name, encoder=image_encoder(options.encoder)),))
    channels = _SHAPE[0]
    return Schema(
        columns=(Pictures(name=name, encoder=None),),
        mean=(PIXEL_MEAN,) * channels,
        deviation=(PIXEL_DEVIATION,) * channels,
    )


def picture_features(
    pictures: Sequence[Picture], encoder: ImageEncoder | None, shape: tuple[int, ...] = _SHAPE
) -> NDArray[Any]:
    """Return each picture's vector, or without an encoder its pixels in that shape."""
    if encoder is None:
        features = np.empty((len(pictures), *shape), np.uint8)
        for row, picture in enumerate(_with_progress(pictures, "read pictures")):
            features[row] = pixels_of(open_picture(picture), shape)
        return features
    limits.check_batch(len(pictures), encoder.width)
    for picture in _with_progress(pictures, "check pictures"):  # Embedding can take hours.
        open_picture(picture)
    vectors = np.empty((len(pictures), encoder.width), np.float32)
    for row, picture in enumerate(_with_progress(pictures, "embed pictures")):
        vectors[row] = embed_picture(open_picture(picture), encoder.model, encoder.revision)
    return vectors


def _with_progress(pictures: Sequence[Picture], label: str) -> Iterator[Picture]:
    is_shown = len(pictures) >= _FEWEST_WITH_PROGRESS and sys.stderr.isatty()
    with Progress(quiet=not is_shown).task(label, len(pictures)) as advance:
        for picture in pictures:
            yield picture
            advance(1)
