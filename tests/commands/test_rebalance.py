import json
import sys
from itertools import product
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import torch
from opacus.accountants import RDPAccountant
from support import TINY, call, make_table, mlflow_client, run, runs_of, shard_times

import fairgain
from fairgain.audit.verdict import compare
from fairgain.shards.store import Store


def rebalance(data, **options):
    return fairgain.run_rebalance(data, **{"label": "income", "track": False, **TINY, **options})


@pytest.fixture
def spread_weights(monkeypatch):
    monkeypatch.setattr(
        "fairgain.studies.rebalance.reweigh.choose_weights", lambda *_: np.resize([0, 0.5, 1], 10)
    )


def test_the_command_writes_its_files_logs_its_runs_and_resumes(table, monkeypatch, capsys):
    command = "rebalance people.csv --label income --out o --games 40 --users 10 --epochs 2 "
    command += "--sigma 0.1 --workers 1 --defense round1 --reward-budget 1"
    assert call(command, monkeypatch) == 0
    assert "given the weights" in capsys.readouterr().out
    summary = json.loads(Path("o/summary.json").read_text(), parse_constant=pytest.fail)
    [entry] = summary["results"]
    assert (entry["learner"], entry["level"]) == ("small-fc", 0.1)
    assert entry["before"].keys() == entry["after"].keys()
    assert "given the weights" in entry["after"]["epsilon_scope"]
    assert "given the weights" not in entry["before"]["epsilon_scope"]
    assert len(pd.read_csv("o/weights.csv")) == 10

    jobs = [json.loads(path.read_text()) for path in Path("o/shards").glob("*/job.json")]
    assert sorted(job["purpose"] for job in jobs) == ["audit", "fit1", "fit2", "select", "verify"]
    store = Store(Path("o/shards"))
    seeds = [store.read(path.parent.name, int(path.stem)).seed for path in shard_times("o")]
    assert len(np.unique(np.concatenate(seeds))) == sum(map(len, seeds))

    stored = shard_times("o")
    assert call(f"{command} --confidence 0.9 --no-track", monkeypatch) == 0
    assert shard_times("o") == stored
    runs = {
        (each.data.params["remedy"], each.data.params["defense"]): each
        for each in runs_of(mlflow_client(), "people")
    }
    assert len(runs_of(mlflow_client(), "people")) == 4
    assert set(runs) == set(product(["none", "rebalance"], ["none", "round1"]))
    assert len(runs_of(mlflow_client(), "people/fit")) == 2
    logged = runs["rebalance", "none"].data.metrics
    assert logged["success"] == entry["success"]
    assert logged["mean_risk_change"] == entry["after"]["mean_risk"] - entry["before"]["mean_risk"]
    assert "after rebalancing" in Path("o/after/report.html").read_text()
    assert call("audit people.csv --label income --out o", monkeypatch) == 2


def test_a_users_epsilon_is_that_of_their_own_noise_multiplier(spread_weights):
    weights = rebalance(make_table(), sigma=2, batch_size=160, passes=0, accountant="rdp").weights
    accountant = RDPAccountant()
    for weight, epsilon, scope in weights[["weight", "epsilon_upper", "epsilon_scope"]].to_numpy():
        accountant.history = [(2 / weight, 1 / 2, 4)] if weight else []
        assert epsilon == pytest.approx(accountant.get_epsilon(1e-5))
        assert "given the weights" in scope


def test_fresh_games_feel_the_weights(spread_weights):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.binomial(1, 0.1, (60, 80))).assign(income=rng.integers(3, size=60))
    result = rebalance(frame, sigma=0.01, epochs=25, games=100, passes=0, reward_budget=2)
    unused = (result.weights["weight"] == 0).to_numpy()
    before, after = (audit.users["separation"] for audit in (result.before, result.after))
    assert before[unused].mean() > 1 > after[unused].abs().max()
    assert after[~unused].mean() > 1
    assert result.weights["reward"].sum() == pytest.approx(2)
    [entry] = result.summary["results"]
    assert entry["unfairness_rewarded"] < entry["before"]["unfairness"]
    assert "less than 80% of the mean gain is kept" in entry["failures"]


@pytest.mark.parametrize(
    ("changes", "failure"),
    [
        ({}, None),
        ({"mean_gain": 0.07}, "less than 80%"),
        ({"auc": 0.89}, "AUC fell"),
        ({"accuracy": 0.7}, "accuracy fell"),
        ({"unfairness": 4.1}, "unfairness did not fall"),
        ({"mean_risk": 1.0}, "risk did not fall"),
        ({"leak_detected": False}, "means nothing"),
    ],
)
def test_fairness_at_any_price_is_a_failure(changes, failure):
    before = {"unfairness": 4, "unfairness_interval": [3.7, 4.3], "leak_detected": True}
    before |= {"mean_risk": 1.0, "mean_gain": 0.1, "auc": 0.9, "accuracy": 0.8}
    after = before | {"unfairness": 1, "unfairness_interval": [0.6, 1.4], "mean_risk": 0.5}
    verdict = compare(before, after | changes, 0.01)
    assert verdict.success == (failure is None)
    assert [failure in each for each in verdict.failures] == [True] * bool(failure)
    assert failure or verdict.unfairness_change_interval == pytest.approx([-3.5, -2.5])


def test_a_useless_or_gainless_model_fails_and_a_small_change_is_within_chance():
    before = {"unfairness": 4, "unfairness_interval": [3, 5], "leak_detected": True}
    before |= {"mean_risk": 1.0, "mean_gain": 0.001, "auc": 0.5, "accuracy": 0.5}
    verdict = compare(before, before | {"unfairness": 3.9, "mean_risk": 0.5}, 0.01)
    assert [each.split()[1] for each in verdict.failures] == ["gain", "model"]
    assert not verdict.beyond_chance


@pytest.mark.parametrize("engine", ["fleet", "opacus"])
def test_saved_models_have_fresh_noise_and_run_without_fairgain(engine):
    frame = make_table()
    result = rebalance(frame, engine=engine, epochs=10, games=2, passes=0, select="random")
    first, second = (result.train_model(level, even_if_failed=True) for level in (None, 0.1))
    assert not np.allclose(first.predict_proba(frame), second.predict_proba(frame))
    assert all(each.grad is None and not vars(each) for each in first.network.parameters())
    first.save("model")
    loaded = fairgain.NetworkModel.load("model")
    np.testing.assert_allclose(loaded.predict_proba(frame), first.predict_proba(frame))
    predicted = np.array(loaded.classes)[loaded.predict_proba(frame).argmax(axis=1)]
    assert (predicted == frame["income"]).mean() > 0.7
    assert (loaded.epsilon_upper, loaded.advantage_upper) == (None, None)
    assert loaded.epsilon_given_weights == result.results["after.epsilon_upper"][0]
    assert "given the weights" in loaded.epsilon_scope
    assert sorted(path.name for path in Path("model").iterdir()) == [
        ".lock",
        "card.html",
        "fairgain.json",
        "model.json",
        "network.pt2",
    ]
    script = "import sys, torch; m = torch.export.load('model/network.pt2').module(); "
    script += "print(tuple(m(torch.zeros(1, 5)).shape), 'fairgain' in sys.modules)"
    assert run(sys.executable, "-c", script).stdout.strip() == "(1, 2) False"
    with pytest.raises(fairgain.InputError, match=r"small-fc at 0\.1"):
        result.train_model(level=0.7)
    with pytest.raises(fairgain.InputError, match="failed: no leak is detected"):
        result.train_model()


def test_an_image_model_takes_images_as_they_were_given_and_refuses_fractions():
    rng = np.random.default_rng(0)
    images = rng.integers(256, size=(60, 5, 4, 3), dtype=np.uint8)
    np.savez("images.npz", x=images, y=rng.integers(2, size=60))
    options = {"label": None, "learner": "small-fc", "games": 2, "passes": 0, "select": "random"}
    model = rebalance("images.npz", **options).train_model(even_if_failed=True)
    model.save("model")
    expected = model.network(torch.tensor(images).permute(0, 3, 1, 2)).softmax(dim=1).detach()
    loaded = fairgain.NetworkModel.load("model")
    np.testing.assert_allclose(loaded.predict_proba(images), expected, atol=1e-6)
    with pytest.raises(fairgain.InputError, match="uint8"):
        model.predict_proba(images / 255)


def test_the_model_for_use_trains_with_the_weights(spread_weights, monkeypatch):
    result = rebalance(make_table(), passes=0, games=2)
    monkeypatch.setattr("fairgain.release.training.secrets.randbits", lambda bits: 0)
    prepared, selection, *_ = result._audited

    def with_label_flipped(user):
        prepared.dataset.labels[selection.rows[user]] ^= 1
        return next(result.train_model(even_if_failed=True).network.parameters())

    first, unused_changed, used_changed = (with_label_flipped(user) for user in (0, 0, 1))
    assert torch.equal(first, unused_changed)
    assert not torch.equal(first, used_changed)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learner": "dpboost", "sigma": None, "epochs": None}, "only networks take weights"),
        ({"keep_gain": 80}, "keep_gain"),
        ({"gams": 3}, "did you mean 'games'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(fairgain.InputError, match=message):
        rebalance(make_table(), **options)


def test_a_row_less_in_the_table_tells_nothing_about_which_others_train(monkeypatch):
    """With the audit's seeded base set, a row that is in for one table and out for the other
    would tell the two apart every time."""
    frame, seen = make_table().assign(hours=lambda each: each.index / 2), []
    monkeypatch.setattr(
        "fairgain.studies.rebalance.deploy.train_once",
        lambda _, data, __: seen.append(data) or Mock(),
    )
    for table in (frame, frame.drop(index=200)):
        result = rebalance(table, games=2, passes=0, train_size=100, user_id=["0", "1"], users=None)
        for _ in range(200):
            result.train_model(even_if_failed=True)
    present = np.zeros((400, 400), bool)
    for own, data in zip(present, seen, strict=True):
        own[(data.records.features[:, -1] * 399).round().astype(int)] = True
    assert {data.size for data in seen} == {100}
    assert present[:, :2].all()
    shares = np.delete(present.reshape(2, 200, 400).mean(axis=1), [0, 1, 200], axis=1)
    assert np.abs(shares - 0.25).max() < 0.2
