import gzip

import numpy as np
import pandas as pd
import pytest
from support import make_table

from fairgain import InputError
from fairgain.data.dataset import Dataset
from fairgain.data.encode import encode_table
from fairgain.data.sources import DataSettings, load_dataset


def load(path, label="income", **more):
    return load_dataset(DataSettings(source=str(path), label=label, **more))


def test_adult_has_its_published_shape():
    adult = load("adult", label=None)
    assert adult.features.shape == (48_842, 108)
    assert (adult.classes, adult.labels.sum(), adult.notes) == (("<=50K", ">50K"), 11_687, ())
    assert (adult.features.min(axis=0) == 0).all()
    assert (adult.features.max(axis=0) == 1).all()


def test_numbers_are_scaled_and_categories_one_hot():
    frame = pd.DataFrame(
        {"n": [10, 20, None, 30], "c": list("baab"), "who": list("xxyz"), "y": list("qpqp")}
    )
    data = encode_table(frame, label="y", user="who")
    expected = [[0, 0, 0, 1], [0.5, 0, 1, 0], [0, 1, 1, 0], [1, 0, 0, 1]]
    assert data.features.tolist() == expected
    assert (data.labels.tolist(), data.users.tolist()) == ([1, 0, 1, 0], list("xxyz"))
    assert "'n' has no number in 1 " in data.notes[0]


def test_every_form_of_a_table_gives_the_same_data(table, tmp_path):
    frame = make_table()
    frame.to_csv("t.tsv", sep="\t", index=False, lineterminator="\r\n", encoding="utf-8-sig")
    frame.to_parquet("t.parquet")
    (tmp_path / "t.gz").write_bytes(gzip.compress(table.read_bytes()))
    expected = encode_table(frame, label="income", user=None)
    expected.save(tmp_path / "saved")
    assert Dataset.load(tmp_path / "saved").digest == expected.digest
    for path in (table, "t.tsv", "t.parquet", "t.gz"):
        assert load(path).digest == expected.digest


def test_a_stray_spelling_of_a_label_is_no_new_class():
    frame = pd.DataFrame({"n": range(4), "y": ["Yes", "no", "YES.", "no"]})
    data = encode_table(frame, label="y", user=None)
    assert (data.classes, data.labels.tolist()) == (("no", "Yes"), [1, 0, 1, 0])
    assert "'YES.' and 'Yes'" in data.notes[0]


def test_a_filtered_frame_keeps_its_ids():
    frame = make_table().query("age > 50")
    assert encode_table(frame, label="income", user=None).users.tolist() == list(
        map(str, frame.index)
    )


def test_free_text_is_left_out_with_a_note():
    frame = make_table().assign(name=[f"p{row}" for row in range(400)])
    data = encode_table(frame, label="income", user=None)
    assert data.features.shape[1] == 5
    assert "'name' is left out" in data.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a,income\n", "no rows"),
        (b"a,incme\n1,x\n", "did you mean 'incme'"),
        (b"a,a,income\n1,2,x\n", "two columns named 'a'"),
        (b"a,income\n1,x\n2,y,3\n", "line 3 .* 3 fields"),
        (b"a,income\n1,x\n2,\n", "empty in 1 of the rows, first in data row 2"),
        (b"a,income\n1,x\n2,x\n", "1 distinct value"),
        (b"income\nx\ny\n", "no column to learn from"),
        (b"a,income\n" + b"1,x\n2,y\n" * 9 + b"inf,x\n", "holds numbers, but also 'inf'"),
        (np.random.default_rng(0).bytes(99), "neither UTF-8 text nor Parquet"),
        (b"PAR1 and no more", "as Parquet"),
        (gzip.compress(b"a,income\n")[:-6], "cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tables_are_refused_with_the_cause(content, message, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load("t.csv")
