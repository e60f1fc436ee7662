"""Every pair of the paper's study, at toy size, on generated files in the real formats."""

from pathlib import Path

import pandas as pd
import pytest
from formats import write_celeba_original, write_femnist_leaf, write_texas
from support import ROOT, shard_times

from fairgain import InputError
from fairgain.cli.stage import Stage
from fairgain.pipeline.params import read_profile
from fairgain.pipeline.sections import Profile
from fairgain.pipeline.stages import Pipeline
from fairgain.progress import Progress

PAPER = read_profile(ROOT / "params.yaml", "paper")[1]


def toy(**only):
    """The same pairs, architectures and defenses; less data, and fewer steps, levels and games."""
    study = PAPER.model_dump() | {"only": only}
    study["users"] |= {"count": 2}
    study["game"] |= {"games": 2}
    study["compute"] |= {"workers": 1}
    for name, data in study["data"].items():
        data |= {"train_users": 2, "min_records": 2} if data["train_users"] else {"train_size": 40}
        assert data["source"] == name
    for entry in study["learners"].values():
        network = "epochs" in entry["settings"]
        entry["levels"] = entry["levels"][: 1 if network else 2]
        entry["settings"] |= {"epochs": 1} if network else {}
        entry["settings"] |= {key: 4 for key in ("channels", "units") if key in entry["settings"]}
    for grid in study["tune"]["grids"].values():
        grid |= {setting: values[:1] for setting, values in grid.items()}
    return Pipeline("paper", Profile.parse(study), Progress())


def test_the_profile_is_the_papers_grid():
    pairs = [(data, learner) for data in PAPER.datasets for learner in PAPER.learners_of(data)]
    assert len(pairs) == 10
    assert {len(entry.levels) for entry in PAPER.learners.values()} == {4}
    assert (PAPER.game.games, PAPER.users.count, len(PAPER.audit.defenses)) == (1000, 100, 8)
    assert sum(map(len, PAPER.tune.grids.values())) == 13  # The rows of its table 3.


def test_a_missing_data_set_is_an_error():
    with pytest.raises(InputError, match="private/femnist"):
        toy().prepare()


def test_every_pair_runs_to_its_report_and_a_narrowed_study_shares_its_games():
    write_femnist_leaf(Path("private/femnist"), writers=14, images=4)
    write_celeba_original(Path("private/celeba"), people=14, images=3)
    write_texas(Path("private/texas"), rows=200)
    for stage in Stage:
        if stage not in (Stage.INPUTS, Stage.RECORD):  # These two serve DVC alone.
            getattr(toy(), stage)()
    users = pd.read_csv("results/paper/users.csv")
    assert len(users.groupby(["dataset", "learner"])) == 10
    assert set(users.query("defense == 'top2'")["dataset"]) == {"femnist"}
    written = {path.name for path in Path("results/paper/paper").rglob("*.*")}
    figures = {f"figure{n}.{form}" for n in (2, 3, 4, 5, 6, 8) for form in ("png", "pdf")}
    tables = {f"table{n}.{form}" for n in (1, 2, 5, 6) for form in ("csv", "md", "tex")}
    assert written == figures | tables

    trained = shard_times("results")
    for stage in ("prepare", "tune", "select", "play", "audit"):
        getattr(toy(data=["texas", "celeba"], learners=["dpboost"]), stage)()
    assert shard_times("results") == trained
    narrowed = pd.read_csv("results/paper/users.csv")
    assert set(zip(narrowed["dataset"], narrowed["learner"], strict=True)) == {("texas", "dpboost")}
