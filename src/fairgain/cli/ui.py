"""`fairgain ui`."""

import os
from typing import Annotated

import typer


def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="On localhost.")] = 5000) -> None:
    """Open the MLflow UI on ./mlruns, or on the store that MLFLOW_TRACKING_URI names."""
    from fairgain.tracking.store import comparisons, tracking_uri, ui_command

    is_server = tracking_uri().startswith(("http://", "https://"))
    address, links = tracking_uri() if is_server else f"http://localhost:{port}", comparisons()
    if is_server:
        print(f"MLFLOW_TRACKING_URI names a server, which has its own UI: {address}")
    else:
        print(f"Starting MLflow at {address} (Ctrl-C stops it)", flush=True)
    for name, link in links.items():
        print(f"Compare the runs of {name}: {address.rstrip('/')}/{link}", flush=True)
    if not is_server:
        arguments, environment = ui_command(port)
        os.execve(arguments[0], arguments, environment)
