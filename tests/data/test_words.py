import zlib

import pandas as pd
import pytest

from fairgain.data.config import TableConfig, TableOptions
from fairgain.data.schema import Schema
from fairgain.data.tables.encode import encode_table
from fairgain.data.tables.features import as_features, read_columns
from fairgain.data.tables.table import read_table
from fairgain.data.tables.words import words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don\u2019t STOP, 'please'!", ["don't", "stop", "please"]),
        ("cafe\u0301_bar", ["café", "bar"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("日本ok", ["日", "本", "ok"]),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


def test_a_text_column_marks_the_buckets_of_its_words(tmp_path):
    posts = ["Good, good film", "bad\nfilm", "", "Good, good film"]
    pd.DataFrame({"post": posts, "y": [1, 0, 0, 1]}).to_csv(tmp_path / "t.csv", index=False)
    table = read_table(tmp_path / "t.csv", TableOptions())
    dataset = encode_table(table, TableConfig(label="y", text="post"))
    good, bad, film = (zlib.crc32(word) % 2048 for word in (b"good", b"bad", b"film"))
    marked = [set(row.nonzero()[0]) for row in dataset.features]
    assert marked == [{good, film}, {bad, film}, set(), {good, film}]
    stored = Schema.model_validate_json(dataset.schema.model_dump_json())
    assert (as_features(list(read_columns(table, stored)), 4) == dataset.features).all()
