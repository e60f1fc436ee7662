"""`fairgain ui`."""

import os
from typing import Annotated

import typer


def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="On localhost.")] = 5000) -> None:
    """Open the MLflow UI on ./mlruns, or on the store that MLFLOW_TRACKING_URI names."""
    from fairgain.tracking.store import tracking_uri, ui_command

    if tracking_uri().startswith(("http://", "https://")):
        print(f"MLFLOW_TRACKING_URI names a server, which has its own UI: {tracking_uri()}")
        return
    arguments, environment = ui_command(port)
    print(f"Starting MLflow at http://localhost:{port} (Ctrl-C stops it)", flush=True)
    os.execve(arguments[0], arguments, environment)
