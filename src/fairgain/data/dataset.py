"""The one form that every reader produces."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from fairgain.data.schema import Schema
from fairgain.files import digest, read_json, replacing, write_json

Rows = NDArray[np.int64]
Features = NDArray[np.float32] | NDArray[np.uint8]
"""A table as float32 (rows, features) on [0, 1], or uint8 (rows, channels, height, width)."""
_ARRAYS = ("features", "labels", "users")


@dataclass(frozen=True)
class Records:
    """Features of shape (rows, ...) and their class numbers."""

    features: Features
    labels: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class Dataset:
    features: Features
    labels: NDArray[np.int64]
    users: NDArray[np.str_]
    """For each row, the id of the person it belongs to."""
    classes: tuple[str, ...]
    schema: Schema
    notes: tuple[str, ...] = ()
    """What the reader decided that the user should know."""

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def digest(self) -> str:
        return digest(self.features, self.labels, self.users)

    def records(self, rows: Rows) -> Records:
        features = cast(Features, np.asarray(self.features[rows]))
        return Records(features, np.asarray(self.labels[rows]))

    def save(self, folder: Path) -> None:
        for name in _ARRAYS:
            with replacing(folder / f"{name}.npy") as path:
                _save_array(path, getattr(self, name))
        about = {"classes": self.classes, "schema": self.schema.model_dump(), "notes": self.notes}
        write_json(folder / "dataset.json", about)

    @classmethod
    def load(cls, folder: Path) -> "Dataset":
        arrays = {name: np.load(folder / f"{name}.npy", mmap_mode="r") for name in _ARRAYS}
        about = read_json(folder / "dataset.json")
        return cls(
            **arrays,
            classes=tuple(about["classes"]),
            schema=Schema(**about["schema"]),
            notes=tuple(about["notes"]),
        )


def _save_array(path: Path, array: NDArray[Any]) -> None:
    """Where the system allows, the file has no name until it is whole: a kill leaves no copy."""
    with (
        suppress(AttributeError, OSError),
        os.fdopen(os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb") as file,
    ):
        np.save(file, array, allow_pickle=False)
        file.flush()
        # Python follows the link only when given a folder's descriptor, which is itself unused.
        os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno())
        return
    with path.open("wb") as file:
        np.save(file, array, allow_pickle=False)
