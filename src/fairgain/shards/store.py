"""Shards on disk: `<root>/<key>/<number>.npz`."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fairgain.errors import InputError, RunError
from fairgain.files import digest, refuse_later_format, replacing, write_json
from fairgain.shards.job import Job, Shard, Stored

FORMAT = 2
"""Only a shard with fewer models than its key says is written as 2."""
_HEADER_BYTES, _INSIDES_BYTES = 2500, 36


class DamagedShard(RunError):
    pass


class Store:
    def __init__(self, root: Path) -> None:
        self._root = root

    def path(self, key: str, number: int) -> Path:
        return self._root / key / f"{number:06d}.npz"

    def write(self, job: Job, number: int, shard: Shard) -> None:
        path = self.path(job.key, number)
        if not (about := path.with_name("job.json")).exists():
            write_json(about, job.description, private=True)
        arrays = shard.arrays()
        checksum = digest(job.key, number, *arrays.values())
        with replacing(path, private=True) as temporary, temporary.open("wb") as file:
            np.savez(file, allow_pickle=False, format=FORMAT, checksum=checksum, **arrays)

    def read(self, key: str, number: int) -> Shard:
        path = self.path(key, number)
        content = path.read_bytes()
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as archive:
                arrays = dict(archive)
            version, checksum = int(arrays.pop("format")), str(arrays.pop("checksum"))
            shard = Shard.from_arrays(arrays) if version <= FORMAT else None
        except Exception as error:  # Damage can surface as nearly any error of zipfile or NumPy.
            raise DamagedShard(f"shard {path} is damaged") from error
        refuse_later_format(path, version, FORMAT)
        # The key and number are in the checksum, so a misplaced shard counts as damaged too.
        if shard is None or digest(key, number, *shard.arrays().values()) != checksum:
            raise DamagedShard(f"shard {path} is damaged")
        return shard

    def each(self, stored: Stored) -> Iterator[Shard]:
        """The models of a job, a shard at a time."""
        left = stored.models
        for number in range(stored.shards):
            try:
                shard = self.read(stored.key, number)
            except FileNotFoundError as error:
                raise InputError(
                    f"shard {error.filename} is missing; play the games first"
                ) from None
            yield shard if len(shard.seed) <= left else shard[:left]
            left -= len(shard.seed)
        if left > 0:
            raise InputError(
                f"{self._root / stored.key} lacks {left} of its models; play the games first"
            )

    def load(self, stored: Stored) -> Shard:
        """All the models of a job."""
        return Shard.join(list(self.each(stored)), stored.models)


def shard_bytes(job: Job, fit: int) -> int:
    """About the size of the files that one of its fits writes."""
    users, classes = len(job.data.training.users), job.data.training.classes
    model = users + 4 * classes * (users + len(job.data.reference)) + 4 * 8
    if job.numbers(fit)[0] < job.recipe.watched:
        model += _INSIDES_BYTES * users
    return len(job.numbers(fit)) * model + len(job.shards_of(fit)) * _HEADER_BYTES
