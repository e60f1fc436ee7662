"""`fairgain person`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fairgain.outputs import is_stream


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
            help="Write it to this .html or .txt file. For a PDF, print the page from a browser.",
        ),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace that file, even if it holds something else.")
    ] = False,
) -> None:
    """Write one person's statement, which names nobody else and can be sent to them."""
    from fairgain.commands.person import statement_of, write_statement

    if out is None:
        print(statement_of(folder, user), end="")
    else:
        write_statement(folder, user, out, replace=replace)
        print(f"Statement: {out}", file=sys.stderr if is_stream(out) else sys.stdout)
