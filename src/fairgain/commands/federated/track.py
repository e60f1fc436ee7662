"""What the federated study sends to MLflow."""

from functools import partial
from pathlib import Path

import numpy as np

from fairgain.commands.audit.track import metrics_of
from fairgain.files import digest, read_csv, read_json
from fairgain.report.federated_wording import training_name
from fairgain.tracking.runs import Content, Run

_PARAMS = ("method", "level", "epsilon_scope", "key")


def federated_runs(folder: Path) -> list[Run]:
    """A run for each training. Its steps are rounds."""
    summary = read_json(folder / "summary.json")
    files = {
        f"{each}s.csv": read_csv(folder / f"{each}s.csv", ["method", each])
        for each in ("user", "word")
    }
    runs, [facts] = [], summary["data"]
    shared = summary["settings"] | {name: facts[name] for name in ("dataset", "cohort")}
    shared = {name: value for name, value in shared.items() if name not in ("sigma", "epsilon")}
    for entry in summary["results"]:
        params, metrics = shared | {name: entry[name] for name in _PARAMS}, metrics_of(entry)
        steps = {f"round/{name}": np.array(each) for name, each in entry["by_round"].items()}
        tables = {
            name: table[table["level"].fillna(0) == (entry["level"] or 0)]
            for name, table in files.items()
        }
        name = f"{facts['dataset']} {training_name(entry)}"
        content = partial(Content, steps, tables)
        runs.append(Run(name, digest(params, metrics), params, metrics, content))
    return runs
