"""The files that `dvc metrics` and `dvc plots` read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.files import write_csv, write_json
from fairgain.report.entries import meaningful, of_first_attack

_METRICS = ("unfairness", "leak_detected", "mean_risk", "mean_gain", "accuracy", "auc")
_BOUNDS = ("epsilon_upper", "max_risk_overall", "exceeds_claim")


def write_metrics(summary: Mapping[str, Any], users: pd.DataFrame, folder: Path) -> None:
    """They describe the first attack. An unfairness that means nothing is null."""
    found, users = of_first_attack(summary["results"], users)
    entries = [{**each, "unfairness": meaningful(each)} for each in found]
    metrics: dict[str, Any] = {}
    for entry in entries:
        setting = f"{entry['dataset']}/{entry['learner']}"
        setting += f"/{entry['level']:g}" if entry["level"] else ""
        if entry["defense"] == "none":
            metrics[setting] = {name: entry[name] for name in _METRICS + _BOUNDS}
        else:
            metrics[setting][f"unfairness_{entry['defense']}"] = entry["unfairness"]
    write_json(folder / "metrics.json", metrics)
    # The same few keys for every study, so that DVC's experiments line up.
    name = max(
        metrics,
        key=lambda key: [
            metrics[key][k] for k in ("exceeds_claim", "max_risk_overall", "mean_risk")
        ],
    )
    headline = {key: metrics[name][key] for key in _BOUNDS + _METRICS}
    write_json(folder / "headline.json", {"setting": name} | headline)
    levels = pd.DataFrame(entries).query("defense == 'none'")
    write_csv(folder / "plots" / "levels.csv", levels[["dataset", "learner", "level", *_METRICS]])
    write_csv(folder / "plots" / "users.csv", users.query("defense == 'none'"))
