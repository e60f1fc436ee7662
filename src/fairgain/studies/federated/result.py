"""The result of `fairgain federated`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from fairgain.files import read_csv, read_json
from fairgain.report.federated.page import write_federated_page
from fairgain.report.federated.wording import cautions, finding, training_name
from fairgain.report.terminal import print_lines
from fairgain.studies.result import Result
from fairgain.studies.runs import metrics_of, run_of
from fairgain.tracking.runs import Content, Experiments

_ABOUT = "One training of a federated study. Its steps are rounds."
_PARAMS = ("method", "level", "epsilon_scope", "key")


@dataclass(frozen=True, repr=False)
class FederatedResult(Result):
    """What a federated study found. Its first result is the training without privacy.

    It is computed from raw data and is not differentially private.
    """

    users: pd.DataFrame
    """A row for each training and user."""
    words: pd.DataFrame
    """A row for each training and word of the model, the most frequent first."""

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"users.csv": self.users, "words.csv": self.words}

    def _render(self, folder: Path) -> None:
        write_federated_page(self.summary, self.users, folder / "report.html")

    def _runs(self, folder: Path) -> Experiments:
        return federated_experiments(folder)

    def _print(self, folder: Path) -> None:
        findings = [f"\n{finding(entry)}" for entry in self.summary["results"]]
        print_lines(folder, *findings, "", *cautions(self.summary))


def federated_experiments(folder: Path) -> Experiments:
    """Return a run for each training. Its steps are rounds."""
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
        name = f"{training_name(entry)} {facts['dataset']}"
        content = partial(Content, steps, tables)
        runs.append(run_of(name, _ABOUT, params, metrics, content))
    return {"federated": runs}
