"""Finding, opening and serving the store."""

import errno
import logging
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from importlib import import_module
from pathlib import Path

from filelock import FileLock

from fairgain.errors import InputError, RunError
from fairgain.files import make_private_folder, write_text
from fairgain.tracking.comparison import Addresses
from fairgain.tracking.database import create, follow_move, refuse_later, sqlite_uri, upgrade
from fairgain.tracking.runs import Experiments, Tracker

_FOLDER = Path("mlruns")
_IGNORE = "# The MLflow store. `dvc repro` refills it from the stored games.\n/*\n!/.gitignore\n"
_PATIENCE = 7
_HOST = "127.0.0.1"
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


@dataclass(frozen=True)
class Logged:
    """What a store got, and what it did not."""

    new_runs: int
    held_back: list[str]

    def note_of_held_back(self, switch: str) -> str:
        """Return the line for the user. `switch` is what would send the rest."""
        return (
            f"MLflow: held back {', '.join(self.held_back)}, which may single people out. "
            f"To send them to the store in MLFLOW_TRACKING_URI, run again with {switch}."
        )


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or _local_uri()


@contextmanager
def open_tracker(
    failure: str = "the results are saved, but logging to MLflow failed",
    *,
    track_people: bool = False,
) -> Iterator[Tracker]:
    """Open the store that MLFLOW_TRACKING_URI names, or else the one in ./mlruns.

    Only ./mlruns takes people's results without `track_people`.
    """
    import_mlflow()
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    database = _database()
    is_default = database == _local_database()
    takes_people = track_people or is_default
    try:
        if database is None:
            _await_server()
            yield Tracker(MlflowClient(tracking_uri()), None, takes_people=takes_people)
            return
        if is_default:
            make_private_folder(database.parent)
        else:
            database.parent.mkdir(parents=True, exist_ok=True)
        if tracking_uri() == _local_uri() and not (_FOLDER / ".gitignore").exists():
            write_text(_FOLDER / ".gitignore", _IGNORE, private=False)
        # Two processes that create the tables at once break them.
        with FileLock(f"{database}.lock"):
            if not database.exists():
                create(database)
            refuse_later(database)
            if tracking_uri() == _local_uri():  # Others may read a named store with their MLflow.
                upgrade(database)
            follow_move(database)
            artifacts = database.parent / "artifacts"
            yield Tracker(MlflowClient(tracking_uri()), artifacts, takes_people=takes_people)
    except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        if isinstance(error, ImportError):
            cause = f"the store needs a library that is not installed ({cause})"
        raise RunError(f"{failure}: {cause}") from error


def check_store() -> None:
    """Before any training, fail if the store is a server that cannot be reached."""
    if _database() is None:
        with open_tracker(
            "nothing was trained, as the store that MLFLOW_TRACKING_URI names failed"
        ):
            pass


def _await_server() -> None:
    """MLflow would retry in silence for minutes."""
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException

    answer: Future[object] = Future()

    def ask(uri: str) -> None:
        try:
            answer.set_result(MlflowClient(uri).get_experiment_by_name("Default"))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, args=[tracking_uri()], daemon=True).start()
    if not wait([answer], _PATIENCE).done:
        raise TimeoutError(f"the server did not answer within {_PATIENCE} s")
    try:
        answer.result()
    except MlflowException as error:
        # A user who may not read that experiment may still have their own.
        if error.get_http_status_code() != HTTPStatus.FORBIDDEN:
            raise


def origin_tags() -> dict[str, str]:
    """The commit of the current folder, if it is in git."""
    try:
        commit = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return {}
    return {"mlflow.source.git.commit": commit.stdout.decode().strip()}


def log_experiments(study: str, experiments: Experiments, *, track_people: bool = False) -> Logged:
    """Log the runs that the store lacks."""
    with open_tracker(track_people=track_people) as tracker:
        new_runs = sum(
            tracker.log(f"{study}/{name}" if name else study, runs)
            for name, runs in experiments.items()
        )
        return Logged(new_runs, sorted(tracker.held_back))


def opening_seconds() -> float:
    """Time the slow start of logging: importing MLflow and, if need be, making a store."""
    start = time.perf_counter()
    import_mlflow()
    if (database := _database()) and not database.exists():
        with tempfile.TemporaryDirectory() as folder:
            create(Path(folder, database.name))
    return time.perf_counter() - start


def comparisons() -> dict[str, Addresses]:
    """Opening the store also repairs what a move or a later MLflow has outdated."""
    if (database := _database()) and not database.exists():
        raise InputError(
            f"there is no MLflow store at {database}; run `dvc repro` or `fairgain audit` here"
        )
    with open_tracker("cannot open the MLflow store") as tracker:
        return tracker.comparisons()


def check_port(port: int) -> None:
    """Fail if the UI could not listen there."""
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        state = "is in use" if error.errno == errno.EADDRINUSE else "is not open to you"
        raise InputError(f"port {port} {state}; choose another with --port") from None


def ui_command(port: int) -> tuple[list[str], dict[str, str]]:
    """The arguments and environment that serve the store on this machine alone."""
    arguments = [sys.executable, "-m", "mlflow", "ui", "--backend-store-uri", tracking_uri()]
    arguments += ["--host", _HOST, "--port", str(port), "--workers", "1"]
    return arguments, {**os.environ, **_ENVIRONMENT, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}


def import_mlflow() -> None:
    os.environ.update(_ENVIRONMENT)
    # MLflow's own type hints set it off.
    warnings.filterwarnings("ignore", ".*Any type hint is inferred as AnyType")
    import_module("mlflow")
    logging.getLogger("mlflow").setLevel(logging.ERROR)


def _local_uri() -> str:
    return sqlite_uri(_local_database())


def _local_database() -> Path:
    return (_FOLDER / "mlflow.db").resolve()


def _database() -> Path | None:
    """The store's file, if it is SQLite."""
    if tracking_uri() == _local_uri():
        return _local_database()
    scheme, _, path = tracking_uri().partition(":///")
    return Path(path.partition("?")[0]).resolve() if scheme == "sqlite" else None
