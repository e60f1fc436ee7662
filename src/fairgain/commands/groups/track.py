"""What a group audit sends to MLflow."""

from functools import partial
from pathlib import Path

import numpy as np

from fairgain.commands.audit.track import PARAMS, metrics_of
from fairgain.commands.groups.result import GroupResult
from fairgain.files import digest, read_json
from fairgain.tracking.runs import Content, Run


def group_runs(folder: Path) -> list[Run]:
    """A run for each method, and for each method and swept value."""
    runs, summary = [], read_json(folder / "summary.json")
    dataset = summary["data"][0]["dataset"]
    for entry in [*summary["results"], *summary["sweeps"]]:
        metrics = metrics_of(entry)
        params = entry["settings"] | {name: entry[name] for name in PARAMS if name in entry}
        params |= {"dataset": dataset, "learner": summary["learner"], "method": entry["method"]}
        name = f"{dataset} {entry['method']}"
        if setting := entry.get("setting"):
            params |= {"sweep": setting}
            name += f" {setting}={entry['value']:g}"
        steps = {"model/accuracy": np.array(entry["accuracy_by_run"])}
        content = partial(Content, steps, {"groups.csv": GroupResult({"results": [entry]}).groups})
        runs.append(Run(name, digest(params, metrics), params, metrics, content))
    return runs
