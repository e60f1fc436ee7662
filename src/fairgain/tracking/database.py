"""Making, moving and upgrading the SQLite file of a store."""

import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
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
    from alembic.script import ScriptDirectory
    from mlflow.exceptions import MlflowException

    migrations = files("mlflow") / "store" / "db_migrations"
    _, *earlier = ScriptDirectory(str(migrations)).walk_revisions()
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        found = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]
        if found not in [each.revision for each in earlier]:
            return
        with closing(sqlite3.connect(before := f"{database}.before-{found}")) as copy:
            connection.backup(copy)
    with tempfile.TemporaryDirectory(dir=database.parent) as folder:
        draft = Path(shutil.copy(before, Path(folder, database.name)))
        command = [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", sqlite_uri(draft)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            errors = re.findall(r"^[\w.]+(?:Error|Exception): .*", done.stderr, re.MULTILINE)
            raise MlflowException(errors[-1] if errors else "`mlflow db upgrade` failed")
        draft.replace(database)
