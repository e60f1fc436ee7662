"""LEAF's JSON files, which hold FEMNIST's pixels, the names of CelebA's images, or text."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.data.reading import reading

_KEYS = re.compile(rb'\s*\{\s*"(users|num_samples|user_data|hierarchies)"')


def find_leaf(files: list[Path]) -> list[Path]:
    """LEAF keeps a copy from each step of its preprocessing, of which one must be chosen."""
    files = [path for path in files if path.suffix.lower() == ".json"]
    folders = {
        path.parent
        for path in files
        if path.name.startswith("all_data") or _KEYS.match(_head(path, 1000))
    }
    for names in (("all_data",), ("train", "val", "test")):
        folders = {folder for folder in folders if folder.name in names} or folders
    return [path for path in files if path.parent in folders]


def holds_names(files: list[Path]) -> bool:
    return any(re.search(rb'"x"\s*:\s*\[\s*"', _head(path, 2**20)) for path in files[:1])


def read_people(path: Path) -> Iterator[tuple[str, NDArray[Any], NDArray[Any]]]:
    """Each person's id, `x` and `y`."""
    with reading(path, "LEAF JSON"):
        for user, x, y, count in read_entries(path, _as_arrays):
            if len(x) != count:
                raise _miscounted(user, x, y, count)
            if count:
                yield user, x, y


def read_entries(
    path: Path, convert: Callable[[dict[str, Any]], Any] | None = None
) -> Iterator[tuple[str, Any, Any, Any]]:
    """Each person's id, `x`, `y` and stated count. `convert` sees every JSON object."""
    with reading(path, "LEAF JSON"):
        try:
            content = json.loads(path.read_bytes(), object_hook=convert)
            counts = dict(zip(content["users"], content["num_samples"], strict=True))
            if odd := set(counts) ^ set(content["user_data"]):
                raise ValueError(f"user {min(odd)!r} is in only one of users and user_data")
            for user, count in counts.items():
                x, y = content["user_data"][user]["x"], content["user_data"][user]["y"]
                if len(x) != len(y):
                    raise _miscounted(user, x, y, count)
                yield user, x, y, count
        except json.JSONDecodeError as error:
            raise ValueError(f"it is cut short or damaged ({error})") from None
        except (KeyError, TypeError):
            raise ValueError("it needs users, num_samples, and user_data with x and y") from None


def _miscounted(user: str, x: Any, y: Any, count: Any) -> ValueError:
    return ValueError(f"user {user!r} has {len(x)} x and {len(y)} y, but num_samples is {count!r}")


def _as_arrays(entry: dict[str, Any]) -> dict[str, Any]:
    """Converting while parsing keeps only one person's pixels as Python floats."""
    return {key: np.array(value) if key in ("x", "y") else value for key, value in entry.items()}


def _head(path: Path, size: int) -> bytes:
    with reading(path), path.open("rb") as file:
        return file.read(size).removeprefix(b"\xef\xbb\xbf")
