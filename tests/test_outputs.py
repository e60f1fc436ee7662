"""No command loses a user's file, or leaves a mixture of two runs' results."""

import os
import resource
import shutil
import stat
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import call, make_table, run

import fairgain
from fairgain.commands.registry import COMMANDS
from fairgain.outputs import finish_swap

TABLE = "t.csv --label income --no-track --set units=4 --epochs 1"
GAMES = f"{TABLE} --workers 1 --sigma 0.1 --games 4"
COUNTS = "t.csv --count age --draws 20 --no-track"
FOLDERS = {
    "census": (f"census {GAMES} --models 12", "--confirm 4", "--confirm 0 --defense round1"),
    "audit": (f"audit {GAMES} --users 4 --select random", "", "--defense round1"),
    "rebalance": (f"rebalance {GAMES} --users 4 --passes 0", "", "--defense round1"),
    "calibrate": (
        f"calibrate {TABLE} --workers 1 --accountant rdp",
        "--max-advantage 0.5",
        "--max-advantage 0.6",
    ),
    "groups": (f"groups {TABLE} --workers 1 --group job --runs 1 --method dpsgd", "", "--seed 1"),
    "federated": (
        "federated t.csv --user who --text post --rounds 2 --units 4 --no-track",
        "",
        "--seed 1",
    ),
    "decide allot": (f"decide allot {COUNTS}", "--epsilon 1", "--epsilon 2"),
    "decide threshold": (
        "decide threshold t.csv --rule 'age > 50' --no-track",
        "--epsilon 1",
        "--epsilon 2",
    ),
    "analyze": ("analyze games.csv", "", "--confidence 0.9"),
    "train": (
        "train t.csv --label income --no-track --public-values --replace --sigma 1 --epochs 1",
        "",
        "--set units=4",
    ),
}
"""Each command, and two sets of further options that give other results."""
WORK = ("shards", "checkpoints", "accountant.json", ".lock")
TREES = {"label": "income", "budget": 9, "public_values": True, "my_n_trees": 2}


@pytest.fixture(autouse=True)
def _inputs():
    table = make_table(120).assign(who=np.arange(120) % 60, post="to be or not to be or not")
    table.to_csv("t.csv", index=False)
    rng = np.random.default_rng(0)
    games = {"game": np.arange(120) // 4, "user": np.arange(120) % 4, "loss": rng.random(120)}
    games |= {name: rng.random(120) < 0.5 for name in ("member", "correct")}
    pd.DataFrame(games).to_csv("games.csv", index=False)


def results_in(folder):
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    kept = (path for path in paths if not set(path.parts) & set(WORK))
    return {path: (folder / path).read_bytes() for path in kept}


def without_drafts(files):
    return {path: each for path, each in files.items() if "fairgain-" not in str(path)}


@contextmanager
def states_of(folder, monkeypatch):
    """Copy the folder before each rename or deletion: a kill there would leave just that."""
    states = []

    def watched(change):
        def before(path, *rest, **more):
            if not set(Path(path).parts) & set(WORK) and "mlflow" not in Path(path).parts[-5:-2]:
                states.append(Path(f"state{len(states)}"))
                shutil.copytree(folder, states[-1], copy_function=os.link)
            return change(path, *rest, **more)

        return before

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(os, name, watched(getattr(os, name)))
        yield states


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_every_command_with_a_folder_is_tested():
    assert set(FOLDERS) == {each.config.name for each in COMMANDS}


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_holds_one_whole_run_and_the_users_files(name, monkeypatch, capsys):
    (command, first, second), out = FOLDERS[name], Path("out")
    assert call(f"{command} {first} --out out", monkeypatch) == 0
    Path("out/notes.txt").write_text("mine")
    Path("out/summary.json").chmod(0o640)
    old = results_in(out)

    with states_of(out, monkeypatch) as states:
        assert call(f"{command} {second} --out out", monkeypatch) == 0
    new = results_in(out)
    assert new != old
    assert new == without_drafts(new)
    assert new[Path("notes.txt")] == b"mine"
    assert stat.S_IMODE(Path("out/summary.json").stat().st_mode) == 0o640
    outcomes = set()
    for state in states:
        seen = without_drafts(results_in(state))
        assert seen.items() <= old.items() or seen.items() <= new.items()
        assert Path("summary.json") not in seen or seen in (old, new)
        assert {path.name for path in state.rglob(".*")} <= {".lock"}
        finish_swap(state)
        outcomes.add([old, new].index(without_drafts(results_in(state))))
    assert outcomes == {0, 1}

    capsys.readouterr()
    with full_disk():
        assert call(f"{command} {first} --out out", monkeypatch) == 1
    assert "the disk is full" in capsys.readouterr().err.splitlines()[-1]
    assert results_in(out) == new

    for number, path in enumerate(old.keys() - {Path("notes.txt")}):
        if len(path.parts) < 3:
            (mine := Path(f"project{number}", path)).parent.mkdir(parents=True)
            mine.write_text("mine")
            assert call(f"{command} {first} --out project{number}", monkeypatch) == 2
            assert f"{mine} is in the way" in capsys.readouterr().err
            assert results_in(Path(f"project{number}")) == {path: b"mine"}


@pytest.mark.parametrize("name", ["accountant.json", "budget.json"])
def test_a_users_file_is_not_taken_for_one_that_a_run_keeps(name, monkeypatch):
    Path(name).write_text('{"rent": 900}')
    assert call(f"census {TABLE} --workers 1 --minutes 1 --out .", monkeypatch) == 2
    assert Path(name).read_text() == '{"rent": 900}'


def test_an_earlier_result_stays_if_it_is_an_input_or_was_edited(monkeypatch, capsys):
    command = "decide allot {} --count {} --epsilon 1 --draws 20 --no-track --out out"
    assert call(command.format("t.csv", "age"), monkeypatch) == 0
    assert call(command.format("out/../out/entities.csv", "count"), monkeypatch) == 2
    assert "is an input of this run" in capsys.readouterr().err
    with Path("out/entities.csv").open("a") as file:
        file.write("my remark\n")
    assert call(command.format("t.csv", "age"), monkeypatch) == 2
    assert Path("out/entities.csv").read_text().endswith("my remark\n")


def test_without_a_record_fairgains_files_are_told_by_their_content():
    model = fairgain.train_trees("t.csv", **TREES)
    model.save("m")
    Path("m/fairgain.json").unlink()
    Path("m/mlflow").mkdir()
    for name in ("m/mlflow/mine.db", "m/summary.json"):
        Path(name).write_text("{}")
        with pytest.raises(fairgain.InputError, match="is in the way"):
            model.save("m", replace=True)
        Path(name).unlink()
    card = Path("m/card.html").read_bytes()
    Path("m/card.html").write_text("<p>mine</p>")
    with pytest.raises(fairgain.InputError, match=r"card\.html is in the way"):
        model.save("m", replace=True)
    Path("m/card.html").write_bytes(card)
    model.save("m", replace=True)
    for name in ("m/fairgain.json", "m/card.html"):  # As an earlier release left it.
        Path(name).unlink()
    model.save("m", replace=True)
    Path("summary.json").write_text('{"format": 1, "command": "census"}')
    shutil.copy("t.csv", "people.csv")
    with pytest.raises(fairgain.InputError, match=r"people\.csv is in the way"):
        fairgain.run_census("t.csv", label="income", out=".")


def test_a_model_is_replaced_only_on_request(monkeypatch, capsys):
    first, second = (fairgain.train_trees("t.csv", **TREES) for _ in range(2))
    first.save("m")
    saved = results_in(Path("m"))
    with pytest.raises(fairgain.InputError, match="has spent its ε"):
        second.save("m")
    command = "train t.csv --label income --public-values --sigma 1 --epochs 1 --no-track --out m"
    assert call(command, monkeypatch) == 2
    assert call(f"decide allot {COUNTS} --epsilon 1 --out m", monkeypatch) == 2
    assert results_in(Path("m")) == saved
    assert call(f"{command} --replace", monkeypatch) == 0
    assert not Path("m/booster.json").exists()
    second.save("m", replace=True)
    assert {path.name for path in Path("m").iterdir()} == {*map(str, saved), ".lock"}


@pytest.fixture(params=["predict", "person", "inspect"])
def named(request, monkeypatch):
    """A command that writes one file, up to that file's name."""
    if request.param == "predict":
        fairgain.train_trees("t.csv", **TREES).save("m")
        return "predict m t.csv --out"
    if request.param == "person":
        assert call("analyze games.csv --out audit", monkeypatch) == 0
        return "person audit 1 --out"
    return "inspect t.csv --label income --write-schema"


def test_a_named_file_replaces_neither_an_input_nor_a_users_file(named, monkeypatch):
    Path("mine.csv").write_text("mine")
    Path("link").symlink_to("t.csv")
    before = results_in(Path())
    inputs = {"predict": ["m/model.json", "new/../t.csv", "link"], "person": ["audit/users.csv"]}
    assert call(f"{named} mine.csv", monkeypatch) == 2
    for path in inputs.get(named.split()[0], []):
        assert call(f"{named} {path} --replace", monkeypatch) == 2
    assert results_in(Path()) == before


def test_a_named_file_is_whole_and_may_be_a_link_or_a_pipe(named, monkeypatch, capsys):
    Path("out").mkdir()
    with full_disk():
        assert call(f"{named} out/file", monkeypatch) == 1
    assert "the disk is full" in capsys.readouterr().err
    assert results_in(Path("out")) == {}
    Path("link").symlink_to("out/file")
    with states_of(Path("out"), monkeypatch) as states:
        assert call(f"{named} link", monkeypatch) == 0
    assert [without_drafts(results_in(state)) for state in states[:2]] == [{}, {}]
    content = Path("out/file").read_bytes()
    if not named.startswith("inspect"):  # A schema is made to be edited, and is never replaced.
        Path("out/file").chmod(0o664)
        assert call(f"{named} link", monkeypatch) == 0
        assert stat.S_IMODE(Path("out/file").stat().st_mode) == 0o664
    assert Path("link").is_symlink()

    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_bytes()))
    reader.daemon = True
    reader.start()
    assert call(f"{named} pipe", monkeypatch) == 0
    reader.join(10)
    assert received == [content]


def test_a_redirected_standard_output_keeps_what_comes_before_and_after():
    fairgain.train_trees("t.csv", **TREES).save("m")
    run("sh", "-c", "(echo first; fairgain predict m t.csv --out /dev/stdout; echo last) > all")
    first, header, *rows, last = Path("all").read_text().splitlines()
    assert (first, header[:11], len(rows), last) == ("first", "prediction,", 120, "last")
