"""What the models for use share: their claim, their encoding, and model.json."""

import os
import secrets
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from scipy.special import softmax

from fairgain.audit.defenses import Defense
from fairgain.data.config import TableOptions
from fairgain.data.given import Given, given_table
from fairgain.data.schema import Schema
from fairgain.data.tables.features import as_features, read_columns, unknown_rows
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError
from fairgain.files import read_json, refuse_later_format, replacing, write_json

FORMAT = 3
CLAIM = ("epsilon_upper", "epsilon_scope", "advantage_upper", "tpr_at_1pct_upper")
_SAVED = (*CLAIM, "epsilon_given_weights", "quality")
_MOST_NAMED = 5
_DAMAGED = "is damaged, or is no file that fairgain saved"
Place = str | os.PathLike[str]


class Calibration(BaseModel, frozen=True):
    """The logits are multiplied by `slope`, and `shift` is added to that of the last class."""

    slope: float = Field(gt=0)
    shift: float = 0

    def chances(self, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        moved = self.slope * logits.astype(np.float64)
        moved[:, -1] += self.shift
        return softmax(moved, axis=1).astype(np.float32)


class _About(BaseModel):
    weights: str
    classes: tuple[str, ...]
    epsilon_upper: float | None
    epsilon_scope: str
    epsilon_given_weights: float | None = None
    quality: dict[str, Any] | None = None
    calibration: Calibration | None = None
    advantage_upper: float | None = None
    tpr_at_1pct_upper: float | None = None
    draws: bool = False
    defense: str | None = None
    key: str = ""
    shape: tuple[int, ...]
    encoding: Schema = Field(alias="schema")


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    classes: tuple[str, ...]
    epsilon_upper: float | None
    """None for a rebalanced model, whose weights one row can change for everyone."""
    epsilon_scope: str
    epsilon_given_weights: float | None = None
    """What a rebalanced model's ε would be if its weights were public."""
    quality: dict[str, Any] | None = field(default=None, repr=False)
    """What it measured of itself, under its ε: the figures of summary.json."""
    advantage_upper: float | None = None
    """Of the best membership attack. The first release stored neither this nor the next."""
    tpr_at_1pct_upper: float | None = None
    notes: tuple[str, ...] = ()
    """How the table was read. They come from the raw data, so they are not saved."""
    defense: str | None = None
    """If it serves the class alone: label or flipP."""
    _key: bytes = field(default=b"", repr=False)
    _shape: tuple[int, ...] = field(repr=False)
    _schema: Schema = field(repr=False)
    _draws: bool = field(default=False, repr=False)
    _calibration: Calibration | None = field(default=None, repr=False)

    @abstractmethod
    def _own_chances(self, features: NDArray[Any]) -> NDArray[np.float32]:
        """Return the probabilities before calibration."""

    @abstractmethod
    def _logits(self, features: NDArray[Any]) -> NDArray[np.float32]:
        """Return their logarithms, up to a constant for each row."""

    def _chances(self, features: NDArray[Any]) -> NDArray[np.float32]:
        if self._calibration is None:
            return self._own_chances(features)
        return self._calibration.chances(self._logits(features))

    @abstractmethod
    def save(self, folder: Place) -> None: ...

    def predict(self, data: "Given | NDArray[Any]") -> NDArray[Any]:
        """Each record's likeliest class. A fair classifier draws it, as only the draws are fair."""
        features = self._features(data)
        return self._chosen(features, self._chances(features))

    def predict_proba(self, data: "Given | NDArray[Any]") -> NDArray[np.float32]:
        """Each class's probability, of shape (records, classes) and in the order of `classes`.

        `data` is a table's file, a DataFrame, encoded rows, or an array of images.
        """
        if self._schema.target or self.defense:
            what = f"a model that serves by {self.defense}" if self.defense else "a regression"
            raise InputError(f"{what} has no probabilities; call predict")
        return self._chances(self._features(data))

    def with_defense(self, name: str) -> Self:
        """The same model, serving the class alone: `label`, or `flipP` to change it for P% of all
        records. A new secret key picks those, so a repeated query gets the same answer."""
        defense = Defense.parse(name)
        if not defense.answers:
            raise InputError(f"a model can serve by label or flipP, but not by {name!r}")
        if obstacle := defense.obstacle(len(self.classes) or 1):
            raise InputError(obstacle)
        return replace(self, defense=defense.name, _key=secrets.token_bytes(32))

    def encode(self, table: Given, **options: Any) -> NDArray[np.float32]:
        """The model's input. It warns of a category that the model does not know.

        `options` say how a file is read, such as `sheet`. Empty rows are left out.
        """
        return self._encoded(given_table(table, options), TableOptions.parse(options).missing)

    def _encoded(self, table: Table, missing: Sequence[str] = ()) -> NDArray[np.float32]:
        table = table.without([*self._schema.missing, *missing])
        columns = read_columns(table, self._schema)
        for column in columns:
            if (rows := unknown_rows(column)).any():
                warnings.warn(_unknown(table, column[0].name, rows), UserWarning, stacklevel=3)
        return as_features(columns, len(table), alone=bool(self._key))

    def _chosen(self, features: NDArray[Any], chances: NDArray[np.float32]) -> NDArray[np.str_]:
        chosen = chances.argmax(axis=1)
        if self._draws:
            chosen = (self._coins(features, b"draw") < chances[:, 1]).astype(np.int64)
        if (defense := Defense.parse(self.defense or "none")).flip_rate:
            chosen = defense.flipped(chosen, len(self.classes), self._coins(features, b"flip"))
        return np.array(self.classes)[chosen]

    def _coins(self, features: NDArray[Any], purpose: bytes) -> NDArray[np.float64]:
        """Uniform. With a key, equal records get equal ones."""
        if not self._key:
            return np.random.default_rng(secrets.randbits(128)).random(len(features))
        rows = features.astype(np.float32) + 0  # The sum makes −0 into 0.
        hashes = (
            blake2b(row.tobytes(), digest_size=4, key=self._key, person=purpose) for row in rows
        )
        return np.frombuffer(b"".join(each.digest() for each in hashes), "<u4") / 2**32

    def _answers(self, records: NDArray[Any]) -> pd.DataFrame:
        """As `fairgain predict` writes them, and as MLflow serves them."""
        if self._schema.target:
            return pd.DataFrame({"prediction": self.predict(records)})
        chances = self._chances(features := self._features(records))
        columns = [
            self._chosen(features, chances).astype(object),
            *chances.T[: 0 if self.defense else None],
        ]
        return pd.DataFrame(dict(zip(self._answer_columns, columns, strict=True)))

    @property
    def _answer_columns(self) -> dict[str, str]:
        """With their types in MLflow."""
        chances = {f"probability:{each}": "float" for each in self.classes if not self.defense}
        return {"prediction": "string" if self.classes else "double", **chances}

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
        claim = {key: getattr(self, key) for key in _SAVED}
        claim["calibration"] = self._calibration and self._calibration.model_dump()
        inputs = {"shape": self._shape, "schema": self._schema.model_dump(), "draws": self._draws}
        about = {
            "format": FORMAT,
            "weights": name,
            "written_by": written_by,
            "classes": self.classes,
        }
        about |= {"defense": self.defense, "key": self._key.hex()} if self.defense else {}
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
    claim = about.model_dump(include={"classes", "defense", *_SAVED})
    if about.epsilon_upper is None and about.epsilon_given_weights is None:
        raise InputError(f"{path} is damaged: it states no ε")
    with opening(path):
        claim["_key"] = bytes.fromhex(about.key)
        if about.defense and not (claim["_key"] and Defense.parse(about.defense).answers):
            raise ValueError
    claim["_calibration"] = about.calibration
    return claim | {"_shape": about.shape, "_schema": about.encoding, "_draws": about.draws}


@contextmanager
def opening(path: Path, cause: str = _DAMAGED) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Damage can surface as nearly any error of a library.
        raise InputError(f"{path} {cause}") from error


def opening_weights(path: Path, library: str) -> AbstractContextManager[None]:
    """`library` is the name and version of what reads them."""
    writer = read_json(path.with_name("model.json")).get("written_by", library)
    if writer == library:
        return opening(path)
    return opening(path, f"is damaged, or needs {writer}, which saved it; this is {library}")
