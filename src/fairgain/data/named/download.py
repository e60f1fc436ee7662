"""Fetching a named data set."""

from pathlib import Path

import pooch  # type: ignore[import-untyped]

from fairgain.data.named.catalog import Download
from fairgain.errors import RunError


def download(wanted: Download, folder: Path) -> Path:
    """Return the file, which takes its name only once it is whole and its checksum holds."""
    name = wanted.address.rpartition("/")[2]
    try:
        pooch.retrieve(wanted.address, wanted.sha256, name, folder, progressbar=True)
    except (OSError, ValueError) as error:
        raise RunError(
            f"cannot download {wanted.address}: {error}; run the command again, or put the file "
            f"into {folder}/ yourself"
        ) from None
    return folder / name
