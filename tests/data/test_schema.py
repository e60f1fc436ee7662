from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import call, make_table

import fairgain
from fairgain.data.config import DataConfig
from fairgain.data.given import load_given
from fairgain.data.tables.schema_file import read_schema

SCHEMA = """\
label: income
classes: [low, high]
columns:
  age: {type: numeric, low: 0, high: 50}
  job: {type: categorical, values: [Nurse, pilot]}
"""


def encode(data, schema=SCHEMA, **options):
    Path("schema.yaml").write_text(schema)
    return load_given(data, DataConfig.parse({"source": "t", "schema": "schema.yaml", **options}))


def test_the_schema_decides_and_the_notes_say_what_it_left_out():
    frame = make_table()
    frame.loc[0, "income"] = "unheard of"
    dataset, kept = encode(frame), frame[1:]
    expected = [kept["age"].clip(0, 50) / 50, kept["job"] == "nurse", np.zeros(399)]
    np.testing.assert_allclose(dataset.features, np.column_stack(expected), atol=1e-6)
    assert dataset.labels.tolist() == (kept["income"] == "high").tolist()
    for words in ("lacks their 'income'", "'hours' is left out", "outside the schema's range"):
        assert any(words in note for note in dataset.notes)


def test_no_row_changes_how_another_is_read():
    """Alone, 2,5 would prove a decimal comma, and turn the others' 1.500 into 1500."""
    frame = make_table(20).assign(age="1.500")
    before = encode(frame).features
    frame.loc[0, ["age", "job"]] = "7,000", "astronaut"
    np.testing.assert_array_equal(encode(frame).features[1:], before[1:])
    frame.loc[0, "age"] = "2,5"
    with pytest.raises(fairgain.InputError, match="'2,5'"):
        encode(frame)


def test_a_draft_reads_back_with_round_ends_and_is_not_overwritten(monkeypatch, capsys):
    odd = ["007", "no", "1.10", 'say "a": #b', "", "Ünï"]
    frame = make_table(600).assign(code=odd * 100, day=["2021-03-05", "2023-07-09"] * 300)
    frame.assign(band=frame["age"] // 40).to_csv("t.csv", index=False)
    command = "inspect t.csv --label income --group band --write-schema s.yaml"
    assert call(command, monkeypatch) == 0
    frame = pd.read_csv("t.csv", dtype=str)
    unedited = encode(frame, Path("s.yaml").read_text())
    assert unedited.digest == load_given(frame, DataConfig(source="t", label="income")).digest
    assert not read_schema("s.yaml").encoding.columns
    Path("s.yaml").write_text(Path("s.yaml").read_text().replace(":  #", ":"))
    declared = read_schema("s.yaml")
    assert declared.layout == {"encoding": "utf-8", "separator": ",", "header": 1}
    age, job, _, code, day, _ = declared.encoding.columns
    assert (age.low, age.high, day.summary) == (10, 80, "2021-01-01 to 2023-12-31")
    assert (job.values, set(code.values)) == (("clerk", "cook", "nurse"), set(odd))
    assert (declared.classes, declared.groups) == (("high", "low"), {"band": ("0", "1")})
    assert not encode(frame, Path("s.yaml").read_text()).notes
    assert call(command, monkeypatch) == 2
    assert "may hold your edits" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("was", "now", "message"),
    [
        ("high: 50", "high: -1", "columns.age: low is 0.0, above high"),
        ("high: 50", "hihg: 50", "takes low, high, missing, decimal, but not 'hihg'"),
        ("numeric", "number", "did you mean 'numeric'"),
        ("pilot", "nurse", "are one value"),
        ("age:", "agee:", "did you mean 'age'"),
        ("[low, high]", "[poor, rich]", "two of the schema's classes"),
        ("[low, high]", "[low, rich]", "two of the schema's classes"),
        ("[Nurse, pilot]", "Nurse pilot", "should be a list"),
        ("[Nurse, pilot]", "[“nurse”]", "among the schema's values"),
        ("high: 50", "high: 5,000", "without commas"),
        ("  job:", "  Age: {type: text}\n  job:", "a column twice"),
        ("[low, high]", "[low, high", "not valid YAML"),
        (SCHEMA, "", "lists no columns"),
    ],
)
def test_a_mistake_in_the_file_is_named(was, now, message):
    with pytest.raises(fairgain.InputError, match=message):
        encode(make_table(), SCHEMA.replace(was, now))


def test_a_census_takes_a_schema():
    Path("schema.yaml").write_text(SCHEMA)
    options = {"learner": "dpboost", "budget": 5, "models": 12, "confirm": 0, "workers": 1}
    result = fairgain.run_census(make_table(), schema="schema.yaml", progress=False, **options)
    assert result.summary["data"][0]["classes"] == ["low", "high"]


@pytest.mark.parametrize(("codes", "other"), [([1.125, 2.375], "x"), ([1e10, 2e10], 0.5)])
def test_one_odd_cell_of_a_frame_does_not_respell_the_others(codes, other):
    schema = SCHEMA.replace("[Nurse, pilot]", f"[{codes[0]:.12g}, {codes[1]:.12g}]")
    frame = make_table(21).assign(job=[*codes * 10, other])
    assert encode(frame, schema).features[:20, 1:].sum() == 20
