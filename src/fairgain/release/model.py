"""What the models for use share: their claim, their encoding, and model.json."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from fairgain.data.given import Given, encode_given
from fairgain.data.schema import Schema
from fairgain.errors import InputError
from fairgain.files import read_json, refuse_later_format, replacing, write_json

FORMAT = 1
Place = str | os.PathLike[str]


class _About(BaseModel):
    weights: str
    classes: tuple[str, ...] = Field(min_length=2)
    epsilon_upper: float
    epsilon_scope: str
    shape: tuple[int, ...]
    encoding: Schema = Field(alias="schema")


@dataclass(frozen=True, kw_only=True)
class Model:
    classes: tuple[str, ...]
    epsilon_upper: float
    epsilon_scope: str
    _shape: tuple[int, ...] = field(repr=False)
    _schema: Schema = field(repr=False)

    def encode(self, table: Given, **options: Any) -> NDArray[np.float32]:
        """The model's input. The ranges and category lists behind it are outside ε.

        `options` say how a file is read, such as `sheet`. Empty rows are left out.
        """
        return encode_given(table, self._schema, options)

    def _features(self, data: "Given | NDArray[Any]") -> NDArray[Any]:
        features = np.ascontiguousarray(data) if isinstance(data, np.ndarray) else self.encode(data)
        if features.shape[1:] != self._shape:
            raise InputError(f"records must have the shape {self._shape}, not {features.shape[1:]}")
        return features

    @contextmanager
    def _saving(self, folder: Place, name: str) -> Iterator[Path]:
        """Yield where to write the weights. They never lie beside another model's claim."""
        if Path(folder).is_file():
            raise InputError(f"cannot write to the folder {folder}: it is a file")
        with replacing(Path(folder, name)) as path:
            yield path
            Path(folder, "model.json").unlink(missing_ok=True)
        claim = {"epsilon_upper": self.epsilon_upper, "epsilon_scope": self.epsilon_scope}
        inputs = {"shape": self._shape, "schema": self._schema.model_dump()}
        about = {"format": FORMAT, "weights": name, "classes": self.classes} | claim | inputs
        write_json(Path(folder, "model.json"), about)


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
    if len(about.shape) == 1 and about.shape != (width,):
        raise InputError(f"{path} is damaged: its schema does not fit its shape")
    claim = about.model_dump(include={"classes", "epsilon_upper", "epsilon_scope"})
    return claim | {"_shape": about.shape, "_schema": about.encoding}


@contextmanager
def opening(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Damage can surface as nearly any error of a library.
        raise InputError(f"{path} is damaged, or is no file that fairgain saved") from error
