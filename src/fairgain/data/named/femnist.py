"""FEMNIST's digits by writer, from LEAF's JSON or from Parquet. Ink is dark on white."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fairgain.data.dataset import Dataset
from fairgain.data.images.parquet import find_parquet, read_rows
from fairgain.data.images.pixels import Batch, Pixels, collect, decode
from fairgain.data.named.leaf import find_leaf, holds_names, read_people
from fairgain.data.reading import Request
from fairgain.errors import InputError
from fairgain.progress import Progress

_SIDE = 28
_DIGITS = tuple("0123456789")
_CHARACTERS = range(62)


def find_femnist(files: list[Path]) -> list[Path]:
    if (leaf := find_leaf(files)) and not holds_names(leaf):
        return leaf
    return find_parquet(files, "writer_id", "character")


def read_femnist(files: list[Path], request: Request) -> Dataset:
    request.refuse("label", "FEMNIST's label is the digit")
    request.refuse("user", "FEMNIST's users are its writers")
    read = _from_leaf if files[0].suffix.lower() == ".json" else _from_parquet
    return collect(read(files, request.progress), _DIGITS, files[0])


def _from_leaf(files: list[Path], progress: Progress) -> Iterator[Batch]:
    with progress.task("Reading FEMNIST's files", len(files)) as advance:
        for path in files:
            for writer, x, y in read_people(path):
                place = f"writer {writer!r} of {path}"
                if x.shape[1:] != (_SIDE**2,) or x.dtype.kind not in "fi":
                    raise InputError(f"{place} has images that are not 784 numbers each")
                if not ((x >= 0) & (x <= 1)).all():
                    raise InputError(f"{place} has pixels outside 0 to 1")
                digit = np.array([_is_digit(character, place) for character in y.tolist()])
                if digit.any():
                    pixels = (x[digit] * 255).round().astype(np.uint8).reshape(-1, 1, _SIDE, _SIDE)
                    yield Batch(_on_white(pixels), y[digit].tolist(), [writer] * len(pixels))
            advance(1)


def _from_parquet(files: list[Path], progress: Progress) -> Iterator[Batch]:
    for rows in read_rows(files, "writer_id", "character", progress):
        if digits := [
            (decode(content, "L", _SIDE, place), character, writer)
            for content, writer, character, place in rows
            if _is_digit(character, place)
        ]:
            images, labels, writers = zip(*digits, strict=True)
            yield Batch(_on_white(np.stack(images)), labels, writers)


def _is_digit(character: int, place: str) -> bool:
    if character not in _CHARACTERS:
        raise InputError(f"{place} has the label {character!r}, but FEMNIST's are 0 to 61")
    return character < len(_DIGITS)


def _on_white(pixels: Pixels) -> Pixels:
    """Most pixels are background, so their median tells a copy with MNIST's polarity."""
    return pixels if np.median(pixels) >= 128 else ~pixels
