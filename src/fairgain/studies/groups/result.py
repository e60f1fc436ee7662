"""The result of a group audit, and its files."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgain.files import read_json
from fairgain.learners.methods import FAIR_METHODS
from fairgain.report.groups.page import write_groups_page
from fairgain.report.groups.terminal import print_groups
from fairgain.studies.result import Result
from fairgain.studies.runs import PARAMS, in_use, metrics_of, run_of
from fairgain.tracking.runs import Content, Experiments

_ABOUT = "One method of a group audit. groups.csv has what each group pays."


@dataclass(frozen=True, repr=False)
class GroupResult(Result):
    """What a group audit found. It is computed from raw data and is not differentially private."""

    @property
    def groups(self) -> pd.DataFrame:
        """A row for each method and group, as in groups.csv."""
        return _by_group(self.summary["results"], "method")

    @property
    def sweeps(self) -> pd.DataFrame:
        """A row for each swept value, method and group, as in sweeps.csv."""
        names = ("setting", "value", "method", "epsilon_upper", "equal_opportunity_gap")
        return _by_group(self.summary["sweeps"], *names)

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"groups.csv": self.groups, "sweeps.csv": self.sweeps}

    def _render(self, folder: Path) -> None:
        write_groups_page(self.summary, folder / "report.html")

    def _runs(self, folder: Path) -> Experiments:
        return group_experiments(folder)

    def _print(self, folder: Path) -> None:
        print_groups(self.summary, folder)


def _by_group(entries: list[dict[str, Any]], *names: str) -> pd.DataFrame:
    return pd.DataFrame(
        {name: entry[name] for name in names}
        | {"group": title}
        | {key: value for key, value in group.items() if not key.endswith("_by_epoch")}
        for entry in entries
        for title, group in entry["groups"].items()
    )


def group_experiments(folder: Path) -> Experiments:
    """Return a run for each method, and for each method and swept value."""
    runs, summary = [], read_json(folder / "summary.json")
    dataset = summary["data"][0]["dataset"]
    for entry in [*summary["results"], *summary["sweeps"]]:
        metrics = metrics_of(entry)
        params = entry["settings"] | {name: entry[name] for name in PARAMS if name in entry}
        method = name = entry["method"]
        learner = method if method in FAIR_METHODS else summary["learner"]
        params |= {"dataset": dataset, "learner": learner, "method": method}
        params = in_use(params)
        if setting := entry.get("setting"):
            params |= {"sweep": setting}
            name += f" {setting}={entry['value']:g}"
        steps = {"model/accuracy": np.array(entry["accuracy_by_run"])}
        if "seconds_by_run" in entry:
            steps["model/seconds"] = np.array(entry["seconds_by_run"])
        content = partial(Content, steps, {"groups.csv": _by_group([entry], "method")})
        runs.append(run_of(f"{name} {dataset}", _ABOUT, params, metrics, content))
    return {"groups": runs}
