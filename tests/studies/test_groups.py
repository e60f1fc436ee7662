import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import call, make_table, mlflow_client, runs_of, shard_times

import fairgain

COMMAND = "groups people.csv --label income --out o --epochs 2 --runs 2 --workers 1"


def test_the_command_compares_methods_at_one_epsilon_and_resumes(monkeypatch, capsys):
    frame = make_table()
    frame.assign(job=frame["job"].mask(frame.index < 60)).to_csv("people.csv", index=False)
    command = f"{COMMAND} --group job --group income --epsilon 3"
    assert call(command, monkeypatch) == 0
    assert "The gap is" in capsys.readouterr().out
    entries = json.loads(Path("o/summary.json").read_text(), parse_constant=pytest.fail)["results"]
    claims = {entry["method"]: entry["epsilon_upper"] for entry in entries}
    assert claims.pop("non-private") is None
    assert claims == pytest.approx(dict.fromkeys(["dpsgd", "dpsgd-f", "global-adapt"], 3), 1e-3)
    groups = entries[1]["groups"]
    assert groups["job=(missing) & income=low"]["small"]
    for name, group in groups.items():
        baseline = entries[0]["groups"][name]["accuracy"]
        assert group["privacy_cost"] == pytest.approx(baseline - group["accuracy"])
    assert entries[1]["gap"] == np.ptp([group["privacy_cost"] for group in groups.values()])
    assert groups["income=low"]["true_positive_rate"] == groups["income=low"]["accuracy"]
    assert len(pd.read_csv("o/groups.csv")) == 4 * len(groups)
    stored = shard_times("o")
    assert call(command, monkeypatch) == 0
    assert shard_times("o") == stored
    assert len(runs_of(mlflow_client(), "people/groups")) == 4


def test_a_minority_with_its_own_rule_pays_for_clipping_and_a_bad_rate_is_not_chosen():
    rng = np.random.default_rng(0)
    rare, x = rng.random(3000) < 0.08, rng.normal(size=(3000, 2))
    frame = pd.DataFrame({"kind": np.where(rare, "rare", "common"), "a": x[:, 0] * ~rare})
    frame = frame.assign(b=x[:, 1] * rare, y=np.where(rare, x[:, 1], x[:, 0]) > 0)
    result = fairgain.run_groups(
        frame,
        label="y",
        group="kind",
        method="clip-only",
        clip=0.01,
        learning_rate=[1e-6, 1],
        epochs=10,
        settings={"optimizer": "sgd", "layers": 1},
        workers=1,
        progress=False,
    )
    baseline, clipped = result.summary["results"]
    assert (baseline["settings"]["learning_rate"], clipped["epsilon_upper"]) == (1, None)
    assert baseline["accuracy"] > 0.95
    rare, common = (clipped["groups"][f"kind={name}"] for name in ("rare", "common"))
    assert rare["privacy_cost"] > common["privacy_cost"] + 0.1
    assert rare["gradient_norm_by_epoch"][-1] > common["gradient_norm_by_epoch"][-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--group jb", "did you mean 'job'"),
        ("--group hours --group age --group job --method fair", "'dpsgd-f'"),
        ("--group job --learner fc --learner small-fc", "one network"),
        ("--group job --sigma 1 --epsilon 1", "one sigma or epsilon"),
        ("--group job --set engine=opacus", "needs the fleet engine"),
    ],
)
def test_bad_input_gets_one_message(options, message, table, monkeypatch, capsys):
    assert call(f"{COMMAND} {options}", monkeypatch) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
