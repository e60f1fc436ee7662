import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from support import TINY, mlflow_client, runs_of

import fairgain
from fairgain.errors import RunError
from fairgain.tracking.store import open_tracker


def audit(table, **options):
    return fairgain.run_audit(table, label="income", out=table.parent / "out", **TINY, **options)


def test_every_model_game_and_result_is_logged_once_even_after_a_cut(table, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("fairgain.tracking.runs.write_csv", lambda *_: Path("/").write_text(""))
        with pytest.raises(RunError, match="results are saved, but logging to MLflow failed"):
            audit(table)
    audit(table)
    result = audit(table, defense="round1")
    client = mlflow_client()
    plain, rounded = runs_of(client, "people")
    assert rounded.info.run_name == "people small-fc sigma=0.1 round1"
    assert plain.data.metrics["sigma"] == 0.1
    assert plain.data.metrics["mean_gain"] == result.results["mean_gain"][0]
    for name in ("accuracy", "auc", "seconds", "attack_accuracy"):
        history = client.get_metric_history(plain.info.run_id, f"model/{name}")
        assert sorted(point.step for point in history) == list(range(20))
    outcomes = pd.read_csv(client.download_artifacts(plain.info.run_id, "outcomes.csv"))
    assert (len(outcomes), outcomes["seed"].nunique()) == (200, 20)
    [ranking] = runs_of(client, "people/select")
    assert len(client.get_metric_history(ranking.info.run_id, "model/auc")) == 10


def test_a_moved_store_keeps_its_artifacts(table, tmp_path, monkeypatch):
    (tmp_path / "old").mkdir()
    monkeypatch.chdir(tmp_path / "old")
    audit(table)
    monkeypatch.chdir((tmp_path / "old").rename(tmp_path / "new place"))
    audit(table, defense="round1")
    client = mlflow_client()
    names = [
        [file.path for file in client.list_artifacts(each.info.run_id)]
        for each in runs_of(client, "people")
    ]
    assert names == [["outcomes.csv", "users.csv"], ["users.csv"]]
    assert not (tmp_path / "old").exists()


def test_the_tracking_uri_is_honoured(table, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/team/mlruns/mlflow.db")
    audit(table)
    assert len(runs_of(mlflow_client("team"), "people")) == 1
    assert not Path("mlruns").exists()


def test_a_migration_that_fails_says_why_and_leaves_the_store_as_it_was():
    database = Path("mlruns/mlflow.db")
    database.parent.mkdir()
    with closing(sqlite3.connect(database)) as connection, connection:
        # MLflow's first revision, without the tables that the next one alters.
        connection.execute("CREATE TABLE alembic_version AS SELECT '451aebb31d03' AS version_num")
        connection.execute("CREATE TABLE experiments (name)")
    before = database.read_bytes()
    with pytest.raises(RunError, match=r"logging to MLflow failed: .*Error: "), open_tracker():
        pass
    assert database.read_bytes() == before
