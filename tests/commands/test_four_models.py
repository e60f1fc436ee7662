import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from support import make_table

import fairgain
from fairgain.audit.census.insides import INSIDES
from fairgain.shards.job import Shard

QUICK = {"confirm": 0, "workers": 1, "track": False, "progress": False, "models": 4}
ADULT = QUICK | {"train_size": 1000, "sigma": 0.1, "unit": "record"}


def test_four_watched_models_agree_with_a_hundred_that_are_not(monkeypatch):
    few = fairgain.run_census("adult", **ADULT)
    monkeypatch.setattr("fairgain.studies.screening.screen._WATCHED", 0)
    many = fairgain.run_census("adult", **ADULT | {"models": 100})
    [entry], [truth] = few.summary["results"], many.summary["results"]
    assert entry["models"] == 4
    assert entry["exposed_low"] <= truth["exposed"] <= entry["exposed_high"] < 3 * truth["exposed"]
    first, second = (each.people.set_index("user") for each in (few, many))
    assert first["separation"].corr(second["separation"]) > 0.85
    assert first["gain_estimate"].corr(second["gain_estimate"]) > 0.7


@pytest.mark.parametrize("level", [{"sigma": 5000, "epochs": 3}, {"epsilon": 0.001}])
def test_a_learner_that_drowns_its_data_in_noise_exposes_nobody(table, level):
    [entry] = fairgain.run_census(table, label="income", **QUICK | level).summary["results"]
    assert (entry["leak_detected"], entry["exposed"], entry["exposed_low"]) == (False, 0, 0)


@pytest.mark.parametrize(
    "options",
    [
        {"label": "income", "learner": LogisticRegression()},
        {"label": "income", "sigma": 0.1, "models": 8, "defense": ["none", "label", "round1"]},
        {"label": "amount", "task": "regression", "epsilon": 30},
        {"label": "amount", "task": "regression", "sigma": 0.1, "user": "owner"},
    ],
)
def test_few_models_give_everyone_an_interval_under_any_task_and_learner(options):
    frame = make_table()
    frame = frame.assign(
        amount=np.random.default_rng(0).normal(size=len(frame)), owner=frame.index // 3
    )
    people = fairgain.run_census(frame, **QUICK | options).people
    assert people["separation"].between(people["separation_low"], people["separation_high"]).all()
    assert (people["separation_high"] > people["separation_low"]).mean() > 0.5


def test_stored_models_without_insides_are_used_as_they_are(table, monkeypatch):
    options = QUICK | {"label": "income", "sigma": 0.1, "epochs": 3, "models": 12, "out": "census"}
    with monkeypatch.context() as earlier:
        earlier.setattr("fairgain.studies.screening.screen._WATCHED", 0)
        before = fairgain.run_census(table, **options)
    monkeypatch.setattr("fairgain.shards.runner.train_shard", None)
    assert fairgain.run_census(table, **options).people.equals(before.people)


def test_shards_join_when_only_the_first_has_insides():
    plain = [np.zeros(2)] * 7
    joined = Shard.join([Shard(*plain, {INSIDES: np.zeros(2)}), Shard(*plain)], 4)
    assert (len(joined.seed), joined.observed) == (4, {})
