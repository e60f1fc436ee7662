"""Finding the data that a name or a path stands for, and choosing its reader."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from fairgain.data.adult import is_adult, read_adult
from fairgain.data.dataset import Dataset
from fairgain.data.encode import encode_table
from fairgain.data.table import read_table
from fairgain.errors import InputError
from fairgain.settings import Settings

_HERE = Path(__file__).parent
# The project's folders, then the copy in an installed wheel, then that of an editable install.
_FOLDERS = (Path("private"), Path("data"), _HERE / "bundled", _HERE.parents[2] / "data")
_NAMES = ("adult",)


def _size(value: Any) -> Any:
    if str(value).strip().lower() == "all":
        return "all"
    if not str(value).strip().isdecimal() or int(value) < 2:
        raise ValueError(f"should be a number of rows, at least 2, or 'all', but is {value!r}")
    return int(value)


class DataSettings(Settings):
    source: str
    """A file, a folder, or the name of a known data set."""
    label: str | None = None
    user: str | None = None
    train_size: Annotated[int | Literal["all"], BeforeValidator(_size)] = 5000


def load_dataset(settings: DataSettings) -> Dataset:
    path = _locate(settings.source)
    if is_adult(path):
        return read_adult(path, label=settings.label, user=settings.user)
    if path.is_dir():
        raise InputError(f"the folder {path} holds no known data set; name the table's file")
    return encode_table(read_table(path), label=settings.label, user=settings.user)


def _locate(source: str) -> Path:
    if source in _NAMES:
        for folder in _FOLDERS:
            if (folder / source).exists():
                return folder / source
    if not (path := Path(source).expanduser()).exists():
        raise InputError(
            f"data {source!r} not found; give a file, a folder or one of: {', '.join(_NAMES)}"
        )
    return path
