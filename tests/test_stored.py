"""What any release stored opens whole in this one."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from stored import audit, run_stages, whole_table
from support import call, mlflow_client, runs_of, unpack

import fairgain
from fairgain.learners.federated import checkpoint
from fairgain.progress import Progress
from fairgain.release import saved
from fairgain.shards import store
from fairgain.studies import result as summary
from fairgain.tracking.database import upgrade
from fairgain.tracking.store import import_mlflow, open_tracker

LATEST = max(checkpoint.FORMAT, saved.PLAIN_FORMAT, store.FORMAT, summary.FORMAT)
"""Of whole projects. release/test_adapter.py opens the stored adapters."""
LEAKED = {"/results/train_keywords/sigma", "/results/train_keywords/rows"}
"""A new calibration leaves these out, as they told the number of rows."""


@pytest.fixture(params=range(1, LATEST + 1), autouse=True)
def _project(request, _own_folder):
    unpack(f"format-{request.param}")


def read(path):
    return json.loads(Path(path).read_text())


def needs_the_torch_of(folder):
    about = read(f"{folder}/model.json")  # The first release pinned its torch, and did not name it.
    library, version = about.get("written_by", f"{folder.replace('network', 'torch')} 2.13").split()
    if library == "torch" and torch.__version__ < version.partition("+")[0]:
        pytest.skip(f"an earlier torch need not open what {version} saved")


def keys(value, place=""):
    if isinstance(value, dict):
        own = {f"{place}/{key}": each for key, each in value.items()}
        return set(own).union(*(keys(each, key) for key, each in own.items()))
    return set().union(*(keys(each, place) for each in value)) if isinstance(value, list) else set()


def layout():
    """The keys of every summary and the columns of every table."""
    found = {path: keys(read(path)) for path in Path().rglob("summary.json")}
    return found | {path: set(pd.read_csv(path, nrows=0)) for path in Path().rglob("*.csv")}


def trained():
    """Refitted weights may differ between processors, and other weights mean other games."""
    paths = (path for path in Path().rglob("*.npz") if "rebalance" not in path.parts)
    paths = (path for path in paths if path.name != "screened.npz")  # Made anew from the shards.
    return {path: path.stat().st_mtime_ns for path in paths}


def test_stored_games_give_the_stored_results_without_training():
    games, tables = trained(), ("audit/users.csv", "results/stored/users.csv")
    before = [pd.read_csv(path) for path in tables]
    audit()
    run_stages("audit")
    assert trained() == games
    for path, was in zip(tables, before, strict=True):
        pd.testing.assert_frame_equal(pd.read_csv(path)[list(was)], was, atol=1e-6)


def test_a_study_resumes_and_keeps_every_key_and_column():
    games, before = trained(), layout()
    run_stages("tune", "select", "play", "audit", "compare", "rebalance")
    run_stages("census", "train", "groups", "federated", "decide")
    if Path("census").exists():
        whole_table()
    # A better estimate may choose other people to confirm, who then need games of their own.
    assert games.items() <= trained().items()
    assert all("confirm" in path.parts for path in trained().keys() - games)
    after = layout()
    for path, names in before.items():
        assert names - LEAKED <= after[path], path


def test_a_deleted_store_refills_from_the_stored_results():
    Path("old").mkdir()
    Path("mlruns").rename("old/mlruns")
    upgrade(Path("old/mlruns/mlflow.db").resolve())
    run_stages("track", "gate")
    old, new = mlflow_client("old"), mlflow_client()
    experiments = [each.name for each in old.search_experiments() if each.name != "Default"]
    assert len(experiments) >= 9
    for name in experiments:
        now = [run.data.metrics.items() for run in runs_of(new, name)]
        assert len(now) == len(runs_of(old, name))
        for was in runs_of(old, name):
            assert any(was.data.metrics.items() <= each for each in now)


@pytest.mark.parametrize("earlier_mlflow", [False, True])
def test_the_store_opens_in_another_place_with_its_games(earlier_mlflow, monkeypatch):
    if earlier_mlflow:
        from alembic.command import downgrade
        from mlflow.store.db.utils import _get_alembic_config

        downgrade(_get_alembic_config("sqlite:///mlruns/mlflow.db"), "-1")
    with open_tracker():
        pass
    client = mlflow_client()
    [plain] = (
        run.info.run_id
        for run in runs_of(client, "stored")
        if (run.data.params["defense"], run.data.params.get("remedy", "none")) == ("none", "none")
    )
    assert len(client.get_metric_history(plain, "model/auc")) == 20
    Path(client.download_artifacts(plain, "outcomes.csv")).rename("outcomes.csv")
    assert call("analyze outcomes.csv --out again", monkeypatch) == 0
    found, stored = (read(f"{each}/summary.json") for each in ("again", "results/stored"))
    for key in ("mean_risk", "mean_gain"):
        assert found["results"][0][key] == pytest.approx(stored["results"][0][key])
    if earlier_mlflow:
        with closing(sqlite3.connect(next(Path("mlruns").glob("mlflow.db.before-*")))) as backup:
            assert (plain,) in backup.execute("SELECT run_uuid FROM runs")


@pytest.mark.parametrize(
    ("name", "kind"), [("network", fairgain.NetworkModel), ("trees", fairgain.TreeModel)]
)
def test_a_saved_model_predicts_what_it_did(name, kind):
    needs_the_torch_of(name)
    loaded = kind.load(name)
    assert loaded.predict_proba("people.csv") == pytest.approx(np.load(f"{name}.npy"), abs=1e-5)
    assert loaded.epsilon_upper == read(f"{name}/model.json")["epsilon_upper"]
    loaded.save("again")
    card = Path("again/card.html").read_text()
    assert "cannot explain" not in card
    assert ("is rebalanced" in card) == (name == "network")
    assert ("are proved" in card) == (name == "trees")
    assert ("without noise" in card) == ("category lists" in loaded.epsilon_scope)


@pytest.mark.parametrize("_project", [1, 2], indirect=True)
def test_weights_that_do_not_open_name_the_library_that_saved_them():
    about = read("network/model.json") | {"written_by": "torch 99.0"}
    Path("network/model.json").write_text(json.dumps(about))
    Path("network/network.pt2").write_bytes(b"a later format")
    with pytest.raises(fairgain.InputError, match=r"needs torch 99\.0, which saved it"):
        fairgain.NetworkModel.load("network")


@pytest.mark.parametrize("_project", range(2, LATEST + 1), indirect=True)
def test_a_census_and_models_for_use_still_answer(monkeypatch):
    needs_the_torch_of("flipping")
    flipping = fairgain.NetworkModel.load("flipping")
    assert (flipping.predict("people.csv") == np.load("flipping.npy")).all()
    assert call("person census 7 --out statement.html", monkeypatch) == 0
    assert call("predict results/stored/train/Use people.csv --out new.csv", monkeypatch) == 0
    import_mlflow()
    from mlflow.pyfunc import load_model

    served = load_model("results/stored/train/Use/mlflow").predict(pd.read_csv("people.csv"))
    assert served["prediction"].tolist() == pd.read_csv("new.csv")["prediction"].tolist()


def test_what_a_later_release_stored_is_left_alone(monkeypatch):
    for each in (checkpoint, saved, summary):
        monkeypatch.setattr(each, "FORMAT", 0)
    weights = next(Path().rglob("checkpoints/*.npz"))
    for attempt in (
        audit,
        lambda: fairgain.TreeModel.load("trees"),
        lambda: checkpoint.load_checkpoint(weights, Progress()),
    ):
        with pytest.raises(fairgain.InputError, match="upgrade fairgain"):
            attempt()


@pytest.mark.parametrize(
    "command",
    [
        "groups people.csv --label income --group job",
        "federated posts.csv --user who --text post",
        "decide allot towns.csv --count people --epsilon 1",
        "analyze people.csv",
    ],
)
def test_no_command_writes_over_the_results_of_another(command, monkeypatch, capsys):
    assert call(f"{command} --out audit", monkeypatch) == 2
    assert "holds the results of `fairgain audit`" in capsys.readouterr().err
