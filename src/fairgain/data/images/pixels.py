"""From batches of images to a Dataset whose pixels lie on disk."""

import hashlib
import io
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from fairgain.data.dataset import Dataset, Rows
from fairgain.data.limits import MAX_CLASSES
from fairgain.data.reading import reading
from fairgain.data.schema import Schema
from fairgain.errors import InputError, RunError

BATCH = 256
Pixels = NDArray[np.uint8]
"""Of shape (rows, channels, height, width)."""


@dataclass(frozen=True)
class Batch:
    pixels: Pixels
    labels: Sequence[int] | NDArray[np.int64]
    users: Sequence[str]


def decode(content: bytes, mode: Literal["L", "RGB"], side: int, name: str) -> Pixels:
    """An image file as (channels, side, side)."""
    with reading(name, "an image"):
        try:
            image = Image.open(io.BytesIO(content)).convert(mode)
        except (UnidentifiedImageError, SyntaxError, Image.DecompressionBombError):
            raise ValueError("it is damaged or in no known format") from None
    image = image.resize((side, side), Image.Resampling.BILINEAR)
    return np.atleast_3d(np.asarray(image, np.uint8)).transpose(2, 0, 1)


def spool(batches: Iterable[Pixels], source: object) -> Pixels:
    """Join batches in a mapped file. It has no name, so it goes with the process that made it."""
    with tempfile.TemporaryFile() as file:
        rows, shape = 0, ()
        for pixels in batches:
            rows, shape = rows + len(pixels), pixels.shape[1:]
            try:
                file.write(pixels.tobytes())
                file.flush()
            except OSError as error:
                raise RunError(
                    f"cannot keep the decoded images in {tempfile.gettempdir()}: "
                    f"{error.strerror}; set TMPDIR to a folder with more room"
                ) from None
        if not file.tell():
            raise InputError(f"{source} holds no usable image")
        return np.asarray(np.memmap(file, np.uint8, "r+", shape=(rows, *shape)))


def collect(batches: Iterable[Batch], classes: tuple[str, ...], source: object) -> Dataset:
    """Rows are sorted by person, label and content, so the order in the files does not matter."""
    labels: list[int] = []
    users: list[str] = []

    def keep(batch: Batch) -> Pixels:
        labels.extend(batch.labels)
        users.extend(batch.users)
        return batch.pixels

    pixels = spool(map(keep, batches), source)
    hashes = np.array([hashlib.sha256(image.data).digest()[:12] for image in pixels])
    keys = (hashes, np.array(labels, np.int64), np.array(users))
    order = np.lexsort(keys)
    _permute(pixels, order)
    ordered: list[NDArray[Any]] = [key[order] for key in keys]
    repeats = np.all([key[1:] == key[:-1] for key in ordered], axis=0).sum()
    notes = (f"{repeats:,} of the images repeat another of the same person",) if repeats else ()
    return Dataset(pixels, ordered[1], ordered[2], classes, _describe(pixels), notes)


def label_images(
    pixels: Pixels, labels: NDArray[Any], users: NDArray[Any] | None, source: object
) -> Dataset:
    """Rows stay in order. Without `users`, each row is a person whose id is its position."""
    classes, numbers = np.unique(labels, return_inverse=True)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"the labels of {source} have {len(classes):,} distinct value(s); "
            f"a label needs 2 to {MAX_CLASSES} classes"
        )
    ids = np.array((np.arange(len(labels)) if users is None else users).astype(str).tolist())
    names = tuple(classes.astype(str).tolist())
    return Dataset(pixels, numbers.astype(np.int64), ids, names, _describe(pixels))


def _permute(pixels: Pixels, order: Rows) -> None:
    """`pixels[:] = pixels[order]`, one cycle at a time and so without a second copy."""
    source = order.tolist()
    for start in range(len(source)):
        row, first = start, pixels[start].copy()
        while (origin := source[row]) != row:
            pixels[row] = first if origin == start else pixels[origin]
            source[row], row = row, origin


def _describe(pixels: Pixels) -> Schema:
    sums = np.zeros((2, pixels.shape[1]), np.uint64)
    for start in range(0, len(pixels), BATCH):
        block = pixels[start : start + BATCH].astype(np.uint16)
        sums += [part.sum(axis=(0, 2, 3), dtype=np.uint64) for part in (block, block * block)]
    mean, square = sums / pixels[:, 0].size
    deviation = np.sqrt((square - mean**2).clip(0))
    # Networks divide by the deviation, which is 0 for a constant channel.
    return Schema(mean=mean.tolist(), deviation=np.where(deviation, deviation, 1).tolist())
