"""`fairgain data`."""

from typing import Annotated

import typer

from fairgain.errors import InputError, not_found


def data(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="The data set to get.")
    ] = None,
) -> None:
    """List the named data sets, or get one: download it, or learn where to find it."""
    from fairgain.data.named.catalog import CATALOG, PRIVATE, folder_of, how_to_get
    from fairgain.data.named.download import download

    if name is None:
        for each, entry in CATALOG.items():
            way = "downloads it" if entry.download else "says where to get it"
            folder = folder_of(each)
            status = f"in {folder}" if folder else f"missing: `fairgain data {each}` {way}"
            print(f"{each:9}{entry.about:30}{status}")
    elif name not in CATALOG:
        raise not_found("data set", name, CATALOG)
    elif folder := folder_of(name):
        print(f"{name} is in {folder}")
    elif wanted := CATALOG[name].download:
        path = download(wanted, PRIVATE / name)
        print(f"Saved {path}. `dvc add {path.parent}` versions it.")
    else:
        raise InputError(f"{name} has no open download; {how_to_get(name)}")
