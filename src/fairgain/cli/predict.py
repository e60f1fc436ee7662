"""`fairgain predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairgain.cli.flags import read_flags, with_flags
from fairgain.commands.options import Command
from fairgain.data.config import DataConfig, Layout
from fairgain.progress import Progress


@with_flags(Layout.options())
def predict(
    model: Annotated[Path, typer.Argument(help="The folder that `fairgain train` wrote.")],
    data: Annotated[str, typer.Argument(help=Command.data_help)],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    **typed: Any,
) -> None:
    """Write a model's prediction and each class's probability, for each row."""
    from fairgain.commands import predict as command

    settings = DataConfig.parse(read_flags(Layout.options(), typed) | {"source": data})
    print(f"{command.predict(model, settings, out, Progress()):,} predictions: {out}")
