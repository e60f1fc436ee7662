"""The result of `fairgain decide`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.files import read_csv, read_json
from fairgain.report.decide.page import write_decision_page
from fairgain.report.decide.wording import TITLES, cautions, findings, headline, release_name
from fairgain.report.terminal import print_lines
from fairgain.studies.result import Result
from fairgain.studies.runs import metrics_of, run_of
from fairgain.tracking.runs import Content, Experiments

_PARAMS = ("method", "epsilon", "delta", "epsilon_scope", "counts_per_person")


@dataclass(frozen=True, repr=False)
class DecisionResult(Result):
    """What noisy counts do to each entity.

    It is computed from the true counts and is not differentially private.
    """

    entities: pd.DataFrame
    """As in entities.csv: all the entities for each of the summary's results, in their order."""

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"entities.csv": self.entities}

    def _render(self, folder: Path) -> None:
        write_decision_page(
            self.summary, _by_entry(self.summary, self.entities), folder / "report.html"
        )

    def _runs(self, folder: Path) -> Experiments:
        return decision_experiments(folder)

    def _print(self, folder: Path) -> None:
        print_lines(
            folder,
            f"{headline(self.summary)}.",
            *findings(self.summary),
            "",
            *cautions(self.summary),
        )


def _by_entry(summary: dict[str, Any], entities: pd.DataFrame) -> list[pd.DataFrame]:
    size = summary["data"][0]["entities"]
    starts = range(0, len(entities), size)
    return [entities.iloc[start : start + size].reset_index(drop=True) for start in starts]


def decision_experiments(folder: Path) -> Experiments:
    """Return a run for each method and ε."""
    summary = read_json(folder / "summary.json")
    entities = read_csv(folder / "entities.csv", ["method", "entity"])
    runs, [facts] = [], summary["data"]
    about = f"{TITLES[summary['decision']]}. entities.csv has each entity's figures."
    shared = summary["settings"] | {name: facts[name] for name in ("dataset", "hash")}
    for entry, own in zip(summary["results"], _by_entry(summary, entities), strict=True):
        params, metrics = shared | {name: entry[name] for name in _PARAMS}, metrics_of(entry)
        content = partial(Content, tables={"entities.csv": own})
        name = f"{release_name(entry)} {facts['dataset']}"
        runs.append(run_of(name, about, params, metrics, content))
    return {summary["decision"]: runs}
