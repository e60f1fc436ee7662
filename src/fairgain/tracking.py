"""The MLflow store. No other module imports MLflow."""

import logging
import os
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from filelock import FileLock
from numpy.typing import NDArray

from fairgain.errors import InputError, RunError
from fairgain.files import write_csv, write_text

if TYPE_CHECKING:
    from mlflow import MlflowClient

_FOLDER = Path("mlruns")
_IDENTITY = "fairgain.identity"
_IGNORE = "# The MLflow store. `dvc repro` refills it from the stored games.\n/*\n!/.gitignore\n"
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


@dataclass(frozen=True)
class Content:
    """The bulky part of a run, which is only built if the run is not logged yet."""

    steps: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    name: str
    identity: str
    """Runs with one identity are one run, however often they are logged."""
    params: Mapping[str, Any]
    metrics: Mapping[str, float]
    content: Callable[[], Content]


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
                tags = {_IDENTITY: run.identity}
                info = self._client.create_run(place, tags=tags, run_name=run.name).info
            if info.status != "FINISHED":
                self._fill(info.run_id, info.start_time, run)
                logged += 1
        return logged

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
            self._client.log_artifacts(run_id, folder)
        self._client.set_terminated(run_id)


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or _local_uri()


@contextmanager
def open_tracker() -> Iterator[Tracker]:
    """The store that MLFLOW_TRACKING_URI names, or else the one in ./mlruns."""
    _import_mlflow()
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    database = _database()
    try:
        if database is None:
            yield Tracker(MlflowClient(tracking_uri()), None)
            return
        database.parent.mkdir(parents=True, exist_ok=True)
        if tracking_uri() == _local_uri() and not (_FOLDER / ".gitignore").exists():
            write_text(_FOLDER / ".gitignore", _IGNORE)
        # Two processes that create the tables at once break them.
        with FileLock(f"{database}.lock"):
            if not database.exists():
                _create(database)
            _follow_move(database)
            yield Tracker(MlflowClient(tracking_uri()), database.parent / "artifacts")
    except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise RunError(f"the results are saved, but logging to MLflow failed: {cause}") from error


def opening_seconds() -> float:
    """Time the slow start of logging: importing MLflow and, if need be, making a store."""
    start = time.perf_counter()
    _import_mlflow()
    if (database := _database()) and not database.exists():
        with tempfile.TemporaryDirectory() as folder:
            _create(Path(folder, database.name))
    return time.perf_counter() - start


def ui_command(port: int) -> tuple[list[str], dict[str, str]]:
    """The arguments and environment that serve the store on this machine alone."""
    if database := _database():
        if not database.exists():
            raise InputError(
                f"there is no MLflow store at {database}; run `dvc repro` or `fairgain audit` here"
            )
        _follow_move(database)
    arguments = [sys.executable, "-m", "mlflow", "ui", "--backend-store-uri", tracking_uri()]
    arguments += ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    return arguments, {**os.environ, **_ENVIRONMENT, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}


def _import_mlflow() -> None:
    os.environ.update(_ENVIRONMENT)
    import_module("mlflow")
    logging.getLogger("mlflow").setLevel(logging.ERROR)


def _local_uri() -> str:
    return _sqlite_uri((_FOLDER / "mlflow.db").resolve())


def _sqlite_uri(database: Path) -> str:
    return f"sqlite:///{database.as_posix()}"


def _database() -> Path | None:
    """The store's file, if it is SQLite."""
    if tracking_uri() == _local_uri():
        return (_FOLDER / "mlflow.db").resolve()
    scheme, _, path = tracking_uri().partition(":///")
    return Path(path.partition("?")[0]).resolve() if scheme == "sqlite" else None


def _create(database: Path) -> None:
    """Build the tables under another name: MLflow cannot finish a half-made store."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with tempfile.TemporaryDirectory(dir=database.parent) as folder:
        draft = Path(folder, database.name)
        SqlAlchemyStore(
            _sqlite_uri(draft), (database.parent / "artifacts").as_uri()
        ).engine.dispose()
        draft.replace(database)


def _follow_move(database: Path) -> None:
    """MLflow stores artifact paths in full. Point them at where the folder is now."""
    artifacts = database.parent / "artifacts"
    here = artifacts.as_uri()
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        runs = connection.execute("SELECT run_uuid, artifact_uri FROM runs").fetchall()
        for run, uri in runs:
            was, _, rest = uri.rpartition(f"/{run}/")
            if was != here and (artifacts / run).is_dir():
                connection.execute(
                    "UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?",
                    (f"{here}/{run}/{rest}", run),
                )
                connection.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE artifact_location = ?",
                    (here, was),
                )
