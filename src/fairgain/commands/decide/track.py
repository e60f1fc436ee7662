"""What `fairgain decide` sends to MLflow."""

from functools import partial
from pathlib import Path

from fairgain.commands.audit.track import metrics_of
from fairgain.files import digest, read_csv, read_json
from fairgain.report.decision_wording import release_name
from fairgain.tracking.runs import Content, Run

_PARAMS = ("method", "epsilon", "delta", "epsilon_scope", "counts_per_person")


def decision_runs(folder: Path) -> list[Run]:
    """A run for each method and ε."""
    summary = read_json(folder / "summary.json")
    entities = read_csv(folder / "entities.csv", ["method", "entity"])
    runs, [facts] = [], summary["data"]
    shared = summary["settings"] | {name: facts[name] for name in ("dataset", "hash")}
    for place, entry in enumerate(summary["results"]):
        params, metrics = shared | {name: entry[name] for name in _PARAMS}, metrics_of(entry)
        own = entities.iloc[place * facts["entities"] : (place + 1) * facts["entities"]]
        content = partial(Content, tables={"entities.csv": own})
        name = f"{facts['dataset']} {release_name(entry)}"
        runs.append(Run(name, digest(params, metrics), params, metrics, content))
    return runs
