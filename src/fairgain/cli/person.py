"""`fairgain person`."""

from pathlib import Path
from typing import Annotated

import typer

from fairgain.errors import InputError


def person(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder of a census or an audit.")
    ],
    user: Annotated[
        str,
        typer.Argument(
            metavar="ID", help="The person's id, as in its tables. Put -- before one such as -5."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write it here, as a page if it ends in .html, and do not print it.",
        ),
    ] = None,
) -> None:
    """Write one person's statement, which names nobody else and can be sent to them."""
    from fairgain.commands.person import statement_of

    statement = statement_of(folder, user)
    if out is None:
        print(statement, end="")
    elif out.is_dir():
        raise InputError(f"{out} is a folder; name a file, such as {out / 'statement.html'}")
    else:
        statement.write(out)
        print(f"Statement: {out}")
