"""People's results stay out of a shared MLflow store, and their files are their owner's alone."""

import gzip
import os
import stat
from pathlib import Path

import pandas as pd
import pytest
from stored import run_stages
from support import call, make_table, mlflow_client, runs_of, unpack

import fairgain
from fairgain.files import make_private_folder, replacing
from fairgain.pipeline.params import read_profile
from fairgain.tracking.runs import Content, Run
from fairgain.tracking.store import log_experiments

HELD_BACK = "fairgain.held_back"
TABLE = "people.csv --label income --epochs 1 --workers 1"
GAMES = f"{TABLE} --user email --sigma 0.1 --games 4"
NAMED = "--user-id p1@example.org --user-id p2@example.org --user-id p3@example.org"
COMMANDS = {
    "census": f"census {GAMES} --models 12 --confirm 4 --group town",
    "audit": f"audit {GAMES} {NAMED} --defense round1 --group town",
    "rebalance": f"rebalance {GAMES} --users 4 --passes 1",
    "everyone": f"rebalance {TABLE} --user email --sigma 0.1 --everyone --models 20 --passes 1",
    "calibrate": f"calibrate {TABLE} --user email --max-advantage 0.5 --accountant rdp",
    "groups": f"groups {TABLE} --user email --group town --runs 1 --method dpsgd --method dpsgd-f",
    "federated": "federated people.csv --user email --text post --rounds 2 --units 4",
    "allot": "decide allot people.csv --id email --count age --epsilon 1 --draws 20",
    "threshold": "decide threshold people.csv --id email --rule 'age > 50' --epsilon 1",
}
NAME_NOBODY = {".lock", "accountant.json", "fairgain.json"}


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def people():
    frame = make_table(120).assign(
        email=[f"p{number}@example.org" for number in range(120)],
        town=["north.example.org", "south.example.org"] * 60,
        post="to be or not to be or not to be",
    )
    frame.to_csv("people.csv", index=False)


@pytest.fixture
def team(tmp_path, monkeypatch):
    """The folder of a store that is not ./mlruns."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/team/mlruns/mlflow.db")
    return tmp_path / "team"


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def files_in(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file()]


def artifacts(folder):
    """The names at the top of each run's files."""
    return {path.name for path in Path(folder).glob("mlruns/artifacts/*/artifacts/*")}


def names_somebody(path):
    content = path.read_bytes()
    return b"example.org" in (gzip.decompress(content) if path.suffix == ".gz" else content)


def all_runs(folder):
    client = mlflow_client(folder)
    return client.search_runs([each.experiment_id for each in client.search_experiments()])


@pytest.mark.usefixtures("people")
@pytest.mark.parametrize("name", COMMANDS)
def test_no_command_shows_people_to_a_shared_store_or_to_other_users(
    name, team, monkeypatch, capsys
):
    assert call(f"{COMMANDS[name]} --out out", monkeypatch) == 0
    assert [path for path in files_in(team) if names_somebody(path)] == []
    assert artifacts(team) <= {"comparison.html", "remedies.html"}
    assert all(run.info.status == "FINISHED" and run.data.params for run in all_runs(team))
    [line] = (each for each in capsys.readouterr().err.splitlines() if "held back" in each)
    assert "report.html" in line
    assert "--track-people" in line
    assert {path.name for path in files_in("out") if mode(path) != 0o600} <= NAME_NOBODY
    assert {mode(path) for path in team.rglob("remedies.html")} <= {0o644}


@pytest.mark.usefixtures("people")
def test_track_people_completes_the_same_runs(team, monkeypatch, capsys):
    command, client = f"{COMMANDS['audit']} --out out", mlflow_client
    for _ in range(2):
        assert call(command, monkeypatch) == 0
        assert "held back outcomes.csv, report.html, users.csv," in capsys.readouterr().err
    before = runs_of(client(team), "people")
    assert not any("Its report" in run.data.tags["mlflow.note.content"] for run in before)

    assert call(f"{command} --track-people", monkeypatch) == 0
    rounded, plain = after = runs_of(client(team), "people")
    assert [run.info.run_id for run in after] == [run.info.run_id for run in before]
    assert not any(HELD_BACK in run.data.tags for run in all_runs(team))
    assert rounded.data.tags["fairgain.report_run"] == plain.info.run_id
    assert len(client(team).get_metric_history(plain.info.run_id, "model/auc")) == 4
    users = pd.read_csv(client(team).download_artifacts(plain.info.run_id, "users.csv"))
    assert set(users["user"]) == {f"p{number}@example.org" for number in (1, 2, 3)}
    assert artifacts(team) == {"comparison.html", "outcomes.csv", "report.html", "users.csv"}
    assert {mode(path) for path in files_in(team / "mlruns/artifacts")} == {0o644}

    assert call(command, monkeypatch) == 0
    assert "held back" not in capsys.readouterr().err


def test_an_unknown_file_and_a_run_about_one_person_are_held_back(team):
    content = Content(files={"new.txt": lambda path: path.write_text("p1@example.org")})
    runs = [
        Run("all", "1", {}, {"mean": 1}, lambda: content),
        Run("one", "2", {"user": "p1@example.org"}, {}, Content, about_one_person=True),
    ]
    logged = log_experiments("study", {"": runs})
    assert (logged.new_runs, logged.held_back) == (1, ["new.txt", "runs about one person"])
    assert not any(map(names_somebody, files_in(team)))
    logged = log_experiments("study", {"": runs}, track_people=True)
    assert (logged.new_runs, logged.held_back, artifacts(team)) == (1, [], {"new.txt"})


@pytest.mark.parametrize("uri", ["", "sqlite:///mlruns/mlflow.db"])
def test_the_default_store_keeps_everything_for_its_owner_alone(uri, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    Path("mlruns").mkdir()  # As in a checkout.
    content = Content(tables={"users.csv": pd.DataFrame({"user": ["p1"]})})
    logged = log_experiments("study", {"": [Run("all", "1", {}, {}, lambda: content)]})
    assert (logged.held_back, artifacts("."), mode("mlruns")) == ([], {"users.csv"}, 0o700)


def test_a_profile_sends_people_only_with_its_key(team):
    unpack("format-2")
    run_stages("track")
    assert artifacts(team) == {"comparison.html", "model"}
    without = all_runs(team)
    assert not any("one_sample" in run.data.metrics for run in without)

    params = Path("params.yaml")
    with_reports = params.read_text().replace("show_values: true", "show_values: false")
    params.write_text(with_reports + "    track_people: true\n")
    Path("results/stored/report.html").write_text("study</body>")
    Path("results/stored/rebalance/report.html").write_text("rebalancing</body>")
    run_stages("track")
    assert {"users.csv", "people.csv.gz", "groups.csv", "entities.csv"} <= artifacts(team)
    assert len(runs_of(mlflow_client(team), "stored/compare")) == 1
    assert len(all_runs(team)) == len(without) + 1
    for run in runs_of(mlflow_client(team), "stored"):
        holder = run.data.tags["fairgain.report_run"]
        page = (team / "mlruns/artifacts" / holder / "artifacts/report.html").read_text()
        assert page.startswith("rebalancing" if run.data.params["remedy"] != "none" else "study")
    assert "rebalance" in {run.data.params.get("remedy") for run in all_runs(team)}

    params.write_text(params.read_text().replace("budget: 100", "track_people: true"))
    with pytest.raises(fairgain.InputError, match="track_people is a key of the profile"):
        read_profile(params, None)


def test_the_pipeline_closes_its_folder_as_dvc_resets_the_mode_of_files(table):
    profile = "data: {people: {source: people.csv, label: income}}, learners: {dpboost: {}}"
    Path("params.yaml").write_text(f"profile: p\nprofiles: {{p: {{{profile}}}}}\n")
    run_stages("prepare")
    assert mode("results/p") == mode("results/p/data") == 0o700


def test_a_model_is_published_but_its_answers_and_a_draft_are_not(table, team, monkeypatch, capsys):
    command = "train people.csv --label income --learner dpboost --epsilon 9 --set my_n_trees=2"
    assert call(f"{command} --register use --out model", monkeypatch) == 0
    said = capsys.readouterr()
    assert "held back" not in said.err
    assert said.out.endswith("model/card.html\n")
    assert artifacts(team) == {"model"}
    [version] = mlflow_client(team).search_model_versions("name = 'use'")
    assert "dpboost on people, with ε = " in version.description
    assert mlflow_client(team).get_run(version.run_id).info.run_name.startswith("ε=")
    sent = mlflow_client(team).list_artifacts(version.run_id, "model")
    assert "model/card.html" in {each.path for each in sent}
    fairgain.TreeModel.load("model").save("again")
    published = [Path("model"), *Path("model").rglob("*"), *Path("again").iterdir()]
    assert [path for path in published if not mode(path) & stat.S_IROTH] == []

    assert call("predict model people.csv --out answers.csv", monkeypatch) == 0
    assert call("inspect people.csv --label income --write-schema draft.yaml", monkeypatch) == 0
    assert mode("answers.csv") == mode("draft.yaml") == 0o600


@pytest.mark.usefixtures("people")
def test_a_statement_is_private(monkeypatch):
    assert call(f"{COMMANDS['audit']} --no-track --out out", monkeypatch) == 0
    for name in ("statement.html", "statement.txt"):
        assert call(f"person out p1@example.org --out {name}", monkeypatch) == 0
        assert mode(name) == 0o600


def test_a_private_file_is_never_wider_whatever_an_earlier_run_left():
    for name in ("users.csv", "users.csv.fairgain-unfinished"):
        Path(name).write_text("old")
    with replacing(Path("users.csv"), private=True) as temporary:
        assert (mode(temporary), temporary.read_text()) == (0o600, "")
        temporary.write_text("new")
    assert mode("users.csv") == 0o600


def test_a_folder_of_another_owner_is_used_as_it_is(monkeypatch):
    def refuse(*_):
        raise PermissionError

    Path("mounted").mkdir()
    monkeypatch.setattr(Path, "chmod", refuse)
    make_private_folder(Path("mounted"))
    assert mode("mounted") == 0o755
