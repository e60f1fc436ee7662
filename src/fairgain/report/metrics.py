"""The files that `dvc metrics` and `dvc plots` read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.files import write_csv, write_json
from fairgain.report.entries import of_first_attack

_METRICS = ("unfairness", "leak_detected", "mean_risk", "mean_gain", "accuracy", "auc")


def write_metrics(summary: Mapping[str, Any], users: pd.DataFrame, folder: Path) -> None:
    """They describe the first attack."""
    entries, users = of_first_attack(summary["results"], users)
    metrics: dict[str, Any] = {}
    for entry in entries:
        setting = f"{entry['dataset']}/{entry['learner']}"
        setting += f"/{entry['level']:g}" if entry["level"] else ""
        if entry["defense"] == "none":
            metrics[setting] = {name: entry[name] for name in _METRICS}
        else:
            metrics[setting][f"unfairness_{entry['defense']}"] = entry["unfairness"]
    write_json(folder / "metrics.json", metrics)
    levels = pd.DataFrame(entries).query("defense == 'none'")
    write_csv(folder / "plots" / "levels.csv", levels[["dataset", "learner", "level", *_METRICS]])
    write_csv(folder / "plots" / "users.csv", users.query("defense == 'none'"))
