"""A small project that holds every kind of file that fairgain stores.

After raising a FORMAT, `python tests/stored.py N` adds tests/fixtures/format-N.tar.xz. The earlier
archives never change.
"""

import os
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from support import FIXTURES, TINY, make_table

import fairgain
from fairgain.cli.stage import Stage
from fairgain.commands.inspect import inspect_data
from fairgain.data.config import DataConfig
from fairgain.pipeline.params import read_profile
from fairgain.pipeline.stages import Pipeline
from fairgain.progress import Progress

PARAMS = """\
profile: stored
profiles:
  stored:
    data:
      people: {source: people.csv, label: income, groups: [job], show_values: true}
    learners:
      small-fc: {levels: [0.1], settings: {epochs: 2, units: 4}}
    tune: {models: 1, grids: {small-fc: {learning_rate: [0.01, 0.1]}}}
    users: {count: 5}
    game: {games: 20}
    compare: [small-fc]
    audit: {defenses: [round1]}
    rebalance: {learners: [small-fc], passes: 1, reward_budget: 1}
    census:
      All: {data: people.csv, label: income, sigma: 0.1, epochs: 2, models: 12, confirm: 4,
            games: 4, defense: label, settings: {units: 4}}
    train:
      Use: {data: people.csv, label: income, epsilon: 9, register: use,
            public_values: true}
    groups:
      Jobs:
        {data: people.csv, label: income, group: job, method: [dpsgd, early-stopping], runs: 2,
         epochs: 2, settings: {units: 4}, sweep: {clip: [2]}}
    federated:
      Posts: {data: posts.csv, user: who, text: post, rounds: 2, units: 4}
    allot:
      Towns: {data: towns.csv, count: people, epsilon: 0.1, draws: 20, budget: 100}
    threshold:
      Towns: {data: towns.csv, rule: people > 50, epsilon: 0.1}
    compute: {device: cpu, workers: 1}
"""
OPTIONS = TINY | {"label": "income", "device": "cpu", "track": False, "settings": {"units": 4}}


def run_stages(*names):
    pipeline = Pipeline(*read_profile(Path("params.yaml"), None), Progress(quiet=True))
    for name in names:
        getattr(pipeline, name)()


def audit():
    return fairgain.run_audit("people.csv", out="audit", **OPTIONS)


def whole_table():
    options = {key: OPTIONS[key] for key in OPTIONS.keys() - {"games", "users", "sigma"}}
    fairgain.run_calibrate("people.csv", out="noise", max_advantage=0.3, trials=2, **options)
    options |= {"sigma": 0.1, "models": 12}
    fairgain.run_rebalance("people.csv", out="rebalance", everyone=True, passes=1, **options)
    fairgain.run_census(
        "people.csv", out="census", schema="schema.yaml", confirm=4, games=4, **options
    )


def _make_project():
    Path("params.yaml").write_text(PARAMS)
    make_table(200).to_csv("people.csv", index=False)
    Path("posts.csv").write_text("who,post\n" + "a,x y z x y\nb,z z y x z\n" * 9)
    Path("towns.csv").write_text("people\n3\n40\n500\n")
    run_stages(*(each for each in Stage if hasattr(Pipeline, each)))
    audit()
    inspect_data(
        DataConfig(source="people.csv", label="income", missing="none"),
        Progress(),
        Path("schema.yaml"),
    )
    whole_table()
    flipping = fairgain.train(
        "people.csv",
        schema="schema.yaml",
        public_values=True,
        sigma=1,
        epochs=2,
        defense="flip20",
        settings={"units": 4},
    )
    flipping.save("flipping")
    np.save("flipping.npy", flipping.predict("people.csv"))
    rebalanced = fairgain.run_rebalance("people.csv", passes=0, **OPTIONS)
    models = {
        "network": rebalanced.train_model(even_if_failed=True),
        "trees": fairgain.train("people.csv", label="income", epsilon=9),
    }
    for name, model in models.items():
        model.save(name)
        np.save(f"{name}.npy", model.predict_proba("people.csv"))
    with closing(sqlite3.connect("mlruns/mlflow.db", isolation_level=None)) as store:
        for table, column in (("runs", "artifact_uri"), ("experiments", "artifact_location")):
            moved = f"UPDATE {table} SET {column} = replace({column}, ?, '/elsewhere')"
            store.execute(moved, (str(Path.cwd()),))
        store.execute("VACUUM")


def _kept(member):
    """Pages, figures and an MLflow model's copy of the code are large, and are not read back."""
    path = Path(member.name)
    if (
        path.name in ("report.html", "remedies.html", "paper", "code", ".lock", ".tracked")
        or path.suffix == ".lock"
    ):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with (
        tarfile.open(FIXTURES.resolve() / f"format-{int(sys.argv[1])}.tar.xz", "x:xz") as archive,
        tempfile.TemporaryDirectory() as folder,
    ):
        os.chdir(folder)
        _make_project()
        archive.add(".", filter=_kept)
