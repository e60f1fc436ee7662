"""How large a table may be. Each limit is checked before the memory is spent."""

from fairgain.errors import InputError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 300_000_000
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_ENCODED_BYTES = 4 * 2**30
MAX_CLASSES = 100
MAX_CATEGORIES = 10_000
MAX_ID_LENGTH = 200


def check_shape(rows: int, columns: int, where: object) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"{where} is over the limit of {limit:,} {what}; give a part of it")


def check_unpacked(size: int, where: object) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{where} is over the limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB unpacked; "
            "give a part of it"
        )


def check_batch(rows: int, features: int) -> None:
    if 4 * rows * features > MAX_ENCODED_BYTES:
        raise InputError(
            f"these rows of {features:,} features take over {MAX_ENCODED_BYTES / 2**30:g} GiB; "
            "encode fewer at a time"
        )


def check_encoded(rows: int, widths: dict[str, int]) -> None:
    """`widths` has each column's number of features."""
    if (size := 4 * rows * sum(widths.values())) > MAX_ENCODED_BYTES:
        widest = max(widths, key=widths.__getitem__)
        raise InputError(
            f"{rows:,} rows of {sum(widths.values()):,} features take {size / 2**30:.1f} GiB, over "
            f"the limit of {MAX_ENCODED_BYTES / 2**30:g} GiB; give fewer rows, or --ignore columns "
            f"such as {widest!r}, which has {widths[widest]:,}"
        )
