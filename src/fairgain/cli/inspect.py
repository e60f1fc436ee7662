"""`fairgain inspect`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.table import Column, Table

from fairgain.cli.flags import read_flags, with_flags
from fairgain.data.config import DataConfig, Roles
from fairgain.progress import Progress, plain_console
from fairgain.studies.options import CommandConfig

_MOST_COUNTS = 20


@with_flags(Roles.options())
def inspect(
    data: Annotated[str, typer.Argument(help=CommandConfig.data_help)],
    *,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    write_schema: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draft a schema, to edit and then declare.")
    ] = None,
    **typed: Any,
) -> None:
    """Show how data is read: its rows, classes and columns, and every guess."""
    from fairgain.commands.inspect import inspect_data

    config = DataConfig.parse(read_flags(Roles.options(), typed) | {"source": data})
    found = inspect_data(config, Progress(), write_schema)
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        _print(found)


def _print(found: dict[str, Any]) -> None:
    console = plain_console()
    classes = _listed(found["classes"]) or "name the column to predict with --label"
    lines = [
        f"{found['rows']:,} rows, {found['users']:,} users, {found['features']:,} features",
        f"Regression: {found['range']}" if found["range"] else f"Classes: {classes}",
        *(f"Groups of {name}: {_listed(counts)}" for name, counts in found["groups"].items()),
    ]
    console.print("\n".join(lines), soft_wrap=True)
    if found["columns"]:
        headers = (Column(name, overflow="fold") for name in ("column", "read as", "values"))
        table = Table(*headers, box=box.SIMPLE_HEAD, pad_edge=False)
        for name, role in found["columns"].items():
            table.add_row(name, role, found["details"].get(name, ""))
        console.print(table)
    for note in found["notes"]:
        console.print(f"Note: {note}", soft_wrap=True)


def _listed(counts: dict[str, int]) -> str:
    named = [f"{name} ({count:,})" for name, count in counts.items()]
    return ", ".join(named[:_MOST_COUNTS] + (["..."] if len(named) > _MOST_COUNTS else []))
