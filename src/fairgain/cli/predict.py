"""`fairgain predict`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from fairgain.cli.flags import read_flags, with_flags
from fairgain.data.config import CellOptions
from fairgain.outputs import is_stream
from fairgain.studies.options import CommandConfig


@with_flags(CellOptions.options())
def predict(
    model: Annotated[Path, typer.Argument(help="The folder that `fairgain train` wrote.")],
    data: Annotated[str, typer.Argument(help=CommandConfig.data_help)],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    picture: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column of pictures' paths; by default, the model's."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace that file, even if it holds something else.")
    ] = False,
    **typed: Any,
) -> None:
    """Write a model's prediction and each class's probability, for each row or picture."""
    from fairgain.commands import predict as command

    layout = read_flags(CellOptions.options(), typed) | {"picture": picture}
    count = command.predict(model, data, layout, out, replace=replace)
    print(f"{count:,} predictions: {out}", file=sys.stderr if is_stream(out) else sys.stdout)
