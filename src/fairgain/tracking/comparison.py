"""Comparing an experiment's runs: their colours, MLflow's views, and fairgain's own chart."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairgain.tracking.view import UNFAIRNESS, file_address, view_addresses, view_tag

if TYPE_CHECKING:
    from mlflow import MlflowClient

LEVEL_NAME = "fairgain.level_name"
"""The tag of the runs that are compared. It names the metric that holds their level, if any."""
_CHART = "comparison.html"
_CHART_RUN = "fairgain.chart_run"
"""The experiment's tag for the run that holds the chart."""
_COLOUR = "mlflow.runColor"
# Okabe and Ito's, as in the reports.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999")

WriteChart = Callable[[str, Sequence[Mapping[str, Any]], Path], None]
"""Writes a page from an experiment's name and a point for each of its runs."""


@dataclass(frozen=True)
class Addresses:
    """Where the UI compares one experiment's runs."""

    chart: str | None
    """An experiment that only earlier releases logged to has none."""
    views: dict[str, str]
    """By the name of the level."""


def addresses_of(experiment: Any) -> Addresses:
    place, holder = experiment.experiment_id, experiment.tags.get(_CHART_RUN)
    chart = file_address(place, holder, _CHART) if holder else None
    return Addresses(chart, view_addresses(place, experiment.tags))


def compare(client: "MlflowClient", place: str, runs: Sequence[Any], write: WriteChart) -> None:
    """Bring the comparison up to date with all the experiment's runs.

    The chart shows only parameters and metrics that the store has, so any store may get it.
    """
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    finished = [run for run in runs if run.info.status == "FINISHED"]
    compared = [run for run in finished if LEVEL_NAME in run.data.tags]
    if not compared:
        return
    compared.sort(key=lambda run: run.info.start_time)
    colours = _colours(compared)
    for run in compared:
        if _COLOUR not in run.data.tags:
            client.set_tag(run.info.run_id, _COLOUR, colours[_series(run)], synchronous=True)
    drawn = [run for run in compared if {"level", UNFAIRNESS} <= run.data.metrics.keys()]
    for level_name in {run.data.tags[LEVEL_NAME] for run in drawn}:
        client.set_experiment_tag(place, *view_tag(level_name))

    holder = compared[0].info  # The oldest, so that the chart keeps its address.
    points = [_point(run, colours[_series(run)]) for run in compared]
    with tempfile.TemporaryDirectory() as folder:
        write(client.get_experiment(place).name, points, Path(folder, _CHART))
        # The client would remember where the run's files were before the store was moved.
        get_artifact_repository(holder.artifact_uri, client.tracking_uri).log_artifacts(folder)
    client.set_experiment_tag(place, _CHART_RUN, holder.run_id)


def _series(run: Any) -> str:
    parts = [run.data.params.get(name, "none") for name in ("remedy", "defense")]
    return " + ".join(part for part in parts if part != "none") or "no defense"


def _colours(runs: Sequence[Any]) -> dict[str, str]:
    """Return each series' colour. One that has a colour keeps it, and a new one gets the rarest."""
    colours = {_series(run): run.data.tags[_COLOUR] for run in runs if _COLOUR in run.data.tags}
    for run in runs:
        colours.setdefault(_series(run), min(_COLOURS, key=list(colours.values()).count))
    return colours


def _point(run: Any, colour: str) -> dict[str, Any]:
    params, metrics = run.data.params, run.data.metrics
    return {
        **metrics,
        "name": run.info.run_name,
        "dataset": params["dataset"],
        "learner": params["learner"],
        "attack": params.get("attack"),
        "level": metrics.get("level") or None,
        "level_name": run.data.tags[LEVEL_NAME],
        "series": _series(run),
        "colour": colour,
        "unfairness": metrics.get(UNFAIRNESS),
    }
