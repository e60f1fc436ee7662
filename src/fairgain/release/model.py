"""What the models for use share: their claim, their answers, and saving and loading."""

import math
import os
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.audit.defenses import Defense
from fairgain.data import limits
from fairgain.data.given import Given, new_table
from fairgain.data.new_pictures import NewPictures, find_pictures
from fairgain.data.schema import Schema
from fairgain.data.tables.features import as_features
from fairgain.data.tables.new_rows import read_new_rows, rows_of
from fairgain.errors import InputError
from fairgain.files import exclusive
from fairgain.outputs import Output
from fairgain.progress import Progress
from fairgain.release.saved import (
    About,
    Calibration,
    model_folder,
    opening_weights,
    read_saved,
    write_saved,
)

CLAIM = ("epsilon_upper", "epsilon_scope", "advantage_upper", "tpr_at_1pct_upper")
_SAVED = ("label", "classes", "defense", *CLAIM, "epsilon_unit", "epsilon_given_weights", "quality")
_VALUES_AT_ONCE = 2**22
Place = str | os.PathLike[str]
Asked: TypeAlias = "Given | NDArray[Any] | NewPictures | list[Place]"


@dataclass(frozen=True, kw_only=True, repr=False)
class Model(ABC):
    label: str | None = None
    """The name of the column that it predicts, if it knows that."""
    classes: tuple[str, ...]
    epsilon_upper: float | None
    """None for a rebalanced model, whose weights one row can change for everyone."""
    epsilon_scope: str
    epsilon_unit: str | None = None
    """What `train` covered: a "record" or a "person". With one row each, the scope says record."""
    epsilon_given_weights: float | None = None
    """What a rebalanced model's ε would be if its weights were public."""
    quality: dict[str, Any] | None = None
    """What it measured of itself, under its ε: the figures of summary.json."""
    advantage_upper: float | None = None
    """Of the best membership attack. The first release stored neither this nor the next."""
    tpr_at_1pct_upper: float | None = None
    notes: tuple[str, ...] = ()
    """How the table was read. They come from the raw data, so they are not saved."""
    defense: str | None = None
    """If it serves the class alone: label or flipP."""
    _key: bytes = b""
    _shape: tuple[int, ...]
    _schema: Schema
    _draws: bool = False
    _calibration: Calibration | None = None

    _weights_file: ClassVar[str]

    @staticmethod
    @abstractmethod
    def _library() -> str:
        """Return the name and the version of the library that holds the weights."""

    @abstractmethod
    def _weights(self) -> bytes:
        """Return the content of the file of weights."""

    def _other_files(self) -> dict[str, bytes]:
        """Return the content of each further file that the weights need."""
        return {}

    @staticmethod
    @abstractmethod
    def _open_weights(path: Path) -> Any:
        """Return the library's own model."""

    @abstractmethod
    def _own_chances(self, features: NDArray[Any]) -> NDArray[np.float32]:
        """Return the probabilities before calibration."""

    @abstractmethod
    def _logits(self, features: NDArray[Any]) -> NDArray[np.float32]:
        """Return their logarithms, up to a constant for each row; or a regression's output."""

    def predict(self, data: Asked, **options: Any) -> "NDArray[Any] | pd.Series":
        """Return each record's likeliest class, or in a regression its value.

        A fair classifier draws the class, as only the draws are fair. `data` is a table's file, a
        DataFrame, encoded rows or an array of images. `options` are those of `fairgain predict`.
        For pictures (a folder, a file, or a list or table of paths), a Series names each of them.
        """
        pictures = find_pictures(data, options, self._schema)
        batches = self._batches(pictures or data, options)
        answers = np.concatenate([self._predicted(each) for each in batches])
        return pd.Series(answers, pictures.index, name="prediction") if pictures else answers

    def predict_proba(self, data: Asked, **options: Any) -> "NDArray[np.float32] | pd.DataFrame":
        """Return each class's probability, of shape (records, classes), ordered as `classes` is."""
        if self._schema.target or self.defense:
            what = f"a model that serves by {self.defense}" if self.defense else "a regression"
            raise InputError(f"{what} has no probabilities; call predict")
        pictures = find_pictures(data, options, self._schema)
        batches = self._batches(pictures or data, options)
        chances = np.concatenate([self._chances(each) for each in batches])
        return pd.DataFrame(chances, pictures.index, list(self.classes)) if pictures else chances

    def encode(self, table: Given, **options: Any) -> NDArray[np.float32]:
        """Return the model's input, with a row for each of the table's.

        It warns of a category that the model does not know, and of numbers beyond their range.
        """
        parts, rows = [], 0
        for features in self._batches(table, options):
            rows += len(features)
            limits.check_batch(rows, features.shape[1])
            parts.append(features)
        return np.concatenate(parts)

    def with_defense(self, name: str) -> Self:
        """The same model, serving the class alone: `label`, or `flipP` to change it for P% of all
        records. A new secret key picks those, so a repeated query gets the same answer."""
        defense = Defense.parse(name)
        if not defense.answers:
            raise InputError(f"a model can serve by label or flipP, but not by {name!r}")
        if self._schema.predicts_tokens:
            raise InputError(
                "a defense is for a classifier, and this model predicts the next token"
            )
        if obstacle := defense.obstacle(len(self.classes) or 1):
            raise InputError(obstacle)
        quality = self.quality
        if quality and defense.name != self.defense:
            quality = quality | {"before_defense": True}
        return replace(self, defense=defense.name, quality=quality, _key=secrets.token_bytes(32))

    def save(self, folder: Place, *, replace: bool = False) -> None:
        """Write the weights, model.json and card.html. Only `replace` overwrites another model."""
        output = Output(Path(folder), "train", replaces_model=replace)
        with exclusive(output.folder), output.writing() as draft:
            self._write(draft)

    @classmethod
    def load(cls, folder: Place) -> Self:
        """Open a folder that `save` or `fairgain train` wrote, and check that it is whole.

        Load only a network that you trust: as with any torch file, it can run code.
        """
        folder = model_folder(Path(folder))
        about = read_saved(folder)
        if about.weights != cls._weights_file:
            raise InputError(
                f"{Path(folder, 'model.json')} describes {about.weights}, not {cls._weights_file}"
            )
        fields: dict[str, Any] = about.model_dump(include=set(_SAVED)) | {
            "_key": bytes.fromhex(about.key),
            "_calibration": about.calibration,
            "_shape": about.shape,
            "_schema": about.encoding,
            "_draws": about.draws,
        }
        path = Path(folder, about.weights)
        with opening_weights(path, about.written_by, cls._library()):
            model = cls(cls._open_weights(path), **fields)  # type: ignore[call-arg]
            probe = model._logits(np.zeros((2, *about.shape), np.float32))
        if probe.shape[1] != (len(about.classes) or 1) or not np.isfinite(probe).all():
            raise InputError(f"{path} is damaged, or does not belong to its model.json")
        return model

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {'; '.join(': '.join(each) for each in self._facts[:-1])}>"

    def _repr_html_(self) -> str:
        return pd.DataFrame(self._facts).to_html(header=False, index=False)

    @property
    def _facts(self) -> list[tuple[str, str]]:
        """What it shows of itself, with the scope of its ε last."""
        target, quality = self._schema.target, self.quality or {}
        predicted = target.name if target else ", ".join(self.classes[:10])
        facts = [("predicts", "the next token" if self._schema.predicts_tokens else predicted)]
        name, epsilon = "ε", self.epsilon_upper
        if epsilon is None:
            name, epsilon = "ε given its weights", self.epsilon_given_weights or 0
        facts.append((name, f"{math.ceil(100 * epsilon) / 100:.2f}, covering `epsilon_scope`"))
        for figure in ("accuracy", "auc", "rmse", "perplexity"):
            if quality.get(figure) is not None:
                low, high = quality[f"{figure}_interval"]
                facts.append((figure, f"{quality[figure]:.3g} [{low:.3g}, {high:.3g}]"))
        return [*facts, ("epsilon_scope", self.epsilon_scope)]

    def _importances(self) -> dict[str, float]:
        """Return each column's share of the model, if its weights tell that."""
        return {}

    def _write(self, folder: Path) -> None:
        from fairgain.release.card.page import write_card  # An MLflow model's code lacks it.

        about = self._about
        write_saved(folder, about, self._weights(), self._other_files())
        write_card(folder, about, self._importances())

    @property
    def _about(self) -> About:
        return About(
            weights=self._weights_file,
            written_by=self._library(),
            calibration=self._calibration,
            draws=self._draws,
            key=self._key.hex(),
            shape=self._shape,
            schema=self._schema,
            **{name: getattr(self, name) for name in _SAVED},
        )

    def _batches(
        self, data: Asked, options: Mapping[str, Any], progress: Progress | None = None
    ) -> Iterator[NDArray[Any]]:
        """Yield the model's input, a part of the rows at a time. There is always one part."""
        if pictures := find_pictures(data, options, self._schema):
            yield from pictures.batches(self._schema, self._shape)
            return
        size = max(_VALUES_AT_ONCE // int(np.prod(self._shape)), 1)
        if isinstance(data, np.ndarray) or not self._schema.columns:
            records = self._records(data)
            for start in range(0, len(records) or 1, size):
                yield np.ascontiguousarray(records[start : start + size])
            return
        assert not isinstance(data, NewPictures)
        if isinstance(data, list):
            if not self._schema.tokens:
                raise InputError("data must be a DataFrame or a path, but is a list")
            data = pd.DataFrame({self._schema.tokens.name: data})
        table, settings = new_table(data, options, self._schema)
        if progress:
            for note in table.notes:
                progress.note(f"Note: {note}.")
        columns = read_new_rows(table, self._schema, settings)
        for start in range(0, len(table) or 1, size):
            part = rows_of(columns, slice(start, start + size))
            yield as_features(part, min(size, len(table) - start), alone=bool(self._key))

    def _records(self, data: Any) -> NDArray[Any]:
        """Return an array of records as the weights take it."""
        if data.shape[1:] != self._shape:
            raise InputError(f"records must have the shape {self._shape}, not {data.shape[1:]}")
        return data

    def _chances(self, features: NDArray[Any]) -> NDArray[np.float32]:
        if self._calibration is None:
            return self._own_chances(features)
        return self._calibration.chances(self._logits(features))

    def _predicted(self, features: NDArray[Any]) -> NDArray[Any]:
        if target := self._schema.target:
            return target.unscaled(self._logits(features)[:, 0]).clip(target.low, target.high)
        return self._chosen(features, self._chances(features))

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

    def _answers(self, features: NDArray[Any]) -> pd.DataFrame:
        """Return the answers as `fairgain predict` writes them, and as MLflow serves them."""
        if self._schema.target:
            return pd.DataFrame({"prediction": self._predicted(features)})
        chances = self._chances(features)
        columns = [self._chosen(features, chances).astype(object)]
        if not self.defense:
            columns.extend(chances.T)
        return pd.DataFrame(dict(zip(self._answer_columns, columns, strict=True)))

    @property
    def _answer_columns(self) -> dict[str, str]:
        """The answer's columns, with their types in MLflow."""
        chances = {f"probability:{each}": "float" for each in self.classes if not self.defense}
        return {"prediction": "string" if self.classes else "double", **chances}
