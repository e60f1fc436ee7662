"""model.json: what a saved model says of itself, and the checks that it and its weights pass."""

import math
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from scipy.special import softmax

from fairgain.audit.defenses import Defense
from fairgain.data.schema import Numbers, Schema
from fairgain.errors import InputError
from fairgain.files import digest, read_json, refuse_later_format, write_json
from fairgain.outputs import ADAPTER_WEIGHTS, finish_swap, sha256_of

FORMAT = 4
PLAIN_FORMAT = 3
"""Of every model but an adapter, so that the releases from before adapters still open it."""
_FIRST_WITH_CHECKSUMS = 3
_DAMAGED = "is damaged, or is no file that fairgain saved"


class Calibration(BaseModel, frozen=True, allow_inf_nan=False):
    """The logits are multiplied by `slope`, and `shift` is added to that of the last class."""

    slope: float = Field(gt=0)
    shift: float = 0

    def chances(self, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        moved = self.slope * logits.astype(np.float64)
        moved[:, -1] += self.shift
        return softmax(moved, axis=1).astype(np.float32)


class About(BaseModel, allow_inf_nan=False, populate_by_name=True):
    """The content of model.json, besides its format and its checksums."""

    weights: str
    written_by: str | None = None
    label: str | None = None
    classes: tuple[str, ...]
    epsilon_upper: float | None = Field(ge=0)
    epsilon_scope: str
    epsilon_unit: str | None = None
    advantage_upper: float | None = Field(default=None, ge=0, le=1)
    tpr_at_1pct_upper: float | None = Field(default=None, ge=0, le=1)
    epsilon_given_weights: float | None = Field(default=None, ge=0)
    quality: dict[str, Any] | None = None
    calibration: Calibration | None = None
    draws: bool = False
    defense: str | None = None
    key: str = Field(default="", pattern="^([0-9a-f]{2})*$")
    pad_token_id: int | None = None
    """Of an adapter's base model. A classifier finds a text's last token by it."""
    shape: tuple[int, ...]
    encoding: Schema = Field(alias="schema")

    @property
    def fault(self) -> str | None:
        """What contradicts the rest, if anything does."""
        columns, target = self.encoding.columns, self.encoding.target
        width = sum(len(column.is_indicator) for column in columns)
        if len(self.shape) == 1 and self.shape != (width,):
            return "its schema does not fit its shape"
        are_classes = 2 <= len(self.classes) == len(set(self.classes))
        if not (are_classes or target or self.encoding.predicts_tokens):
            return "its classes are too few, or repeat"
        for column in (*columns, target):
            if isinstance(column, Numbers) and not -math.inf < column.low <= column.high < math.inf:
                return f"{column.name!r} has no range"
        if self.epsilon_upper is None and self.epsilon_given_weights is None:
            return "it states no ε"
        if self.defense and not (self.key and Defense.parse(self.defense).answers):
            return "its defense cannot be served"
        return None


def write_saved(folder: Path, about: About, weights: bytes, others: Mapping[str, bytes]) -> None:
    (folder / about.weights).write_bytes(weights)
    unused = set() if about.defense else {"defense", "key"}
    content: dict[str, Any] = {"format": FORMAT}
    if about.weights != ADAPTER_WEIGHTS:
        content["format"] = PLAIN_FORMAT
        unused.add("pad_token_id")
    content |= about.model_dump(mode="json", by_alias=True, exclude=unused)
    content["weights_sha256"] = sha256_of(folder / about.weights)
    for name, other in others.items():
        (folder / name).write_bytes(other)
        content.setdefault("other_files_sha256", {})[name] = sha256_of(folder / name)
    write_json(folder / "model.json", content | {"checksum": digest(content)})


def model_folder(folder: Path) -> Path:
    """Return where model.json lies: in that folder, or deeper if it is the MLflow model's."""
    return folder / "data" / "model" if (folder / "MLmodel").is_file() else folder


def read_saved(folder: Path) -> About:
    """Return what model.json says, once it and the weights have passed their checks."""
    finish_swap(folder)
    if not (path := folder / "model.json").is_file():
        raise InputError(f"{folder} holds no saved model: model.json is missing")
    with opening(path):
        content = read_json(path)
        refuse_later_format(folder, content["format"], FORMAT)
        about = About.model_validate(content)
        if fault := about.fault:
            raise InputError(f"{path} is damaged: {fault}")
        hashes = {about.weights: content.get("weights_sha256")}
        hashes |= content.get("other_files_sha256", {})
    for name in hashes:
        if not (folder / name).is_file():
            raise InputError(f"{folder} holds no saved model: {name} is missing")
    if content["format"] >= _FIRST_WITH_CHECKSUMS or "checksum" in content:
        if content.pop("checksum", None) != digest(content):
            raise InputError(f"{path} is damaged or edited: its checksum does not match")
        for name, stored in hashes.items():
            if stored != sha256_of(file := folder / name):
                raise InputError(f"{file} is damaged, or another model's: its checksum differs")
    return about


@contextmanager
def opening(path: Path, cause: str = _DAMAGED) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Damage can surface as nearly any error of a library.
        raise InputError(f"{path} {cause}") from error


def opening_weights(path: Path, writer: str | None, library: str) -> AbstractContextManager[None]:
    """`writer` and `library` are the names and versions of what saved them, and what reads them."""
    if writer in (None, library):
        return opening(path)
    return opening(path, f"is damaged, or needs {writer}, which saved it; this is {library}")
