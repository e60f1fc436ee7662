"""What `train` chooses where no schema says, and how it reads a file."""

import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import call, make_table

import fairgain
from fairgain.data.tables.schema_file import read_schema
from fairgain.progress import Progress
from fairgain.release.ledger import Ledger
from fairgain.studies.train.config import TrainConfig
from fairgain.studies.train.rows import read_rows

QUIET = {"progress": False, "track": False}
TREES = QUIET | {"learner": "dpboost", "settings": {"my_n_trees": 2}, "epsilon": 3}


def rows_of(data, **options):
    config = TrainConfig.parse({"data": data, "label": "income", "epsilon": 3} | options)
    return read_rows(data, config, Progress(quiet=True))


def cells_of(data, **options):
    return pd.DataFrame(rows_of(data, **options).raw.table.columns)


def chosen(data, mu=0.45, **options):
    declared = rows_of(data, **options).chosen_schema(None, Ledger(1e-5), mu)
    return declared, {column.name: column for column in declared.encoding.columns}


def test_four_hundred_rows_with_two_common_classes_are_enough():
    table = make_table().assign(**{f"x{n}": np.arange(400) % 2 for n in range(10)})
    table["income"] = np.where(table["age"] > 64, "high", "low")
    for _ in range(10):
        declared, columns = chosen(table)
        assert declared.classes == ("high", "low")
        assert columns["job"].values == ("clerk", "cook", "nurse")
        assert 10 < columns["age"].low < 40 < 60 < columns["age"].high <= 128
    models = [fairgain.train(table, label="income", epsilon=3, **QUIET) for _ in range(3)]
    assert all(2.99 < model.epsilon_upper <= 3 for model in models)
    assert np.mean([model.predict(table) == table["income"] for model in models]) > 0.8


def test_types_and_spellings_are_found_and_names_are_left_out():
    rows = np.arange(2000)
    table = make_table(2000).assign(
        zip=[f"0{n % 3}100" for n in rows],
        name=[f"person {n}" for n in rows],
        customer_id=rows,
        day=[f"{n % 12 + 1}/{n % 28 + 1}/2021" for n in rows],
        job=lambda each: each["job"].mask(rows % 5 == 0, "NA").mask(rows % 20 == 1, "COOK"),
    )
    table.to_csv("t.csv", index=False, sep=";", decimal=",")
    _, columns = chosen("t.csv")
    assert list(columns) == ["age", "job", "hours", "zip", "day"]
    assert (columns["hours"].decimal, columns["day"].date_order) == (",", "mdy")
    assert columns["day"].summary.startswith("202")
    assert columns["zip"].values == ("00100", "01100", "02100")
    assert columns["job"].values == ("", "clerk", "cook", "nurse")
    with pytest.raises(fairgain.InputError, match="--date-order dmy"):
        chosen(table.assign(day="01/02/2021"))


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        (lambda n: n % 2, {}, 2),
        (lambda n: n % 10, {}, 10),
        (lambda n: n * 1.37, {}, 0),
        (lambda n: np.where(n % 4, 0, 100 + n), {}, 0),
        (lambda n: n % 10, {"task": "regression"}, 0),
    ],
)
def test_the_task_is_chosen_privately(labels, options, classes):
    declared, _ = chosen(make_table(2000).assign(income=labels(np.arange(2000))), **options)
    assert len(declared.classes) == classes
    assert bool(declared.encoding.target) == (classes == 0)


@pytest.mark.parametrize("rare", ["high", 1])
def test_where_too_little_survives_it_says_how_to_declare_it(rare):
    table = make_table().assign(income=[rare] * 3 + [0] * 397)
    with pytest.raises(fairgain.InputError, match=r"no two classes.*--schema.*--public-values"):
        fairgain.train(table, label="income", out="m", **TREES)
    assert not Path("m").exists()


def test_a_value_enters_only_if_it_is_common_enabled_or_declared_public(monkeypatch):
    table = make_table(2000)
    table.loc[0, ["job", "age"]] = 'keeper\x85x: "1', 987_654
    table.to_csv("t.csv", index=False)
    assert call("inspect t.csv --label income --write-schema s.yaml", monkeypatch) == 0
    draft = Path("s.yaml").read_text()

    def shown(**options):
        fairgain.train("t.csv", label="income", **TREES | options).save("m", replace=True)
        about = json.loads(Path("m/model.json").read_text())
        age, _, job = sorted(about["schema"]["columns"], key=lambda column: column["name"])
        assert "nurse" in job["values"]
        return (
            len(job["values"]) > 3,
            age["high"] > 1000,
            "category lists" in about["epsilon_scope"],
        )

    assert shown() == shown(schema="s.yaml") == (False, False, False)
    assert shown(public_values=True) == (True, True, True)
    Path("s.yaml").write_text(draft.replace("job:  #", "job:"))
    assert shown(schema="s.yaml") == (True, False, False)


def test_images_get_fixed_constants_and_only_their_common_classes():
    images = np.random.default_rng(0).integers(40, size=(401, 4, 4), dtype=np.uint8)
    np.savez("i.npz", x=images, y=[3, 5] * 200 + [77])
    model = fairgain.train("i.npz", learner="small-fc", epsilon=3, epochs=1, **QUIET)
    assert (model.classes, model._schema.mean) == (("3", "5"), (127.5,))


CLEAN = make_table(30).assign(job="Zürich")
LINES = CLEAN.to_csv(index=False)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Export of income data\nMade on Monday, by us\n\n" + LINES, {}),
        ("\ufeff" + LINES.replace(",", "\t").replace("\n", "\r\n"), {}),
        ("sep=;\n" + LINES.replace(",", ";") + "Source: the registry\n", {}),
        ("".join(f'"{line}"\n' for line in LINES.splitlines()), {}),
        (LINES.replace(",", " "), {}),
        (LINES.partition("\n")[2], {"header": "none", "label": "column4"}),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text, options):
    Path("t.csv").write_text(text, newline="")
    assert np.array_equal(cells_of("t.csv", **options), CLEAN.astype(str))


def test_a_workbook_is_read_from_the_sheet_and_line_that_name_the_label():
    with pd.ExcelWriter("t.xlsx") as book:
        make_table(300).drop(columns="income").to_excel(book, sheet_name="other")
        CLEAN.to_excel(book, sheet_name="own", index=False, startrow=3)
    assert cells_of("t.xlsx")["income"].tolist() == CLEAN["income"].tolist()


@pytest.mark.parametrize("odd", ["Total,1,2,", "a;b;c;d;e,f,g,h", "kg,,h,", "income,job,x,y"])
@pytest.mark.parametrize("place", [1, 31])
def test_no_line_changes_how_another_is_read(odd, place):
    lines = [*LINES.splitlines(), "Sum,cook,1,low"]
    Path("t.csv").write_text("\n".join([*lines[:place], odd, *lines[place:]]))
    found = cells_of("t.csv").drop(index=place - 1)
    assert list(map(",".join, found.to_numpy())) == lines[1:]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES.encode("cp1252"), "line 2 of t.csv is not UTF-8.* add --encoding cp125"),
        (LINES.encode("utf-16"), "add --encoding utf_16"),
        (LINES.encode() + b"61,m\xe9decin,1,low\n", "line 32 of t.csv is not UTF-8"),
        (LINES.encode() + b'61,"a,1,low\n1,"b",1,low\n', "close its quotes"),
        (LINES.encode() + b'61,27",1,low\n', "line 32 of t.csv has a stray quote"),
        (LINES.partition("\n")[2].encode(), "add --header none"),
    ],
)
def test_what_it_would_have_to_guess_gets_a_message(content, message):
    Path("t.csv").write_bytes(content)
    with pytest.raises(fairgain.InputError, match=message):
        fairgain.train("t.csv", label="income", **TREES)


def test_a_schema_records_the_layout():
    Path("t.csv").write_bytes(LINES.partition("\n")[2].replace(",", "|").encode("cp1252"))
    layout = 'encoding: cp1252\nseparator: "|"\nheader: none\n'
    Path("s.yaml").write_text(f"{layout}label: column4\ncolumns:\n  column2:\n")
    found = cells_of("t.csv", label=None, schema="s.yaml")
    assert np.array_equal(found, CLEAN.astype(str))


@pytest.mark.parametrize(
    ("values", "odd", "dtype"),
    [
        ([-0.0, 1.0, 1e18], 0.5, float),
        ([Decimal(0), Decimal(1)], Decimal("0.5"), pd.ArrowDtype(pa.decimal128(10, 3))),
        ([True, False, None], "unknown", object),
        ([1.125, 2.0], "unknown", object),
        ([1.0, 2.5], "refused", "category"),
    ],
)
def test_one_cell_of_a_frame_does_not_respell_the_others(values, odd, dtype):
    before, after = (
        cells_of(pd.DataFrame({"x": pd.Series(each, dtype=dtype), "income": 1}))["x"].tolist()
        for each in (values, [*values, odd])
    )
    assert after[:-1] == before


def test_a_row_never_passes_for_the_names():
    Path("t.csv").write_text(LINES.partition("\n")[2] + "4,cook,1,low\n")
    with pytest.raises(fairgain.InputError, match="add --header none"):
        rows_of("t.csv", label="4")


def test_one_row_does_not_add_a_column_to_a_draft(monkeypatch):
    for name, odd in (("a", ""), ("b", "40,cook,1,low,remark\n")):
        Path("t.csv").write_text(LINES.replace("\n", ",\n") + odd)
        assert call(f"inspect t.csv --label income --write-schema {name}.yaml", monkeypatch) == 0
        assert call(f"inspect t.csv --schema {name}.yaml", monkeypatch) == 0
    assert read_schema("a.yaml") == read_schema("b.yaml")


def test_a_group_stays_a_number_among_the_features():
    declared, columns = chosen(make_table(2000).assign(kids=np.arange(2000) % 4), group="kids")
    assert (columns["kids"].kind, declared.values_of("kids")) == ("numeric", ("0", "1", "2", "3"))
