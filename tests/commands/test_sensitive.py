import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor
from support import shard_times

import fairgain
from fairgain.errors import InputError
from fairgain.progress import Progress
from fairgain.report.census import attributes as report
from fairgain.studies.census import attributes
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.plan import describe_census
from fairgain.studies.census.setup import read_census

SMALL = {"label": "label", "models": 12, "confirm": 0, "workers": 1, "track": False}
SECRETS = ["asthma", "gout", "mumps"]


def made(rows=240):
    """The label is noise, so a model can only memorise it. `twin` follows from `a`."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)).round(3), columns=["a", "b"])
    frame["twin"] = np.where(frame["a"] > 0, "up", "down")
    return frame.assign(secret=rng.choice(SECRETS, rows), label=rng.choice(list("pqrs"), rows))


def read(frame, **options):
    config = CensusConfig.parse({"data": frame, "learner": "xgboost"} | SMALL | options)
    return read_census(config, Progress(quiet=True))


def test_a_planted_leak_is_found_named_and_resumed():
    encoder = make_column_transformer((OneHotEncoder(), ["secret"]), ("passthrough", ["a", "b"]))
    options = SMALL | {"learner": make_pipeline(encoder, KNeighborsClassifier(1)), "out": "out"}
    options |= {"ignore": "twin", "defense": "flip20", "canaries": 2, "progress": False}
    result = fairgain.run_census(made(), sensitive=["Secret", "twin"], **options)
    plain, flipped = (entry["attribute_inference"] for entry in result.summary["results"])
    secret, twin = plain["secret"], plain["twin"]
    # The true kind always gives the label, and each other does so one time in four. That
    # alone gives this accuracy, and the references add to it.
    assert secret["members"] > (1 - 0.75**3) / (3 * 0.25)
    assert secret["others"] == pytest.approx(1 / 3, abs=0.08)
    assert secret["guessing"] == pytest.approx(secret["commonest"], abs=0.03)
    assert 0 < flipped["secret"]["gap_interval"][0] < flipped["secret"]["gap"] < secret["gap"]
    assert twin["members"] == twin["others"] == twin["guessing"] > 0.95
    assert twin["gap_interval"] == flipped["twin"]["gap_interval"] == [0, 0]
    assert (twin["leak_detected"], twin["most_hit"]) == (False, [])

    gaps = pd.read_csv("out/people.csv").query("defense == 'none'").set_index("user")
    gaps = gaps["attribute_gap:secret"]
    assert set(gaps.index[gaps.isna()]) == {"canary-1", "canary-2"}
    assert gaps.mean() == pytest.approx(secret["gap"])
    assert gaps[secret["most_hit"][0]["user"]] == gaps.max()
    page = re.search(r'id="attributes".*?</section>', Path("out/report.html").read_text(), re.S)[0]
    assert "secret leaks" in page
    assert not any(value in page + json.dumps(result.summary) for value in SECRETS)
    metrics = attributes.attribute_metrics(result.summary["results"][0])
    assert (len(metrics), metrics["attribute_inference/secret/gap"]) == (12, secret["gap"])
    assert report.findings([("older", {"confidence": 0.95})]) == []

    stored = shard_times("out")
    again = fairgain.run_census(made(), sensitive=["secret", "twin"], show_values=True, **options)
    shown = again.summary["results"][0]["attribute_inference"]["secret"]
    assert shard_times("out") == stored
    assert shown["gap_interval"] == secret["gap_interval"]
    sizes = {each["value"]: each["rows"] for each in shown["values"]}
    assert sizes == made()["secret"].value_counts().to_dict()


def test_a_regression_gives_away_a_number():
    frame = made().assign(label=np.random.default_rng(1).normal(size=240))
    options = SMALL | {"learner": DecisionTreeRegressor(), "progress": False}
    [entry] = fairgain.run_census(frame, sensitive="b", **options).summary["results"]
    found = entry["attribute_inference"]["b"]
    assert (found["leak_detected"], found["ranges"]) == (True, True)
    assert found["others"] == pytest.approx(1 / 5, abs=0.08)


def test_variants_differ_in_their_column_alone_and_leave_the_screening_as_it_is():
    options = {"learner": KNeighborsClassifier(), "inputs": "raw"}
    census = read(made(), sensitive=["secret", "b"], **options)
    assert census.data.digest == read(made(), **options).data.digest
    attack, own = census.attributes, census.data.training.records
    for question in attack.questions:
        name, kind = question.column.name, question.kinds.of_row
        itself = attack.data.reference[question.variant[np.arange(240), kind]]
        assert (itself.features == own.features).all()
        for number, places in enumerate(question.variant.T):
            variant = attack.data.reference[places]
            assert variant.frame.drop(columns=name).equals(own.frame.drop(columns=name))
            assert variant.frame[name].isin(own.frame[name][kind == number]).all()
            changed = (variant.features != own.features).any(axis=1)
            assert (changed == (kind != number)).all()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([-7, 0, 0, 2.5] * 25, ["-7", "0", "2.5"]),
        ([*range(20), *[99] * 170, *[None] * 10], ["0 to 19", "99", "(missing)"]),
        ([*range(50)] * 2, ["0 to 9", "10 to 19", "20 to 29", "30 to 39", "40 to 49"]),
        (list("abcdefghi" * 10 + "jkl"), [*"abcdefghi", "(any other)"]),
        (["2020-01-05", "2021-03-01"] * 20, ["2020-01-05", "2021-03-01"]),
    ],
)
def test_kinds(cells, values):
    census = read(made(len(cells)).assign(secret=cells), sensitive="secret")
    assert census.attributes.questions[0].kinds.values == values


def test_a_large_table_is_sampled_by_whole_people(monkeypatch):
    monkeypatch.setattr(attributes, "_MOST_VARIANTS", 300)
    census = read(made().assign(who=np.arange(240) // 4), user="who", sensitive="secret", models=60)
    assert np.bincount(census.attributes.rows // 4).tolist().count(4) == 25
    plan = "\n".join(describe_census(census))
    assert re.search("24 more models .* a sample of 25 people", plan)


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ("label", {}, "is the label"),
        ("secrte", {}, "not found; did you mean 'secret'"),
        ("secret", {"text": "secret"}, "is free text"),
        ("name", {"user": "name"}, "names the people"),
        ("name", {}, "looks like an id"),
        ("same", {}, "one value for everyone"),
        ("same", {"ignore": "same"}, "one value for everyone"),
    ],
)
def test_a_column_that_cannot_be_attacked_is_refused_first(column, options, message):
    frame = made().assign(same="x", name=[f"n{number}x" for number in range(240)])
    with pytest.raises(InputError, match=message):
        fairgain.run_census(frame, sensitive=column, out="out", progress=False, **SMALL | options)
    assert not Path("out").exists()


def test_images_are_refused():
    np.savez("images.npz", x=np.zeros((40, 28, 28), np.uint8), y=np.arange(40) % 2)
    with pytest.raises(InputError, match="this data holds images"):
        fairgain.run_census("images.npz", sensitive="label", track=False, progress=False)
