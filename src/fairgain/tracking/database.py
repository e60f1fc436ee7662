"""Making, moving and upgrading the SQLite file of a store."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path


def sqlite_uri(database: Path) -> str:
    return f"sqlite:///{database.as_posix()}"


def create(database: Path) -> None:
    """Build the tables under another name: MLflow cannot finish a half-made store.

    A draft gets a new folder, as SQLite would replay the journal that a killed one left.
    """
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with tempfile.TemporaryDirectory(dir=database.parent) as folder:
        draft = Path(folder, database.name)
        SqlAlchemyStore(
            sqlite_uri(draft), (database.parent / "artifacts").as_uri()
        ).engine.dispose()
        draft.replace(database)


def follow_move(database: Path) -> None:
    """Point the stored paths of artifacts at where the folder is now. MLflow has no call for it."""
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
                    "UPDATE model_versions SET storage_location = replace(storage_location, ?, ?) "
                    "WHERE run_id = ?",
                    (f"{was}/", f"{here}/", run),
                )
                connection.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE artifact_location = ?",
                    (here, was),
                )


def upgrade(database: Path) -> None:
    """Bring an earlier MLflow's tables up to date, which MLflow will not do unasked. The migration
    runs on a copy, and the file as it was stays beside it."""
    from alembic import command
    from alembic.config import Config
    from mlflow.exceptions import MlflowException

    found = _revision_of(database)
    if found not in _known_revisions()[1:]:
        return
    before = f"{database}.before-{found}"
    with (
        closing(sqlite3.connect(database, timeout=60)) as connection,
        closing(sqlite3.connect(before)) as copy,
    ):
        connection.backup(copy)
    with tempfile.TemporaryDirectory(dir=database.parent) as folder:
        draft = Path(shutil.copy(before, Path(folder, database.name)))
        config = Config()
        for name, value in (("script_location", _scripts()), ("sqlalchemy.url", sqlite_uri(draft))):
            config.set_main_option(name, value.replace("%", "%%"))
        try:
            command.upgrade(config, "heads")
        except Exception as error:  # A migration is any code.
            cause = f"{type(error).__name__}: {error}"
            raise MlflowException(f"{database} could not be migrated: {cause}") from error
        draft.replace(database)


def refuse_later(database: Path) -> None:
    """MLflow would call a later version's tables out of date, and advise a migration that fails."""
    from mlflow.exceptions import MlflowException

    found = _revision_of(database)
    if found and found not in _known_revisions():
        raise MlflowException(
            f"{database} was written by a later MLflow than this one ({version('mlflow')}); "
            f"install that version here, or move {database.parent} aside to start a new store"
        )


def _revision_of(database: Path) -> str | None:
    """Return the version of the tables. An empty file has none."""
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        if not connection.execute("PRAGMA table_info(alembic_version)").fetchall():
            return None
        return connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]


@cache
def _known_revisions() -> list[str]:
    """Return the versions of the tables that this MLflow knows, the latest first."""
    from alembic.script import ScriptDirectory

    return [each.revision for each in ScriptDirectory(_scripts()).walk_revisions()]


def _scripts() -> str:
    return str(files("mlflow") / "store" / "db_migrations")
