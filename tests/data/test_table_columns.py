"""What a column is taken for, how to override that, and the limits."""

import gzip
from pathlib import Path

import formats
import numpy as np
import pandas as pd
import pytest
from support import make_table

from fairgain import InputError
from fairgain.data import limits
from fairgain.data.config import DataConfig
from fairgain.data.dataset import Dataset
from fairgain.data.given import load_given

ROWS = np.arange(400)


def load(data, **more):
    source = "table" if isinstance(data, pd.DataFrame) else str(data)
    return load_given(data, DataConfig.parse({"source": source, "label": "income", **more}))


@pytest.mark.parametrize(
    ("name", "values", "role", "override"),
    [
        ("id", ROWS, "ignored", "numeric"),
        ("n", ROWS[::-1] + 1000, "ignored", "numeric"),
        ("CustomerID", ROWS // 4 * 37, "ignored", "categorical"),
        ("phone", 4_155_550_000 + ROWS**2, "ignored", "numeric"),
        ("remark", [f"called {row} times" for row in ROWS], "ignored", "categorical"),
        ("zip", ["02134", "10001"] * 200, "categorical", "numeric"),
        ("store_id", ROWS % 5, "categorical", "numeric"),
        ("rooms", ["1", "2", "3", "4+"] * 100, "categorical", "ignore"),
        ("paid", ROWS**2, "numeric", "categorical"),
        ("day", 20240101 + ROWS % 9, "numeric", "date"),
        ("day", ["2024-01-31", "2024-02-01"] * 200, "date", "categorical"),
    ],
)
def test_a_guess_is_noted_and_can_be_overridden(name, values, role, override):
    frame = make_table().assign(**{name: values})
    data = load(frame)
    assert data.roles[name] == role
    assert any(name in note for note in data.notes) == (role != "numeric")
    assert not any(repr(str(value)) in " ".join(data.notes) for value in values)
    kind = "ignored" if override == "ignore" else override
    assert load(frame, **{override: name.upper()}).roles[name] == kind


def test_rows_without_a_label_are_counted_and_the_others_keep_their_places():
    frame = make_table().astype({"age": object})
    frame.loc[[0, 2], "income"] = [None, "?"]
    data = load(frame)
    assert (len(data), data.users[:2].tolist()) == (398, ["1", "3"])
    assert "2 of the rows are left out" in data.notes[0]
    frame.loc[9, "age"] = "old"
    with pytest.raises(InputError, match="'old' in data row 10;"):
        load(frame)


def test_words_for_true_are_one_class():
    data = load(make_table().assign(income=["yes", "0", "TRUE", "no"] * 100))
    assert data.labels[:4].tolist() == [1, 0, 1, 0]


def test_na_can_be_a_value():
    frame = make_table().assign(region=["NA", "EU", "", "EU"] * 100)
    assert set(load(frame, groups="region").groups["region"]) == {"(missing)", "EU"}
    literal = load(frame, groups="region", categorical="region")
    assert set(literal.groups["region"]) == {"(missing)", "EU", "NA"}


def test_ids_keep_their_zeros_and_their_digits():
    frame = make_table(4)[["age"]].assign(income=[*"xyxy"])
    assert load(frame.assign(u=["007", "7", "a", "A"]), user="u").users.tolist() == [
        *("007", "7", "a", "a")
    ]
    assert load(frame.assign(u=123456789012.0), user="u").users[0] == "123456789012"
    with pytest.raises(InputError, match="a spreadsheet rounded"):
        load(frame.assign(u="1.23457E+11"), user="u")


def test_groups_and_values_are_saved_but_are_not_in_the_digest():
    frame = make_table()
    data = load(frame, groups=["JOB", "income"], show_values=True)
    assert data.digest == load(frame).digest
    data.save(Path("saved"))
    saved = Dataset.load(Path("saved"))
    assert {name: list(rows) for name, rows in saved.groups.items()} == frame[
        ["job", "income"]
    ].to_dict("list")
    assert saved.values["hours"].astype(float).tolist() == frame["hours"].tolist()
    load(frame, groups="job", ignore="job").save(Path("saved"))
    saved = Dataset.load(Path("saved"))
    assert (list(saved.groups), saved.values, saved.features.shape[1]) == (["job"], {}, 2)
    assert not list(Path("saved").glob("values*"))


def test_texas_and_images_have_groups():
    texas = load(formats.write_texas("texas"), label=None, groups="race", ignore="Race")
    assert (len(texas.groups["RACE"]), texas.roles["RACE"]) == (400, "ignored")
    np.savez("i.npz", images=np.zeros((4, 8, 8), np.uint8), labels=[3, 5, 5, 3])
    assert load("i.npz", label=None, groups="label").groups["label"].tolist() == [*"3553"]
    with pytest.raises(InputError, match="only group is 'label'"):
        load("i.npz", label=None, groups="sex")
    with pytest.raises(InputError, match="leave out the option 'ignore'"):
        load("i.npz", label=None, ignore="sex")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "agee"}, "did you mean 'age'"),
        ({"groups": "jb"}, "group column 'jb' not found"),
        ({"ignore": "age", "numeric": "age"}, "both --ignore and --numeric"),
        ({"ignore": "income"}, "is the label"),
        ({"numeric": "job"}, "holds numbers, but also"),
        ({"date": "job"}, "holds dates, but also"),
        ({"encoding": "klingon"}, "no known encoding"),
        ({"separator": "ab"}, "one mark"),
        ({"header": 0}, "counted from 1"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        load(make_table(), **options)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet", "t.xlsx"])
@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_ROWS", 100, "100 rows"),
        ("MAX_COLUMNS", 3, "3 columns"),
        ("MAX_CELLS", 1000, "1,000 cells"),
        ("MAX_UNPACKED_BYTES", 3000, "GiB unpacked"),
        ("MAX_CATEGORIES", 2, "3 categories"),
        ("MAX_ENCODED_BYTES", 7999, "--ignore columns such as 'job'"),
    ],
)
def test_each_limit_holds_in_each_format(name, limit, value, message, monkeypatch):
    write = {".parquet": "to_parquet", ".xlsx": "to_excel"}.get(Path(name).suffix, "to_csv")
    getattr(make_table(), write)(name, index=False)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=message):
        load(name)


def test_too_many_rows_are_refused_before_they_are_parsed():
    Path("t.gz").write_bytes(gzip.compress(b'"' + b"1\n" * (limits.MAX_ROWS + 1000), 1))
    with pytest.raises(InputError, match="limit of 10,000,000 rows"):
        load("t.gz")
