"""Logging runs, each only once."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.files import write_csv

if TYPE_CHECKING:
    from mlflow import MlflowClient

_IDENTITY = "fairgain.identity"
MODEL = "model"
"""The folder, among a run's files, of its MLflow model."""


@dataclass(frozen=True)
class Content:
    """The bulky part of a run, which is only built if the run is not logged yet."""

    steps: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    files: Mapping[str, Callable[[Path], object]] = field(default_factory=dict)
    """By name, what writes each further file."""


@dataclass(frozen=True)
class Run:
    name: str
    identity: str
    """Runs with one identity are one run, however often they are logged."""
    params: Mapping[str, Any]
    metrics: Mapping[str, float]
    content: Callable[[], Content]
    tags: Mapping[str, str] = field(default_factory=dict)
    registered_as: str | None = None
    """The name in the registry of the model among its files."""


Experiments = dict[str, list[Run]]
"""Runs by what follows the study's name in that of their experiment; "" is the main one."""


class Tracker:
    def __init__(self, client: "MlflowClient", artifacts: Path | None) -> None:
        self._client, self._artifacts = client, artifacts

    def log(self, experiment: str, runs: Sequence[Run]) -> int:
        """Log the runs that are absent or were cut short, and return how many those were."""
        if not runs:
            return 0
        place = self._experiment(experiment)
        known = {run.data.tags.get(_IDENTITY): run.info for run in self._runs(place)}
        logged = 0
        for run in runs:
            info = known.get(run.identity)
            if info is None:
                tags = {**run.tags, _IDENTITY: run.identity}
                info = self._client.create_run(place, tags=tags, run_name=run.name).info
            if info.status != "FINISHED":
                self._fill(info.run_id, info.start_time, run)
                logged += 1
            if run.registered_as:
                self._register(run.registered_as, info.run_id, run.tags)
        return logged

    def _register(self, name: str, run_id: str, tags: Mapping[str, str]) -> None:
        from mlflow.exceptions import MlflowException

        known = self._client.search_model_versions(f"run_id = '{run_id}'")
        if any(each.name == name for each in known):
            return
        try:
            self._client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        self._client.create_model_version(name, f"runs:/{run_id}/{MODEL}", run_id, dict(tags))

    def _experiment(self, name: str) -> str:
        found = self._client.get_experiment_by_name(name)
        if found is None:
            location = self._artifacts.as_uri() if self._artifacts else None
            # Without the tag, the UI opens an experiment on its page for language-model traces.
            tags = {"mlflow.experimentKind": "custom_model_development"}
            return self._client.create_experiment(name, location, tags)
        if found.lifecycle_stage != "active":  # A deleted experiment keeps its name.
            self._client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)

    def _runs(self, experiment: str) -> Iterator[Any]:
        page = self._client.search_runs([experiment])
        yield from page
        while page.token:
            page = self._client.search_runs([experiment], page_token=page.token)
            yield from page

    def _fill(self, run_id: str, started: int, run: Run) -> None:
        from mlflow.entities import Metric, Param

        content = run.content()
        series: dict[str, Any] = {
            **{name: [value] for name, value in run.metrics.items()},
            **content.steps,
        }
        # MLflow ignores a row that it already has, so a fixed time makes a second try harmless.
        metrics = [
            Metric(name, float(value), started, step)
            for name, values in series.items()
            for step, value in enumerate(values)
            if np.isfinite(value)
        ]
        params = [Param(name, str(value)) for name, value in run.params.items()]
        self._client.log_batch(run_id, metrics, params, synchronous=True)
        with tempfile.TemporaryDirectory() as folder:
            for name, table in content.tables.items():
                write_csv(Path(folder, name), table)
            for name, write in content.files.items():
                write(Path(folder, name))
            self._client.log_artifacts(run_id, folder)
        self._client.set_terminated(run_id)
