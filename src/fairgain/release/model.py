"""What the models for use share: their claim, their encoding, and model.json."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from fairgain.data.given import Given, given_table
from fairgain.data.schema import Schema
from fairgain.data.tables.features import as_features, read_columns, unknown_rows
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError
from fairgain.files import read_json, refuse_later_format, replacing, write_json

FORMAT = 1
CLAIM = ("epsilon_upper", "epsilon_scope", "advantage_upper", "tpr_at_1pct_upper")
_MOST_NAMED = 5
Place = str | os.PathLike[str]


class _About(BaseModel):
    weights: str
    classes: tuple[str, ...]
    epsilon_upper: float
    epsilon_scope: str
    advantage_upper: float | None = None
    tpr_at_1pct_upper: float | None = None
    draws: bool = False
    shape: tuple[int, ...]
    encoding: Schema = Field(alias="schema")


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    classes: tuple[str, ...]
    epsilon_upper: float
    epsilon_scope: str
    advantage_upper: float | None = None
    """Of the best membership attack. The first release stored neither this nor the next."""
    tpr_at_1pct_upper: float | None = None
    notes: tuple[str, ...] = ()
    """How the table was read. They come from the raw data, so they are not saved."""
    _shape: tuple[int, ...] = field(repr=False)
    _schema: Schema = field(repr=False)
    _draws: bool = field(default=False, repr=False)

    @abstractmethod
    def predict_proba(self, data: "Given | NDArray[Any]") -> NDArray[np.float32]: ...

    @abstractmethod
    def save(self, folder: Place) -> None: ...

    def predict(self, data: "Given | NDArray[Any]") -> NDArray[Any]:
        """Each record's likeliest class. A fair classifier draws it, as only the draws are fair."""
        return self._chosen(self.predict_proba(data))

    def encode(self, table: Given, **options: Any) -> NDArray[np.float32]:
        """The model's input. It warns of a category that the model does not know.

        `options` say how a file is read, such as `sheet`. Empty rows are left out.
        """
        return self._encoded(given_table(table, options))

    def _encoded(self, table: Table) -> NDArray[np.float32]:
        columns = list(read_columns(table, self._schema))
        for column in columns:
            if (rows := unknown_rows(column)).any():
                warnings.warn(_unknown(table, column[0].name, rows), UserWarning, stacklevel=3)
        return as_features(columns, len(table))

    def _chosen(self, chances: NDArray[np.float32]) -> NDArray[np.str_]:
        if not self._draws:
            return np.array(self.classes)[chances.argmax(axis=1)]
        second = np.random.default_rng().random(len(chances)) < chances[:, 1]
        return np.array(self.classes)[second.astype(int)]

    def _answers(self, records: NDArray[Any]) -> pd.DataFrame:
        """As `fairgain predict` writes them, and as MLflow serves them."""
        if self._schema.target:
            return pd.DataFrame({"prediction": self.predict(records)})
        chances = self.predict_proba(records)
        columns = [self._chosen(chances).astype(object), *chances.T]
        return pd.DataFrame(dict(zip(self._answer_columns, columns, strict=True)))

    @property
    def _answer_columns(self) -> dict[str, str]:
        """With their types in MLflow."""
        chances = {f"probability:{each}": "float" for each in self.classes}
        return {"prediction": "string" if chances else "double", **chances}

    def _features(self, data: "Given | NDArray[Any]") -> NDArray[Any]:
        features = np.ascontiguousarray(data) if isinstance(data, np.ndarray) else self.encode(data)
        if features.shape[1:] != self._shape:
            raise InputError(f"records must have the shape {self._shape}, not {features.shape[1:]}")
        return features

    @contextmanager
    def _saving(self, folder: Place, name: str, written_by: str) -> Iterator[Path]:
        """Yield where to write the weights. They never lie beside another model's claim."""
        if Path(folder).is_file():
            raise InputError(f"cannot write to the folder {folder}: it is a file")
        with replacing(Path(folder, name)) as path:
            yield path
            for old in ("model.json", "network.pt2", "booster.json"):
                Path(folder, old).unlink(missing_ok=True)
        claim = {key: getattr(self, key) for key in CLAIM}
        inputs = {"shape": self._shape, "schema": self._schema.model_dump(), "draws": self._draws}
        about = {
            "format": FORMAT,
            "weights": name,
            "written_by": written_by,
            "classes": self.classes,
        }
        write_json(Path(folder, "model.json"), about | claim | inputs)


def _unknown(table: Table, name: str, rows: NDArray[np.bool_]) -> str:
    cells = table.cells(table.find(name))
    values = cells.values.take(pd.unique(cells.codes[rows])).to_pylist()
    named = [repr(value[:60]) if value else "a gap" for value in values[:_MOST_NAMED]]
    more = f" and {len(values) - len(named):,} more" * (len(values) > len(named))
    return (
        f"column {name!r} has {', '.join(named)}{more} in {rows.sum():,} row(s), which the model "
        "does not know; it reads that as none of its categories, or as its lowest number"
    )


def read_model(folder: Place, name: str) -> dict[str, Any]:
    """The fields of a Model whose weights are in the file of that name."""
    for each in ("model.json", name):
        if not Path(folder, each).is_file():
            raise InputError(f"{folder} holds no saved model: {each} is missing")
    with opening(path := Path(folder, "model.json")):
        found = read_json(path)
        refuse_later_format(folder, found["format"], FORMAT)
        about = _About.model_validate(found)
    if about.weights != name:
        raise InputError(f"{path} describes {about.weights}, not {name}")
    width = sum(len(column.is_indicator) for column in about.encoding.columns)
    answers = len(about.classes) > 1 or about.encoding.target
    if not answers or (len(about.shape) == 1 and about.shape != (width,)):
        raise InputError(f"{path} is damaged: its schema does not fit its shape")
    claim = about.model_dump(include={"classes", *CLAIM})
    return claim | {"_shape": about.shape, "_schema": about.encoding, "_draws": about.draws}


@contextmanager
def opening(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Damage can surface as nearly any error of a library.
        raise InputError(f"{path} is damaged, or is no file that fairgain saved") from error
