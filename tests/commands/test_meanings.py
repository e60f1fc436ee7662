"""`--user` and `--sigma` mean the same in every command."""

import math
import shlex
from pathlib import Path

import numpy as np
import pytest
from opacus.accountants import RDPAccountant
from support import call, make_table

import fairgain
from fairgain.files import read_json, write_json
from fairgain.pipeline.train import train_if_changed
from fairgain.privacy.gaussian import epsilon_gaussian
from fairgain.studies.groups import evaluate
from fairgain.studies.train.config import TrainConfig

QUIET = {"label": "income", "progress": False, "track": False}
NETWORK = QUIET | {"epochs": 2, "batch_size": 80, "accountant": "rdp"}
ONLY_TRAINING = {"public_values": True, "measure": 0}
GROUPS = NETWORK | {"group": "sex", "runs": 1, "train_size": 240, "workers": 1}


def people():
    """Each has four rows."""
    rows = np.arange(400)
    return make_table().assign(who=rows // 4, sex=np.where(rows // 4 % 2, "f", "m"))


def opacus_epsilon(sigma, rows=1):
    """Of two epochs of three batches, with so many rows entering together."""
    accountant = RDPAccountant()
    accountant.history = [(sigma / rows, 1 - (2 / 3) ** rows, 6)]
    return accountant.get_epsilon(1e-5)


def by_method(result):
    return {entry["method"]: entry for entry in result.summary["results"]}


@pytest.mark.parametrize(
    ("options", "rows"), [({}, 4), ({"rows_per_person": 2}, 2), ({"unit": "record"}, 1)]
)
def test_a_model_for_use_covers_the_people_that_are_named(options, rows):
    options = options | ONLY_TRAINING
    model = fairgain.train(people(), user="who", sigma=6, rows=240, **NETWORK | options)
    assert model.epsilon_upper == pytest.approx(opacus_epsilon(6, rows))
    trees = fairgain.train_trees(
        people(), label="income", user="who", budget=2, my_n_trees=2, **options
    )
    assert trees.epsilon_upper == pytest.approx(2 * rows, abs=0.03)


def test_a_fair_model_for_use_keeps_its_delta_for_whole_people():
    options = {"user": "who", "group": "sex", "method": "fair-exponential", "epsilon": 8}
    model = fairgain.train(people(), rows=400, **QUIET | ONLY_TRAINING | options)
    assert 7.999 < model.epsilon_upper <= 8
    assert "per person (up to 4 rows) added or removed, at δ = 1e-05" in model.epsilon_scope


@pytest.mark.parametrize(("unit", "covered"), [(None, "person"), ("record", "record")])
def test_the_command_that_calibrate_prints_has_its_unit_and_advantage(unit, covered, monkeypatch):
    people().to_csv("people.csv", index=False)
    options = {"user": "who", "unit": unit, "max_advantage": 0.5, "trials": 0, "workers": 1}
    options |= {"learner": "output-perturbation"}
    [found] = fairgain.run_calibrate("people.csv", **QUIET | options).summary["results"]
    assert (
        call(shlex.join([*shlex.split(found["train_command"])[1:], "--no-track"]), monkeypatch) == 0
    )
    [trained] = read_json(Path("model/summary.json"))["results"]
    assert found["epsilon_unit"] == trained["epsilon_unit"] == covered
    assert 0.45 < trained["advantage_upper"] <= 0.5


def test_the_pipeline_does_not_keep_a_model_per_record_for_whole_people():
    people().to_csv("people.csv", index=False)
    options = {"data": "people.csv", "label": "income", "user": "who", "progress": False}
    config = TrainConfig.parse(options | {"learner": "dpboost", "budget": 1})
    summary = train_if_changed(config, Path("model"))
    summary["results"][0]["epsilon_unit"] = "record"  # As an earlier release left it.
    write_json(Path("model/summary.json"), summary)
    Path("model/fairgain.json").unlink()
    assert train_if_changed(config, Path("model"))["results"][0]["epsilon_unit"] == "person"


def test_every_epsilon_of_a_group_audit_covers_the_whole_person(monkeypatch, capsys):
    spent = []
    monkeypatch.setattr(evaluate, "stop_on_private", lambda *given: spent.append(given[3]) or 0)
    methods = ["dpsgd", "dpsgd-f", "early-stopping", "fair-exponential", "fair-no-regret-linear"]
    result = fairgain.run_groups(
        people(), user="who", sigma=6, method=methods, stop_epsilon=1, out="o", **GROUPS
    )
    entries, expected = by_method(result), opacus_epsilon(6, rows=4)
    for method in methods:
        stop = 1 if method == "early-stopping" else 0
        assert entries[method]["epsilon_upper"] == pytest.approx(expected + stop)
        assert "per person (up to 4 rows)" in entries[method]["epsilon_scope"]
    assert spent == [1 / 4]
    fair = entries["fair-exponential"]["settings"]
    assert fair["epsilon"] == pytest.approx(expected / 4)
    assert fair["delta"] * math.expm1(expected) / math.expm1(expected / 4) == pytest.approx(1e-5)
    linear = result.summary["explanation"]["output_perturbation"]
    assert linear["epsilon_upper"] == pytest.approx(expected, rel=1e-3)
    assert epsilon_gaussian(linear["settings"]["sigma"] / 4, 1e-5) == linear["epsilon_upper"]
    result._print(Path("o"))
    for text in (capsys.readouterr().out, Path("o/report.html").read_text()):
        assert "per person" in text
        assert "per record" not in text


@pytest.mark.parametrize(("unit", "rows"), [(None, 4), ("record", 1)])
def test_a_group_audit_solves_for_its_unit(unit, rows):
    result = fairgain.run_groups(
        people(), user="who", unit=unit, epsilon=3, method="dpsgd", **GROUPS
    )
    sigma = by_method(result)["dpsgd"]["settings"]["sigma"]
    assert opacus_epsilon(sigma, rows) == pytest.approx(3, rel=1e-3)


def test_a_fair_classifier_that_cannot_cover_a_person_is_refused():
    with pytest.raises(fairgain.InputError, match=r"per person \(up to 4 rows\)"):
        fairgain.run_groups(people(), user="who", sigma=0.3, method="fair-exponential", **GROUPS)


def test_one_sigma_and_method_give_one_epsilon_in_every_command():
    table, options = people().drop(columns="who"), NETWORK | {"sigma": 2}
    methods = ["dpsgd", "boundary", "global-adapt", "dpsgd-f", "regularised"]
    groups = by_method(fairgain.run_groups(table, method=methods, sigma=2, **GROUPS))
    found = [groups[method]["epsilon_upper"] for method in methods]
    for way in (*({"method": each} for each in methods), {"settings": {"method": "regularised"}}):
        model = fairgain.train(table, group="sex", rows=240, **options | ONLY_TRAINING | way)
        found.append(model.epsilon_upper)
    options |= {"train_size": 240, "workers": 1}
    adapting = {"settings": {"method": "global-adapt"}}
    for way in (*({"method": each} for each in methods[:3]), adapting):
        census = fairgain.run_census(table, models=12, confirm=0, **options | way)
        found += census.results["epsilon_upper"].tolist()
    audit = fairgain.run_audit(table, games=2, users=2, select="random", **options | adapting)
    found += audit.results["epsilon_upper"].tolist()
    assert found == pytest.approx([opacus_epsilon(2)] * 16)


def test_a_stated_count_sigma_shares_the_same_sigma():
    options = NETWORK | ONLY_TRAINING | {"sigma": 2, "rows": 240}
    method = {"method": "global-adapt"}
    model = fairgain.train(make_table(), settings=method | {"count_sigma": 3}, **options)
    assert model.epsilon_upper == pytest.approx(opacus_epsilon(2))
    with pytest.raises(fairgain.InputError, match="raise count_sigma above 2"):
        fairgain.train(make_table(), settings=method | {"count_sigma": 2}, **options)
