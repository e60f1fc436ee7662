"""Images in MNIST's IDX format, plain or gzip: each file of images has a file of labels."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fairgain.data.dataset import Dataset
from fairgain.data.images.pixels import BATCH, Pixels, label_images, spool
from fairgain.data.reading import Request, open_unpacked, reading
from fairgain.errors import InputError

_IMAGES = re.compile(r"images([-.])idx3(?=-ubyte(\.gz)?$)")


def find_idx(files: list[Path]) -> list[Path]:
    """Training files come first. A file that lies beside its own gzip is read once."""
    found = [path for path in files if _IMAGES.search(path.name)]
    found = [path for path in found if path.suffix != ".gz" or path.with_suffix("") not in found]
    return sorted(found, key=lambda path: "train" not in path.name)


def read_idx(files: list[Path], request: Request) -> Dataset:
    request.refuse("label", "IDX files have one label")
    request.refuse("user", "IDX files name no users")
    shapes = [_shape(path, 3) for path in files]
    labels = []
    for path, shape in zip(files, shapes, strict=True):
        partner = path.with_name(_IMAGES.sub(r"labels\1idx1", path.name).removesuffix(".gz"))
        if not partner.exists() and Path(f"{partner}.gz").exists():
            partner = Path(f"{partner}.gz")
        if (count := _shape(partner, 1)) != shape[:1]:
            raise InputError(f"{partner} has {count[0]:,} labels for {shape[0]:,} images")
        if shape[1:] != shapes[0][1:]:
            raise InputError(f"the images of {path} and {files[0]} differ in size")
        labels += [block.ravel() for block in _blocks(partner, count)]
    pixels = spool((block for part in map(_blocks, files, shapes) for block in part), files[0])
    return label_images(pixels, np.concatenate(labels), None, files[0])


def _shape(path: Path, dimensions: int) -> tuple[int, ...]:
    with reading(path, "IDX"), open_unpacked(path) as file:
        header = file.read(4 + 4 * dimensions)
        if header[:4] != bytes([0, 0, 8, dimensions]) or len(header) < 4 + 4 * dimensions:
            raise ValueError(f"its header is not that of bytes in {dimensions} dimension(s)")
    return tuple(np.frombuffer(header, ">u4")[1:].tolist())


def _blocks(path: Path, shape: tuple[int, ...]) -> Iterator[Pixels]:
    with reading(path, "IDX"), open_unpacked(path) as file:
        file.seek(4 + 4 * len(shape))
        for start in range(0, shape[0], BATCH):
            block = (min(BATCH, shape[0] - start), 1, *shape[1:])
            if len(content := file.read(math.prod(block))) < math.prod(block):
                raise ValueError(f"it is cut short of its {shape[0]:,} rows")
            yield np.frombuffer(content, np.uint8).reshape(block)
        if file.read(1):
            raise ValueError(f"it goes on after its {shape[0]:,} rows")
