import socket
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from support import TINY, mlflow_client, runs_of

import fairgain
from fairgain.errors import RunError
from fairgain.tracking.runs import Content, Run
from fairgain.tracking.store import log_experiments, open_tracker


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
    rounded, plain = runs_of(client, "people")
    assert rounded.info.run_name == "σ=0.1 round1 small-fc people"
    assert rounded.data.tags["fairgain.games_run"] == plain.info.run_id
    assert plain.data.tags["fairgain.version"] == fairgain.__version__
    assert plain.data.tags["fairgain.seed"] == "0"
    [given] = client.get_run(plain.info.run_id).inputs.dataset_inputs
    assert given.dataset.digest == result.summary["data"][0]["sha256"][:32]
    # The further defense lowered the ceiling of the run that was there before.
    assert plain.data.metrics["certified_ceiling"] == result.results["certified_ceiling"][0]
    assert {"exceeds_claim", "max_risk_overall"} <= plain.data.metrics.keys()
    seconds = [m.value for m in client.get_metric_history(plain.info.run_id, "model/seconds")]
    assert plain.info.end_time - plain.info.start_time == pytest.approx(1000 * sum(seconds), abs=2)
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
    assert names == [["report.html", "users.csv"], ["outcomes.csv", "report.html", "users.csv"]]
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


def test_a_report_with_raw_values_stays_out(table):
    audit(table, show_values=True)
    assert not list(Path("mlruns").rglob("report.html"))


def test_a_server_that_is_down_stops_the_run_before_any_training(table, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        monkeypatch.setattr("fairgain.tracking.store._PATIENCE", 1)
        with pytest.raises(RunError, match=r"nothing was trained.*did not answer"):
            audit(table)
    assert not Path("out").exists()


def test_an_experiment_that_another_audit_has_just_made_is_used(monkeypatch):
    with open_tracker() as tracker:
        create = type(client := mlflow_client()).create_experiment

        def second(self, *arguments):
            create(self, *arguments)
            return create(self, *arguments)

        monkeypatch.setattr(type(client), "create_experiment", second)
        assert tracker.log("both", [Run("run", "1", {}, {}, Content)]) == 1


def test_an_artifact_store_without_its_library_is_one_message(monkeypatch):
    monkeypatch.setitem(sys.modules, "paramiko", None)
    with open_tracker():
        mlflow_client().create_experiment("far", "sftp://127.0.0.1/artifacts")
    with pytest.raises(RunError, match="needs a library that is not installed"):
        log_experiments("far", {"": [Run("run", "1", {}, {}, Content)]})


def test_a_group_audit_logs_only_the_settings_that_apply(table):
    options = {"label": "income", "group": "job", "runs": 1, "epochs": 1, "workers": 1}
    frame = pd.read_csv(table).replace({"cook": "clerk"})
    fairgain.run_groups(frame, method="fair-exponential", epsilon=1, out="o", **options)
    fair, plain = (run.data.params for run in runs_of(mlflow_client(), "table/groups"))
    assert (fair["learner"], plain["learner"]) == ("fair-exponential", "small-fc")
    assert not {"sigma", "clip"} & plain.keys()
