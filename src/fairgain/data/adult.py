"""UCI Adult, from the repository's own two files."""

import hashlib
import io
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fairgain.data.dataset import Dataset
from fairgain.data.encode import encode_table
from fairgain.data.reading import Request
from fairgain.data.table import read_bytes
from fairgain.errors import InputError

_COLUMNS = (
    *("age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation"),
    *("relationship", "race", "sex", "capital-gain", "capital-loss", "hours-per-week"),
    *("native-country", "income"),
)
_SHA256 = {
    "adult.data": "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
    "adult.test": "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
}


def find_adult(files: list[Path]) -> list[Path]:
    return [path for path in files if path.name in ("adult.data", "adult.data.gz")]


def read_adult(files: list[Path], request: Request) -> Dataset:
    """Both files as one table. `?` stays a category, which gives the usual 108 features."""
    folder, parts, notes = files[0].parent, [], []
    for name, checksum in _SHA256.items():
        path = folder / name if (folder / name).exists() else folder / f"{name}.gz"
        content = read_bytes(path)
        if hashlib.sha256(content).hexdigest() != checksum:
            notes.append(f"{path.name} differs from the file that UCI publishes")
        parts.append(_parse(content, path))
    frame = pd.concat(parts, ignore_index=True)
    frame["income"] = frame["income"].str.strip().str.removesuffix(".")  # As in adult.test.
    dataset = encode_table(frame, label=request.label or "income", user=request.user)
    return replace(dataset, notes=(*notes, *dataset.notes))


def _parse(content: bytes, path: Path) -> pd.DataFrame:
    try:
        frame = pd.read_csv(
            io.BytesIO(content), header=None, comment="|", dtype=str, keep_default_na=False
        )
        return frame.set_axis(_COLUMNS, axis=1)
    except ValueError as error:
        raise InputError(f"{path} does not have UCI Adult's 15 columns: {error}") from None
