"""Logging runs, each only once."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.files import write_csv
from fairgain.tracking.view import comparison_address, comparison_tag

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
class Origin:
    """What the runs of one result share."""

    tags: Mapping[str, str] = field(default_factory=dict)
    hashes: Mapping[str, str] = field(default_factory=dict)
    """By the name of each data set."""
    report: Path | None = None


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
    description: str = ""
    overall: Mapping[str, float] = field(default_factory=dict)
    """Metrics that allow for the whole audit. They are brought up to date as it grows."""
    games_of: str | None = None
    """The identity of an earlier run that holds its games."""
    origin: Origin = Origin()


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
        if any("mean_risk" in run.metrics for run in runs):
            self._client.set_experiment_tag(place, *comparison_tag())
        known = {run.data.tags.get(_IDENTITY): run for run in self._runs(place)}
        reports: dict[Path, str] = {}
        logged = 0
        for run in runs:
            if (found := known.get(run.identity)) is None:
                tags = {**run.origin.tags, **run.tags, _IDENTITY: run.identity}
                found = self._client.create_run(place, tags=tags, run_name=run.name)
                known[run.identity] = found
            own = found.info.run_id
            if found.info.status != "FINISHED":
                links = {}
                if report := run.origin.report:  # It takes 5 MB, so one run holds it.
                    links["report"] = reports.setdefault(report, own)
                if run.games_of:
                    links["games"] = known[run.games_of].info.run_id
                self._describe(found.info, run, links)
                self._fill(own, found.info.start_time, run, links.get("report") == own)
                logged += 1
            for name, value in run.overall.items():
                if found.data.metrics.get(name) != value:
                    self._client.log_metric(own, name, value, synchronous=True)
            if run.registered_as:
                self._register(run.registered_as, own, run.tags)
        return logged

    def comparisons(self) -> dict[str, str]:
        """By experiment, the end of the address at which the UI compares its runs."""
        found = self._client.search_experiments(order_by=["name"])
        key, _ = comparison_tag()
        return {e.name: comparison_address(e.experiment_id) for e in found if key in e.tags}

    def _describe(self, info: Any, run: Run, links: Mapping[str, str]) -> None:
        from mlflow.entities import Dataset, DatasetInput, RunTag

        tags = {f"fairgain.{name}_run": other for name, other in links.items()}
        tags["mlflow.note.content"] = " ".join(
            [run.description]
            + [
                f"[Its {name}](#/experiments/{info.experiment_id}/runs/{other}/artifacts)."
                for name, other in links.items()
            ]
        )
        if content := run.origin.hashes.get(name := run.params.get("dataset", "")):
            tags["fairgain.data_sha256"] = content
            data = Dataset(name, content[:32], "code", '{"tags": {}}')
            self._client.log_inputs(info.run_id, [DatasetInput(data, [])])
        listed = [RunTag(*each) for each in tags.items()]
        self._client.log_batch(info.run_id, tags=listed, synchronous=True)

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
        from mlflow.exceptions import MlflowException

        found = self._client.get_experiment_by_name(name)
        if found is None:
            location = self._artifacts.as_uri() if self._artifacts else None
            # Without the tag, the UI opens an experiment on its page for language-model traces.
            tags = {"mlflow.experimentKind": "custom_model_development"}
            try:
                return self._client.create_experiment(name, location, tags)
            except MlflowException:  # Another audit may just have made it.
                if (found := self._client.get_experiment_by_name(name)) is None:
                    raise
        if found.lifecycle_stage != "active":  # A deleted experiment keeps its name.
            self._client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)

    def _runs(self, experiment: str) -> Iterator[Any]:
        page = self._client.search_runs([experiment])
        yield from page
        while page.token:
            page = self._client.search_runs([experiment], page_token=page.token)
            yield from page

    def _fill(self, run_id: str, started: int, run: Run, holds_report: bool) -> None:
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
            if holds_report and run.origin.report:
                shutil.copy(run.origin.report, folder)
            self._client.log_artifacts(run_id, folder)
        # Its duration is its models' training time.
        seconds = np.sum(content.steps.get("model/seconds", 0))
        self._client.set_terminated(run_id, end_time=started + int(1000 * seconds))
