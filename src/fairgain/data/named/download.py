"""Fetching a file over HTTP. It takes its name only once it is whole and its checksum holds."""

import hashlib
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from fairgain.data.named.catalog import Download
from fairgain.errors import RunError
from fairgain.files import exclusive
from fairgain.progress import Progress

_TIMEOUT_SECONDS = 60


def download(wanted: Download, folder: Path, progress: Progress) -> Path:
    """An interrupted download stays in a hidden file, from which the next call resumes."""
    path = folder / wanted.address.rpartition("/")[2]
    partial = path.with_name(f".{path.name}.tmp")
    with exclusive(folder):
        partial.touch()
        try:
            _fetch(wanted.address, partial, progress)
        except (OSError, HTTPException) as error:
            raise RunError(
                f"cannot download {wanted.address}: {getattr(error, 'reason', error)}; "
                f"run the command again to resume, or put the file into {folder}/ yourself"
            ) from None
        with partial.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
        if found != wanted.sha256:
            partial.unlink()
            raise RunError(
                f"the download of {wanted.address} has the SHA-256 {found}, not {wanted.sha256}, "
                "and was discarded; run the command again"
            )
        return partial.replace(path)


def _fetch(address: str, partial: Path, progress: Progress) -> None:
    request = Request(address, headers={"Range": f"bytes={partial.stat().st_size}-"})
    try:
        response = urlopen(request, timeout=_TIMEOUT_SECONDS)
    except HTTPError as error:
        error.close()
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # Nothing is left to fetch.
            return
        raise
    resumed = response.status == HTTPStatus.PARTIAL_CONTENT
    size, done = response.length or 0, 0
    with (
        response,
        partial.open("ab" if resumed else "wb") as file,
        progress.task("Downloading (kB)", size // 1000) as advance,
    ):
        while block := response.read1(2**20):
            file.write(block)
            if size and (step := (done + len(block)) // 1000 - done // 1000):
                advance(step)
            done += len(block)
    if done < size:
        raise ConnectionError(f"the connection ended {size - done:,} bytes early")
