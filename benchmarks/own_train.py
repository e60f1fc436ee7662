"""fairgain audits its own `train`, from the table's file to the model's folder.

    python benchmarks/own_train.py [--games 200]

In each game every canary is in the file by its own coin. The attacker reads the folder for that
canary's traces, and falls back on the model's confidence about it.
"""

import argparse
import json
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import fairgain
from fairgain.commands.analyze import run_analyze
from fairgain.release.served import load_model

EPSILON, ROWS = 1, 2000
CANARIES = {
    "a new category": ("40,keeper,40,low", lambda about: "keeper" in json.dumps(about)),
    "a huge number": ("40,cook,7654321,low", lambda about: column(about, "hours")["high"] > 1e6),
    "leading zeros": ("061,cook,40,low", lambda about: "values" in column(about, "age")),
    "a gap": ("40,,40,high", lambda about: "" in column(about, "job").get("values", ())),
    "1,000 rows": ("20,clerk,9,high", lambda about: "1,000 rows" in about["epsilon_scope"]),
}
"""Each one's row, and the trace that it would leave in model.json."""


def column(about, name):
    return next((each for each in about["schema"]["columns"] if each["name"] == name), {"high": 0})


def base_table():
    rng = np.random.default_rng(0)
    age, job = rng.integers(18, 80, ROWS), rng.choice(["clerk", "cook"], ROWS)
    income = np.where(age + 10 * rng.normal(size=ROWS) > 49, "high", "low")
    rows = {"age": age, "job": job, "hours": rng.integers(20, 60, ROWS), "income": income}
    return pd.DataFrame(rows).rename_axis("who").to_csv()


def play(folder, inside, options):
    """Return the attacker's loss for each canary: the lower, the surer that it was in."""
    lines = [
        f"canary {number},{row}\n" * (1000 if name == "1,000 rows" else 1)
        for number, (name, (row, _)) in enumerate(CANARIES.items())
        if inside[number]
    ]
    (table := folder / "table.csv").write_text(base_table() + "".join(lines))
    given = {"label": "income", "user": "who", "epsilon": EPSILON, "progress": False}
    fairgain.train(table, **given | options).save(folder / "model", replace=True)
    about, model = (
        json.loads((folder / "model/model.json").read_text()),
        load_model(folder / "model"),
    )
    rows = pd.DataFrame([row.split(",") for row, _ in CANARIES.values()])
    with warnings.catch_warnings(action="ignore"):  # It does not know the canaries' values.
        chances = model.predict_proba(rows.set_axis(["age", "job", "hours", "income"], axis=1))
    confidence = chances[np.arange(len(rows)), [model.classes.index(each) for each in rows[3]]]
    return -confidence - [2 * trace(about) for _, trace in CANARIES.values()]


def certified(games, **options):
    """Return each canary's certified risk, which holds for all of them at once."""
    rng, outcomes = np.random.default_rng(1), []
    with TemporaryDirectory() as folder:
        for game in range(games):
            member = rng.random(len(CANARIES)) < 0.5
            loss = play(Path(folder), member, options)
            own = {"game": game, "user": list(CANARIES), "member": member, "loss": loss}
            outcomes.append(pd.DataFrame(own | {"correct": loss < -0.5}))
        pd.concat(outcomes).to_csv(path := Path(folder, "outcomes.csv"), index=False)
        return run_analyze(path, progress=False).users.set_index("user")["risk_overall"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=200)
    games = parser.parse_args().games
    print(f"Certified risks in {games} games, against a claimed ε of {EPSILON}")
    print(f"By default: {certified(games).round(2).to_dict()}", flush=True)
    # No noise gives a network that ε for a person with 1,000 rows.
    found = certified(games, public_values=True, learner="dpboost")
    print(f"--public-values --learner dpboost: {found.round(2).to_dict()}")
