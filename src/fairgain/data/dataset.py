"""The one form that every reader produces."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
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
_FRAME = "frame.parquet"


@dataclass(frozen=True)
class Records:
    """Features of shape (rows, ...) and their class numbers, or a regression's scaled values."""

    features: Features
    labels: NDArray[Any]
    frame: pd.DataFrame | None = None
    """The rows as they came, with the label as the last column, for learners that take them."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Rows | slice) -> "Records":
        features = cast(Features, np.asarray(self.features[rows]))
        frame = None if self.frame is None else self.frame.iloc[rows]
        return Records(features, np.asarray(self.labels[rows]), frame)


@dataclass(frozen=True)
class Dataset:
    features: Features
    labels: NDArray[Any]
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
    """For each column of a table: numeric, date, categorical, text, picture, label, user or
    ignored."""
    frame: pd.DataFrame | None = None
    """As in `Records`; only on request."""
    canaries: int = 0
    """So many of the last rows are made up."""
    table: "Table | None" = None
    """The text that it was encoded from; only on request."""
    picture_files: tuple[Path, ...] = ()
    """Those of its own rows, which come first; only on request, and never saved."""

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def digest(self) -> str:
        return digest(self.features, self.labels, self.users)

    def column_of(self, role: str) -> str | None:
        """The label's or the user's."""
        return next((name for name, each in self.roles.items() if each == role), None)

    def records(self, rows: Rows) -> Records:
        return Records(self.features, self.labels, self.frame)[rows]

    @property
    def outputs(self) -> int:
        """Of a model. A regression has no classes, and one output."""
        return len(self.classes) or 1

    def joined(self, other: "Dataset") -> "Dataset":
        """With that one's rows, which are encoded alike, after its own."""
        arrays = {name: np.concatenate([vars(self)[name], vars(other)[name]]) for name in _ARRAYS}
        blank = np.full(len(other), "")
        texts = {
            kind: {
                k: np.append(own, vars(other)[kind].get(k, blank))
                for k, own in vars(self)[kind].items()
            }
            for kind in _TEXTS
        }
        frame = None if self.frame is None else _stacked(self.frame, other.frame)
        return replace(self, **arrays, **texts, frame=frame, table=None)  # type: ignore[arg-type]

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
        (folder / _FRAME).unlink(missing_ok=True)
        if self.frame is not None:
            with replacing(folder / _FRAME) as path:
                self.frame.to_parquet(path)
        names = {kind: list(getattr(self, kind)) for kind in _TEXTS}
        write_json(
            folder / "dataset.json",
            about | names | {"roles": self.roles, "canaries": self.canaries},
        )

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
            frame=pd.read_parquet(folder / _FRAME) if (folder / _FRAME).exists() else None,
            canaries=about.get("canaries", 0),
        )


def _stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """pandas would turn a column into objects where the two have different categories."""
    both = pd.concat([first, second.set_axis(first.columns, axis=1)])
    lost = [name for name in first.select_dtypes("category") if both[name].dtype != "category"]
    return both.astype(dict.fromkeys(lost, "category"))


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
