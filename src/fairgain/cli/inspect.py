"""`fairgain inspect`."""

import json
from typing import Annotated, Any

import typer
from rich import box
from rich.table import Column, Table

from fairgain.cli import table_options as reading
from fairgain.progress import plain_console

_MOST_COUNTS = 20


def inspect(
    context: typer.Context,
    source: Annotated[
        str, typer.Argument(metavar="DATA", help="A file, a folder or a data set's name.")
    ],
    label: Annotated[str | None, typer.Option(metavar="COL", help="The column to predict.")] = None,
    user: Annotated[
        str | None, typer.Option(metavar="COL", help="The column that names each row's person.")
    ] = None,
    groups: Annotated[
        list[str] | None,
        typer.Option("--group", metavar="COL", help="Count the rows of its groups. May repeat."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    ignore: reading.Ignore = None,
    numeric: reading.Numeric = None,
    categorical: reading.Categorical = None,
    date: reading.Date = None,
    text: reading.Text = None,
    separator: reading.Separator = None,
    encoding: reading.Encoding = None,
    decimal: reading.Decimal = None,
    header: reading.Header = None,
    sheet: reading.Sheet = None,
    date_order: reading.DateOrder = None,
) -> None:
    """Show how data is read: its rows, classes and columns, and every guess."""
    from fairgain.commands.inspect import inspect_data
    from fairgain.config import without_none
    from fairgain.data.sources import DataConfig
    from fairgain.progress import Progress

    given = without_none(context.params)
    del given["as_json"]
    found = inspect_data(DataConfig.parse(given), Progress())
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        _print(found)


def _print(found: dict[str, Any]) -> None:
    console = plain_console()
    lines = [
        f"{found['rows']:,} rows, {found['users']:,} users, {found['features']:,} features",
        f"Classes: {_listed(found['classes']) or 'name the column to predict with --label'}",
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
    return ", ".join(named[:_MOST_COUNTS] + ["..."] * (len(named) > _MOST_COUNTS))
