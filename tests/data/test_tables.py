import gzip

import numpy as np
import pandas as pd
import pytest
from support import ROOT, make_table

from fairgain import InputError
from fairgain.data.config import DataConfig, TableConfig
from fairgain.data.dataset import Dataset
from fairgain.data.sources import load_dataset
from fairgain.data.tables.encode import encode_table
from fairgain.data.tables.frames import read_frame


def encode(frame, label="income", **more):
    return encode_table(read_frame(frame), TableConfig(label=label, **more))


def load(path, label="income", **more):
    return load_dataset(DataConfig(source=str(path), label=label, **more))


def test_adult_has_its_published_shape():
    adult = load("adult", label=None)
    assert adult.features.shape == (48_842, 108)
    assert (adult.classes, adult.labels.sum(), adult.notes) == (("<=50K", ">50K"), 11_687, ())
    assert adult.digest == "d31bb6306929c230f93911f6c1c2ab5b7c8bf4dd37994c108f1d41267ca69e2c"
    assert (adult.features.min(axis=0) == 0).all()
    assert (adult.features.max(axis=0) == 1).all()


def test_one_of_adults_files_is_read_alone():
    test = load(ROOT / "data/adult/adult.test.gz", label=None, groups=["Sex", "workclass"])
    assert (len(test), test.classes, test.labels.sum()) == (16_281, ("<=50K", ">50K"), 3846)
    assert set(test.groups["sex"]) == {"Female", "Male"}
    assert (test.groups["workclass"] == "(missing)").sum() == 963


def test_numbers_are_scaled_and_categories_one_hot():
    frame = pd.DataFrame(
        {"n": [10, 20, None, 30], "c": list("baab"), "who": list("xxyz"), "y": list("qpqp")}
    )
    data = encode(frame, "y", user="who")
    expected = [[0, 0, 0, 1], [0.5, 0, 1, 0], [0, 1, 1, 0], [1, 0, 0, 1]]
    assert data.features.tolist() == expected
    assert (data.labels.tolist(), data.users.tolist()) == ([1, 0, 1, 0], list("xxyz"))
    assert "'n' has no number in 1 " in data.notes[0]


def test_every_form_of_a_table_gives_the_same_data(table, tmp_path):
    frame = make_table()
    frame.to_csv("t.tsv", sep="\t", index=False, lineterminator="\r\n", encoding="utf-8-sig")
    frame.to_parquet("t.parquet")
    (tmp_path / "t.gz").write_bytes(gzip.compress(table.read_bytes()))
    expected = encode(frame)
    expected.save(tmp_path / "saved")
    assert Dataset.load(tmp_path / "saved").digest == expected.digest
    for path in (table, "t.tsv", "t.parquet", "t.gz"):
        assert load(path).digest == expected.digest


def test_a_stray_spelling_of_a_label_is_no_new_class():
    frame = pd.DataFrame({"n": range(4), "y": ["Yes", "no", "YES.", "no"]})
    data = encode(frame, "y")
    assert (data.classes, data.labels.tolist()) == (("no", "Yes"), [1, 0, 1, 0])
    assert "joined, first in data row 3" in data.notes[0]


def test_a_filtered_frame_keeps_its_ids():
    frame = make_table().query("age > 50")
    assert encode(frame).users.tolist() == list(map(str, frame.index))


def test_free_text_is_left_out_with_a_note():
    frame = make_table().assign(name=[f"p{row}" for row in range(400)])
    data = encode(frame)
    assert data.features.shape[1] == 5
    assert "'name' is left out" in data.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a,income\n", "no rows"),
        (b"a,incme\n1,x\n", "did you mean 'incme'"),
        (b"a,income\n1,x\n2,y,3\n", "line 3 .* 3 fields"),
        (b"a,income\n1,\n2,?\n", "label column 'income' is empty"),
        (b"a,b,income\n1,2,x\n3\n4,5,y\n", "line 3 .* 1 fields"),
        (b'a,income\n1,x\n2,"y\n3,x\n', "line 3 .* never closes"),
        (b"a;income\n1.234;x\n7;y\n", "'1.234' in data row 1, .* --decimal"),
        (b'a,income\n7,x\n"1,234",y\n', "'1,234' in data row 2, .* --decimal"),
        (b"a\tincome\n1.787\tx\n102\ty\n", "1.787. in data row 1, .* --decimal"),
        (b"a;income\n1.5;x\n2,5;y\n", "mixes decimal marks"),
        (b"a,income\n01/02/2024,x\n03/02/2024,y\n", "'01/02/2024' .* --date-order"),
        (b"a,income\n" + b"2024-01-31,x\n" * 9 + b"2024-02-31,y\n", "dates, but also"),
        (b"\xd0\xcf\x11\xe0", "as an Excel workbook"),
        (b"PK\x03\x04 and no more", "as xlsx"),
        (b"a,income\n1,x\n2,x\n", "1 distinct value"),
        (b"income\nx\ny\n", "no column to learn from"),
        (b"a,income\n" + b"1,x\n2,y\n" * 9 + b"inf,x\n", "holds numbers, but also 'inf'"),
        (np.random.default_rng(0).bytes(99), "neither text, Parquet, Excel"),
        (b"PAR1 and no more", "as Parquet"),
        (gzip.compress(b"a,income\n")[:-6], "cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tables_are_refused_with_the_cause(content, message, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load("t.csv")
