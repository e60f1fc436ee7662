"""`fairgain ui`."""

import os
from typing import Annotated

import typer


def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="On localhost.")] = 5000) -> None:
    """Open the MLflow UI on ./mlruns, or on the store that MLFLOW_TRACKING_URI names."""
    from fairgain.tracking.store import check_port, comparisons, tracking_uri, ui_command
    from fairgain.tracking.view import HOME

    is_server, experiments = tracking_uri().startswith(("http://", "https://")), comparisons()
    if is_server:
        root = tracking_uri().rstrip("/")
        lines = [f"MLFLOW_TRACKING_URI names a server, which has its own UI: {root}/{HOME}"]
    else:
        check_port(port)
        root = f"http://localhost:{port}"
        lines = [f"Starting MLflow at {root}/{HOME} (Ctrl-C stops it)"]
    for name, addresses in experiments.items():
        if addresses.chart:
            lines.append(f"Compare the runs of {name}: {root}/{addresses.chart}")
        for level_name, view in addresses.views.items():
            lines.append(f"MLflow's own charts of {name}, against {level_name}: {root}/{view}")
    # MLflow's list of experiments drops the mode that a link has set.
    lines.append('If a page hides the runs, choose "Model training" at its top left, once.')
    print("\n".join(lines), flush=True)
    if not is_server:
        arguments, environment = ui_command(port)
        os.execve(arguments[0], arguments, environment)
