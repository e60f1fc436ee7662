"""Images in a NumPy .npz file. Pickled arrays are refused."""

import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from fairgain.data.dataset import Dataset
from fairgain.data.images.pixels import BATCH, Pixels, label_images, spool
from fairgain.data.reading import Request, reading
from fairgain.errors import InputError, not_found

_FORMS = ("{}", "{}_train", "train_{}", "{}_val", "val_{}", "{}_test", "test_{}")
_CHANNELS = (1, 3)


def find_npz(files: list[Path]) -> list[Path]:
    return [path for path in files if path.suffix.lower() == ".npz"]


def read_npz(files: list[Path], request: Request) -> Dataset:
    if len(files) > 1:
        raise InputError(f"there are several .npz files, such as {files[0]}; name one")
    path = files[0]
    with reading(path, ".npz"), zipfile.ZipFile(path) as archive:
        known = [name.removesuffix(".npy") for name in archive.namelist()]

        def names(*stems: str) -> list[str]:
            """The parts of one array, such as x_train and x_test."""
            for stem in stems:
                if found := [name for form in _FORMS if (name := form.format(stem)) in known]:
                    return found
            raise InputError(f"{path}: {not_found('array', stems[0], known)}")

        images = names("images", "x", "X")
        shapes = [_shape(archive, name) for name in images]
        if len({shape[1:] for shape in shapes}) > 1:
            raise ValueError(f"the images in {' and '.join(images)} differ in size")
        counts = [shape[0] for shape in shapes]
        stems = [request.label] if request.label else ["labels", "y", "Y"]
        labels, users = _column(archive, names(*stems), counts), None
        if request.user or any(form.format("users") in known for form in _FORMS):
            users = _column(archive, names(request.user or "users"), counts)
        pixels = spool((block for name in images for block in _blocks(archive, name)), path)
    return label_images(pixels, labels, users, path)


def _header(file: Any) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    old = npy.read_magic(file) == (1, 0)
    return npy.read_array_header_1_0(file) if old else npy.read_array_header_2_0(file)


def _shape(archive: zipfile.ZipFile, name: str) -> tuple[int, ...]:
    with archive.open(f"{name}.npy") as file:
        shape, _, dtype = _header(file)
    if dtype != np.uint8:
        raise ValueError(f"{name!r} is {dtype}, but images must be uint8, from 0 to 255")
    if len(shape) != 3 and not (len(shape) == 4 and {shape[1], shape[3]} & {*_CHANNELS}):
        raise ValueError(
            f"{name!r} has the shape {shape}, but images are (rows, height, width), "
            "perhaps with 1 or 3 channels before or after the height and width"
        )
    return shape


def _blocks(archive: zipfile.ZipFile, name: str) -> Iterator[Pixels]:
    with archive.open(f"{name}.npy") as file:
        shape, fortran, _ = _header(file)
        step = max(shape[0], 1) if fortran else BATCH  # In Fortran order, rows are interleaved.
        for start in range(0, shape[0], step):
            size = (min(step, shape[0] - start), *shape[1:])
            block = np.frombuffer(file.read(math.prod(size)), np.uint8)
            block = block.reshape(size, order="F" if fortran else "C")
            if block.ndim == 3:
                yield block[:, None]
            else:
                yield block if shape[1] in _CHANNELS else block.transpose(0, 3, 1, 2)


def _column(archive: zipfile.ZipFile, names: list[str], counts: list[int]) -> NDArray[Any]:
    parts = []
    for name in names:
        with archive.open(f"{name}.npy") as file:
            if _header(file)[2].hasobject:
                raise ValueError(f"{name!r} is pickled; save it as numbers or with astype(str)")
            file.seek(0)
            parts.append(np.atleast_1d(npy.read_array(file, allow_pickle=False)))
    if [(len(part), part.size) for part in parts] != [(count, count) for count in counts]:
        raise ValueError(f"{' and '.join(map(repr, names))} should have one value for each image")
    column = np.concatenate([part.ravel() for part in parts])
    if column.dtype.kind == "f":
        if not (np.isfinite(column) & (column == column.round())).all():
            raise ValueError(f"{names[0]!r} should hold whole numbers or text")
        return column.astype(np.int64)
    return column
