import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import call, make_table, mlflow_client, runs_of, shard_times

import fairgain
from fairgain.data.config import DataConfig
from fairgain.data.sources import load_dataset
from fairgain.studies.groups.trials import scored_rows
from fairgain.studies.prepare import prepare

COMMAND = "groups people.csv --label income --out o --epochs 2 --runs 2 --workers 1"


def test_the_command_compares_methods_at_one_epsilon_and_resumes(monkeypatch, capsys):
    frame = make_table()
    frame.assign(job=frame["job"].mask(frame.index < 60)).to_csv("people.csv", index=False)
    command = f"{COMMAND} --group job --group income --epsilon 3"
    assert call(command, monkeypatch) == 0
    assert "gap is" in capsys.readouterr().out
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
    assert call("audit people.csv --label income --out o", monkeypatch) == 2
    assert "results of `fairgain groups`" in capsys.readouterr().err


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


def labels_of_test_rows(table):
    config = DataConfig(source=str(table), label="income", train_size="all")
    prepared = prepare("people", load_dataset(config), config, seed=0)
    return prepared.dataset.labels[scored_rows(prepared)]


def test_sweeps_vary_one_setting_and_early_stopping_pays_for_its_choice(table, monkeypatch):
    options = "--group job --method early-stopping --stop-epsilon 0.5 --minority job=cook"
    sweeps = "--sweep minority-size=10 --sweep sigma=2 --sweep epochs=1 --sweep sigma=1"
    assert call(f"{COMMAND} {options} {sweeps} --no-track", monkeypatch) == 0
    summary = json.loads(Path("o/summary.json").read_text())
    baseline, plain, stopped = summary["results"]
    assert stopped["epsilon_upper"] == plain["epsilon_upper"] + 0.5
    assert "by accuracy alone" in stopped["cautions"][0]
    # What each model predicted after each epoch is stored, and its last is the model's own answer.
    shards = sorted(Path("o/shards", plain["key"]).glob("*.npz"))
    by_epoch, scores = (
        np.concatenate([np.load(path)[name] for path in shards])[:2]
        for name in ("observed.predictions", "reference_scores")
    )
    labels = labels_of_test_rows(table)
    right = (by_epoch[:, :, -len(labels) :] == labels).mean(axis=2)
    assert (
        right[:, -1].tolist()
        == plain["accuracy_by_run"]
        == (scores.argmax(2) == labels).mean(1).tolist()
    )
    assert (right[:, 0] != right[:, 1]).all()
    chosen = [right[run, epoch - 1] for run, epoch in enumerate(stopped["stopped_after"])]
    assert len(chosen) == 2
    assert stopped["accuracy_by_run"] == chosen
    assert set(stopped["stopped_after"]) <= {1, 2}
    swept = {(e["setting"], e["value"], e["method"]): e for e in summary["sweeps"]}
    assert swept["sigma", 1, "dpsgd"]["key"] == plain["key"]
    assert swept["sigma", 2, "dpsgd"]["epsilon_upper"] < plain["epsilon_upper"] / 2
    assert swept["sigma", 2, "non-private"]["key"] == baseline["key"]
    assert swept["epochs", 1, "non-private"]["settings"]["epochs"] == 1
    cut = swept["minority_size", 10, "dpsgd"]["groups"]
    for name, group in plain["groups"].items():
        kept = 10 if name == "job=cook" else group["train_size"]
        assert (cut[name]["size"], cut[name]["train_size"]) == (group["size"], kept)
    assert len(pd.read_csv("o/sweeps.csv")) == 4 * 3 * 3


def test_a_text_column_is_learnt_and_a_rare_dialect_loses_most():
    rng = np.random.default_rng(0)
    rare, glad = rng.random(3000) < 0.04, rng.random(3000) < 0.5
    word = rng.integers(10, size=3000)
    texts = [f"So {'ab'[r]}{'xy'[g]}{w}!" for r, g, w in zip(1 * rare, 1 * glad, word, strict=True)]
    frame = pd.DataFrame({"post": texts, "dialect": np.where(rare, "rare", "common"), "y": glad})
    options = {"label": "y", "group": "dialect", "text": "post", "method": "dpsgd", "sigma": 4}
    baseline, private = fairgain.run_groups(
        frame, **options, runs=1, epochs=5, settings={"layers": 1}, workers=1, progress=False
    ).summary["results"]
    assert baseline["accuracy"] > 0.99
    rare, common = (private["groups"][f"dialect={name}"] for name in ("rare", "common"))
    assert rare["privacy_cost"] > common["privacy_cost"] + 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--group jb", "did you mean 'job'"),
        ("--group hours --group age --group job --method fair", "'dpsgd-f'"),
        ("--group job --sigma 1 --epsilon 100", "one sigma or epsilon"),
        ("--group job --sweep clp=1,2", "did you mean 'clip'"),
        ("--group job --sweep clip", "takes KEY=VALUE"),
        ("--group job --sweep epochs=1.5", "sweep.epochs"),
        ("--group job --minority job=cok --minority-size 5", "did you mean 'job=cook'"),
        ("--group job --minority job=cook", "--minority-size"),
        ("--group job --minority-size 5000", "cannot keep 5,000"),
        ("--group job --learner dpboost", "one network"),
        ("--group job --set alpha=0.1", "none of these methods"),
        ("--group job --method fair-exponential", "exactly two values"),
        ("--group job --stop-epsilon 1", "need --method early-stopping"),
    ],
)
def test_bad_input_gets_one_message(options, message, table, monkeypatch, capsys):
    assert call(f"{COMMAND} {options}", monkeypatch) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
