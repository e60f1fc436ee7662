"""What the federated study sends to MLflow."""

from functools import partial

from fairgain.files import digest
from fairgain.learners.federated.training import Fitted
from fairgain.report.federated_wording import training_name
from fairgain.studies.federated_result import FederatedResult
from fairgain.studies.track import _metrics
from fairgain.tracking import Content, Run

_PARAMS = ("method", "level", "epsilon_scope", "key")


def federated_runs(result: FederatedResult, fitted: dict[float | None, Fitted]) -> list[Run]:
    """A run for each training. Its steps are rounds."""
    runs, [facts] = [], result.summary["data"]
    shared = result.summary["settings"] | {name: facts[name] for name in ("dataset", "cohort")}
    shared = {name: value for name, value in shared.items() if name not in ("sigma", "epsilon")}
    for entry in result.summary["results"]:
        params, metrics = shared | {name: entry[name] for name in _PARAMS}, _metrics(entry)
        history = fitted[entry["level"]].history
        steps = {f"round/{name}": column.to_numpy() for name, column in history.items()}
        tables = {
            name: table[table["level"].fillna(0) == (entry["level"] or 0)]
            for name, table in (("users.csv", result.users), ("words.csv", result.words))
        }
        name = f"{facts['dataset']} {training_name(entry)}"
        content = partial(Content, steps, tables)
        runs.append(Run(name, digest(params, metrics), params, metrics, content))
    return runs
