"""The one form that every reader produces."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from fairgain.data.schema import Schema
from fairgain.files import digest, read_json, replacing, write_json

if TYPE_CHECKING:
    from fairgain.data.tables.text_table import Table

Rows = NDArray[np.int64]
Features = NDArray[np.float32] | NDArray[np.uint8]
"""A table as float32 (rows, features) on [0, 1], or uint8 (rows, channels, height, width)."""
_ARRAYS = ("features", "labels", "users")
_TEXTS = ("groups", "values")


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
    groups: dict[str, NDArray[np.str_]] = field(default_factory=dict)
    """For each group column, each row's value as tidy text."""
    values: dict[str, NDArray[np.str_]] = field(default_factory=dict)
    """For each feature column, each row's text as it was read; only on request."""
    roles: dict[str, str] = field(default_factory=dict)
    """For each column of a table: numeric, date, categorical, text, label, user or ignored."""
    table: "Table | None" = None
    """The text that it was encoded from; only on request."""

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
        for kind in _TEXTS:
            # Values that are no longer asked for must not stay behind.
            for stale in folder.glob(f"{kind}-*.npy"):
                stale.unlink()
            for place, text in enumerate(getattr(self, kind).values()):
                with replacing(folder / f"{kind}-{place}.npy") as path:
                    _save_array(path, text)
        names = {kind: list(getattr(self, kind)) for kind in _TEXTS}
        write_json(folder / "dataset.json", about | names | {"roles": self.roles})

    @classmethod
    def load(cls, folder: Path) -> "Dataset":
        arrays = {name: np.load(folder / f"{name}.npy", mmap_mode="r") for name in _ARRAYS}
        about = read_json(folder / "dataset.json")
        for kind in _TEXTS:
            arrays[kind] = {
                name: np.load(folder / f"{kind}-{place}.npy", mmap_mode="r")
                for place, name in enumerate(about[kind])
            }
        return cls(
            **arrays,
            classes=tuple(about["classes"]),
            schema=Schema(**about["schema"]),
            notes=tuple(about["notes"]),
            roles=about["roles"],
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
