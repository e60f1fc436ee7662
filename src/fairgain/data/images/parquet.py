"""Images in Parquet files, as Hugging Face stores them: a struct of `bytes` and `path`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from fairgain.data.images.pixels import BATCH
from fairgain.data.reading import reading
from fairgain.errors import InputError
from fairgain.progress import Progress


def column_names(path: Path) -> list[str]:
    with reading(path, "Parquet"):
        return pq.read_schema(path).names


def find_parquet(files: list[Path], *columns: str) -> list[Path]:
    files = [path for path in files if path.suffix.lower() == ".parquet"]
    return [path for path in files if {"image", *columns} <= set(column_names(path))]


def read_rows(
    files: list[Path], user: str, label: str, progress: Progress
) -> Iterator[list[tuple[bytes, str, Any, str]]]:
    """Batches of rows: the image file's content, the person, the label and the row's place."""
    _check_shards(files)
    total = sum(pq.read_metadata(path).num_rows for path in files)
    with progress.task("Reading images", total) as advance:
        for path in files:
            with (
                reading(path, "Parquet"),
                pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file,
            ):
                done = 0
                for batch in file.iter_batches(BATCH, columns=["image", user, label]):
                    yield [
                        _unpack(row, user, label, f"row {number} of {path}")
                        for number, row in enumerate(batch.to_pylist(), done + 1)
                    ]
                    done += len(batch)
                    advance(len(batch))


def _unpack(row: dict[str, Any], user: str, label: str, place: str) -> tuple[bytes, str, Any, str]:
    image = row["image"].get("bytes") if isinstance(row["image"], dict) else row["image"]
    if not isinstance(image, bytes):
        raise InputError(f"{place} has no image bytes")
    for name in (user, label):
        if row.get(name) is None:
            raise InputError(f"{place} has no {name}")
    return image, str(row[user]), row[label], place


def _check_shards(files: list[Path]) -> None:
    """One file may be read alone, but a gap among several is an unfinished download."""
    for path in files if len(files) > 1 else ():
        if shard := re.fullmatch(r"(.*-)\d{5}(-of-(\d{5})\.parquet)", path.name):
            for number in range(int(shard[3])):
                if (other := path.with_name(f"{shard[1]}{number:05}{shard[2]}")) not in files:
                    raise InputError(f"{other} is missing; finish the download")
