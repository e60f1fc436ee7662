"""Logging runs, each only once, and holding people's results back from a shared store."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.files import replacing, write_csv
from fairgain.tracking.comparison import LEVEL_NAME, Addresses, WriteChart, addresses_of, compare
from fairgain.tracking.view import file_address

if TYPE_CHECKING:
    from mlflow import MlflowClient

_IDENTITY = "fairgain.identity"
MODEL = "model"
"""The folder, among a run's files, of its MLflow model."""
_SHAREABLE = frozenset({MODEL, "remedies.html"})
"""The files that name nobody. Any other is taken to hold people's results."""
_HELD_BACK = "fairgain.held_back"
"""The tag that lists the files which a run lacks."""
_ONE_PERSON = "runs about one person"
_SOURCE = {"mlflow.source.name": "fairgain", "mlflow.source.type": "LOCAL"}
"""A run's page shows its commit only beside a source."""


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
    write_chart: WriteChart | None = None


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
    about_one_person: bool = False
    """Whether its parameters or metrics are one person's. The whole run is then held back."""


Experiments = dict[str, list[Run]]
"""Runs by what follows the study's name in that of their experiment; "" is the main one."""


class Tracker:
    """Writes to one store, which gets people's results only if `takes_people` is true."""

    def __init__(
        self, client: "MlflowClient", artifacts: Path | None, *, takes_people: bool
    ) -> None:
        self._client, self._artifacts, self._takes_people = client, artifacts, takes_people
        self.held_back: set[str] = set()
        """What the store lacks of the runs that `log` was given."""

    def log(self, experiment: str, runs: Sequence[Run]) -> int:
        """Log the runs that are absent or were cut short, and return how many those were.

        A store that takes people's results also gets the files that were held back before.
        """
        if not self._takes_people and any(run.about_one_person for run in runs):
            self.held_back.add(_ONE_PERSON)
            runs = [run for run in runs if not run.about_one_person]
        if not runs:
            return 0
        place = self._experiment(experiment)
        known = {run.data.tags.get(_IDENTITY): run for run in self._runs(place)}
        reports: dict[Path, str] = {}
        logged = 0
        for run in runs:
            if (found := known.get(run.identity)) is None:
                tags = {**_SOURCE, **run.origin.tags, **run.tags, _IDENTITY: run.identity}
                found = self._client.create_run(place, tags=tags, run_name=run.name)
                known[run.identity] = found
            own = found.info.run_id
            unfinished, lacking = found.info.status != "FINISHED", found.data.tags.get(_HELD_BACK)
            if unfinished or (lacking and self._takes_people):
                links = self._links(run, own, known, reports)
                self._describe(found.info, run, links)
                self._fill(found, run, holds_report=links.get("report") == own)
                known[run.identity] = self._client.get_run(own)
                if unfinished:
                    logged += 1
            elif lacking:
                self.held_back.update(lacking.split())
            self._update(found, run)
            if run.registered_as:
                self._register(run.registered_as, own, run)
        write_chart = runs[0].origin.write_chart
        if write_chart and any(LEVEL_NAME in run.tags for run in runs):
            compare(self._client, place, list(self._runs(place)), write_chart)
        return logged

    def comparisons(self) -> dict[str, Addresses]:
        """By experiment, the ends of the addresses at which the UI compares its runs."""
        found = self._client.search_experiments(order_by=["name"])
        return {experiment.name: addresses_of(experiment) for experiment in found}

    def _update(self, found: Any, run: Run) -> None:
        """Log the metrics that have changed, and the tags that an earlier release did not set."""
        for name, value in run.overall.items():
            if found.data.metrics.get(name) != value:
                self._client.log_metric(found.info.run_id, name, value, synchronous=True)
        for name, text in {**_SOURCE, **run.tags}.items():
            if name not in found.data.tags:
                self._client.set_tag(found.info.run_id, name, text, synchronous=True)

    def _links(
        self, run: Run, own: str, known: Mapping[str, Any], reports: dict[Path, str]
    ) -> dict[str, str]:
        """Return the ids of the runs that hold this run's report and its games."""
        if not self._takes_people:
            return {}
        links = {}
        if report := run.origin.report:  # It takes 5 MB, so one run holds it.
            links["report"] = reports.setdefault(report, own)
        if run.games_of:
            links["games"] = known[run.games_of].info.run_id
        return links

    def _describe(self, info: Any, run: Run, links: Mapping[str, str]) -> None:
        from mlflow.entities import Dataset, DatasetInput, RunTag

        tags = {f"fairgain.{name}_run": other for name, other in links.items()}
        sentences = [run.description]
        for name, other in links.items():
            file = "report.html" if name == "report" else ""
            sentences.append(f"[Its {name}]({file_address(info.experiment_id, other, file)}).")
        tags["mlflow.note.content"] = " ".join(sentences)
        if content := run.origin.hashes.get(name := run.params.get("dataset", "")):
            tags["fairgain.data_sha256"] = content
            data = Dataset(name, content[:32], "code", '{"tags": {}}')
            self._client.log_inputs(info.run_id, [DatasetInput(data, [])])
        listed = [RunTag(*each) for each in tags.items()]
        self._client.log_batch(info.run_id, tags=listed, synchronous=True)

    def _register(self, name: str, run_id: str, run: Run) -> None:
        from mlflow.exceptions import MlflowException

        known = self._client.search_model_versions(f"run_id = '{run_id}'")
        if any(each.name == name for each in known):
            return
        try:
            self._client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        self._client.create_model_version(
            name, f"runs:/{run_id}/{MODEL}", run_id, dict(run.tags), description=run.description
        )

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

    def _fill(self, found: Any, run: Run, *, holds_report: bool) -> None:
        """Give the stored run what it lacks. A finished one can lack only files."""
        run_id, started, content = found.info.run_id, found.info.start_time, run.content()
        unfinished = found.info.status != "FINISHED"
        if unfinished:
            self._log_figures(run_id, started, run, content)
        if held_back := self._log_files(run_id, run, content, holds_report=holds_report):
            self._client.set_tag(run_id, _HELD_BACK, " ".join(held_back), synchronous=True)
            self.held_back.update(held_back)
        elif _HELD_BACK in found.data.tags:
            self._client.delete_tag(run_id, _HELD_BACK)
        if unfinished:
            # Its duration is its models' training time.
            seconds = np.sum(content.steps.get("model/seconds", 0))
            self._client.set_terminated(run_id, end_time=started + int(1000 * seconds))

    def _log_figures(self, run_id: str, started: int, run: Run, content: Content) -> None:
        from mlflow.entities import Metric, Param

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

    def _log_files(
        self, run_id: str, run: Run, content: Content, *, holds_report: bool
    ) -> list[str]:
        """Send the files that the store may have, and return the names of the others."""
        names, report = {*content.tables, *content.files}, run.origin.report
        if report:
            names.add(report.name)
        sent = names if self._takes_people else names & _SHAREABLE
        with tempfile.TemporaryDirectory() as folder:
            for name in sent & content.tables.keys():
                write_csv(Path(folder, name), content.tables[name])
            for name in sent & content.files.keys():
                content.files[name](Path(folder, name))
            if report and holds_report:
                _copy_page(report, Path(folder, report.name))
            _give_ordinary_mode(Path(folder))
            self._client.log_artifacts(run_id, folder)
        return sorted(names - sent)


def _copy_page(page: Path, copy: Path) -> None:
    """Copy a page, with what makes its links work inside MLflow."""
    addition = (files("fairgain.tracking") / "logged_page.html").read_bytes()
    body, end, rest = page.read_bytes().rpartition(b"</body>")
    copy.write_bytes(body + addition + end + rest)


def _give_ordinary_mode(folder: Path) -> None:
    """A store on disk copies each file's mode, but the store's folder should decide who reads."""
    for path in list(folder.iterdir()):
        if path.is_file():
            with replacing(path) as copy:
                shutil.copyfile(path, copy)
