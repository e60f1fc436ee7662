"""Fetching a file over HTTP. It takes its name only once it is whole and its checksum holds."""

import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import Any

import pooch  # type: ignore[import-untyped]

from fairgain.data.named.catalog import Download
from fairgain.errors import RunError
from fairgain.files import exclusive
from fairgain.progress import Progress

_KB = 1000


def download(wanted: Download, folder: Path, progress: Progress) -> Path:
    """An interrupted download stays in a hidden file, from which the next call resumes."""
    path = folder / wanted.address.rpartition("/")[2]
    partial = path.with_name(f".{path.name}.tmp")
    with exclusive(folder):
        try:
            _append_the_rest(wanted.address, partial, progress)
        except OSError as error:
            raise RunError(
                f"cannot download {wanted.address}: {_first_cause(error)}; "
                f"run the command again to resume, or put the file into {folder}/ yourself"
            ) from None
        if (found := pooch.file_hash(partial)) != wanted.sha256:
            partial.unlink()
            raise RunError(
                f"the download of {wanted.address} has the SHA-256 {found}, not {wanted.sha256}, "
                "and was discarded; run the command again"
            )
        return partial.replace(path)


def _append_the_rest(address: str, partial: Path, progress: Progress) -> None:
    def answered(response: Any, **_: Any) -> None:
        if response.status_code == HTTPStatus.OK:  # The server sends all of it again.
            file.truncate(0)
        elif response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            response.close()
            raise _NothingLeft

    with partial.open("ab") as file, _Bar(progress) as bar, suppress(_NothingLeft):
        request = {"headers": {"Range": f"bytes={file.tell()}-"}, "hooks": {"response": answered}}
        pooch.HTTPDownloader(bar, _KB, timeout=60, **request)(address, file, None)


class _NothingLeft(Exception):
    pass


def _first_cause(error: BaseException) -> BaseException:
    return _first_cause(error.__context__) if error.__context__ else error


class _Bar(ExitStack):
    """Progress, with the methods of tqdm that pooch calls. pooch sets `total`, in bytes."""

    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self._progress, self.total = progress, 0

    @cached_property
    def _advance(self) -> Callable[[int], None]:
        kilobytes = math.ceil(self.total / _KB)
        return self.enter_context(self._progress.task("Downloading (kB)", kilobytes))

    def update(self, size: int) -> None:
        if self.total:
            self._advance(size // _KB)

    def reset(self) -> None:
        """pooch goes on to report the whole file again, which must not count twice."""
        self.total = 0
