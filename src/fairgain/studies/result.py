"""What the results of all commands share."""

import platform
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain import __version__
from fairgain.files import read_json, refuse_later_format, write_csv, write_json
from fairgain.report.comparison import write_comparison
from fairgain.tracking.runs import Experiments, Origin, Run
from fairgain.tracking.store import origin_tags

FORMAT = 1
_PUBLISHABLE = "train"
"""The one command whose folder may be published."""
_SHOWN = (
    *("learner", "method", "level", "defense", "attack", "epsilon_upper", "epsilon_unit"),
    *("accuracy", "auc", "exposed", "exposed_low", "exposed_high", "max_risk_certified"),
    *("leak_detected", "max_risk_overall", "unfairness", "success", "unfairness_change"),
)
_BRIEFLY = "`results` has all figures, and in `epsilon_scope` what each ε covers."
_LIBRARIES = ("numpy", "scipy", "torch", "opacus", "pytorch-lightning", "scikit-learn")


@dataclass(frozen=True, repr=False)
class Result(ABC):
    """The executor calls the methods with an underscore, which keeps them from being public."""

    summary: dict[str, Any]
    """The content of summary.json."""

    @property
    def results(self) -> pd.DataFrame:
        """A row for each of the summary's results."""
        return pd.DataFrame(self.summary["results"])

    def __repr__(self) -> str:
        return f"{type(self).__name__}\n{self._brief.to_string(max_rows=12)}\n{_BRIEFLY}"

    def _repr_html_(self) -> str:
        return f"<b>{type(self).__name__}</b>{self._brief.to_html(max_rows=12)}<p>{_BRIEFLY}</p>"

    @property
    def _brief(self) -> pd.DataFrame:
        results = self.results
        return results[[name for name in _SHOWN if name in results]].dropna(axis=1, how="all")

    @abstractmethod
    def _tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables by their file names. An empty one has no file."""

    @abstractmethod
    def _render(self, folder: Path) -> None:
        """Write report.html, and whatever it links to."""

    @abstractmethod
    def _runs(self, folder: Path) -> Experiments:
        """Return MLflow's runs. They come from the saved files, so that a lost store can be
        refilled."""

    @abstractmethod
    def _print(self, folder: Path) -> None:
        """Print the few lines that end the command."""


def save_result(result: Result, folder: Path) -> None:
    """Write the tables and the summary, for their owner alone unless they may be published."""
    private = result.summary["command"] != _PUBLISHABLE
    for name, table in result._tables().items():
        if not table.empty:
            write_csv(folder / name, table, private=private)
    write_json(folder / "summary.json", result.summary, private=private)


def provenance(command: str) -> dict[str, Any]:
    """Return how every summary.json starts."""
    versions = dict(_versions())
    return {"format": FORMAT, "command": command, "version": __version__, "libraries": versions}


@cache
def _versions() -> Mapping[str, str]:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def with_origin(
    experiments: Experiments, summary: Mapping[str, Any], options: object, folder: Path
) -> Experiments:
    """Return the runs with where they came from, and a model with its name in the registry.

    A report with raw values stays out of MLflow.
    """
    tags = origin_tags() | {"fairgain.version": summary["version"]}
    if (seed := getattr(options, "seed", None)) is not None:
        tags["fairgain.seed"] = str(seed)
    hashes = {facts["dataset"]: facts.get("sha256", facts.get("hash")) for facts in summary["data"]}

    def completed(run: Run) -> Run:
        report = folder / "report.html"
        # In a pipeline's study, the rebalancing has a folder of its own.
        if run.params.get("remedy") == "rebalance" and summary["command"] != "rebalance":
            report = folder / "rebalance" / "report.html"
        shown = report.exists() and not getattr(options, "show_values", False)
        origin = Origin(tags, hashes, report if shown else None, write_comparison)
        return replace(run, origin=origin, registered_as=getattr(options, "register_as", None))

    return {name: [completed(run) for run in runs] for name, runs in experiments.items()}


def refuse_later_results(folder: Path) -> None:
    """Keep a command from writing over the results of a later release."""
    try:
        found = read_json(folder / "summary.json")
        written_as, _ = int(found["format"]), found["command"]
    except (OSError, ValueError, LookupError, TypeError):
        return
    refuse_later_format(folder, written_as, FORMAT)
