"""Fetching a file over HTTP. It takes its name only once it is whole and its checksum holds."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import pooch  # type: ignore[import-untyped]

from fairgain.data.named.catalog import Download
from fairgain.errors import RunError
from fairgain.files import exclusive, replacing
from fairgain.progress import Progress

_MB = 10**6


def download(wanted: Download, folder: Path, progress: Progress) -> Path:
    path = folder / wanted.address.rpartition("/")[2]
    # The file that `pooch.retrieve` leaves when killed is not hidden, and would pass for the data.
    with exclusive(folder), replacing(path) as partial, _Bar(progress) as bar:
        fetch = pooch.HTTPDownloader(progressbar=bar, chunk_size=_MB, timeout=60)
        try:
            fetch(wanted.address, partial, None)
        except OSError as error:
            raise RunError(
                f"cannot download {wanted.address}: {_first_cause(error)}; "
                f"run the command again, or put the file into {folder}/ yourself"
            ) from None
        if (found := pooch.file_hash(partial)) != wanted.sha256:
            raise RunError(
                f"the download of {wanted.address} has the SHA-256 {found}, not {wanted.sha256}, "
                "and was discarded; run the command again"
            )
    return path


def _first_cause(error: BaseException) -> BaseException:
    return _first_cause(error.__context__) if error.__context__ else error


class _Bar(ExitStack):
    """Progress, with the methods of tqdm that pooch calls. pooch sets `total`, in bytes."""

    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self._progress, self.total = progress, 0

    @cached_property
    def _advance(self) -> Callable[[int], None]:
        megabytes = math.ceil(self.total / _MB)
        return self.enter_context(self._progress.task("Downloading (MB)", megabytes))

    def update(self, size: int) -> None:
        if self.total:
            self._advance(size // _MB)

    def reset(self) -> None:
        """pooch goes on to report the whole file again, which must not count twice."""
        self.total = 0
