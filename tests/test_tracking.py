import socket
import sqlite3
import sys
import threading
import tomllib
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest
from packaging.requirements import Requirement
from support import ROOT, TINY, call, mlflow_client, runs_of

import fairgain
from fairgain.errors import RunError
from fairgain.tracking.runs import Content, Run
from fairgain.tracking.store import check_store, log_experiments, open_tracker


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
    # The chart grows with the experiment, and stays at its address.
    assert rounded.data.tags["mlflow.runColor"] != plain.data.tags["mlflow.runColor"]
    chart = Path(client.download_artifacts(plain.info.run_id, "comparison.html"))
    assert '"name":"round1"' in chart.read_text()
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
    both = ["report.html", "users.csv"]
    assert names == [both, ["comparison.html", "outcomes.csv", *both]]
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


def test_a_later_mlflows_store_is_not_called_out_of_date():
    Path("mlruns").mkdir()
    with closing(sqlite3.connect("mlruns/mlflow.db")) as connection, connection:
        connection.execute("CREATE TABLE alembic_version AS SELECT 'unknown' AS version_num")
    with pytest.raises(RunError, match="written by a later MLflow"), open_tracker():
        pass


def test_pip_installs_no_later_mlflow_than_make():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    [allowed] = (Requirement(each).specifier for each in needs if each.startswith("mlflow"))
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    [pinned] = (line.removeprefix("mlflow==") for line in lines if line.startswith("mlflow=="))
    major, minor, _ = pinned.split(".")
    assert pinned in allowed
    assert f"{major}.{int(minor) + 1}.0" not in allowed


def test_a_port_in_use_is_reported_instead_of_starting(monkeypatch, capsys):
    with open_tracker():
        pass
    monkeypatch.setattr("os.execve", lambda *_: pytest.fail("the UI was started"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert call(f"ui --port {port}", monkeypatch) == 2
    assert capsys.readouterr() == (
        "",
        f"error: port {port} is in use; choose another with --port\n",
    )


@contextmanager
def refusing(status):
    """Yield the address of a server that answers with that status."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(status)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_server_may_hide_its_default_experiment_but_must_know_the_user(monkeypatch):
    with refusing(403) as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        check_store()
    with refusing(401) as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        with pytest.raises(RunError, match=r"nothing was trained.*401"):
            check_store()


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
