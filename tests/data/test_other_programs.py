"""The files of statistics programs and old Excel give the data of the plain CSV."""

import csv
import gzip
import io
import re
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlwt
from support import make_table

from fairgain import InputError
from fairgain.data.config import DataConfig, PrivateReading
from fairgain.data.sources import load_dataset
from fairgain.data.tables.table import read_table

FRAME = make_table(60).replace({"cook": "Köchin"})
FRAME.loc[3, "hours"] = np.nan


def load(name, **options):
    return load_dataset(DataConfig(source=name, **{"label": "income"} | options))


def arff(path):
    header = "% A comment\n\n@RELATION people\n@attribute age integer\n"
    header += "@attribute 'job' {clerk,Köchin,nurse}\n@attribute hours real\n"
    header += "@attribute income {low, high}\n@data\n"
    path.write_text(header + FRAME.to_csv(index=False, header=False, na_rep="?"), "utf-8")


def spss(path):
    coded = FRAME.assign(income=1.0 * (FRAME["income"] == "high"))
    pyreadstat.write_sav(coded, path, variable_value_labels={"income": {0: "low", 1: "high"}})


def xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("people")
    for row, cells in enumerate([FRAME.columns, *FRAME.to_numpy(object)]):
        for place, cell in enumerate(cells):
            sheet.write(row, place, None if pd.isna(cell) else cell)
    book.save(path)


def stata(version):
    labelled = FRAME.astype({"income": "category"})
    return lambda path: labelled.to_stata(path, write_index=False, version=version)


def wrapped(path):
    with path.open("w", newline="", encoding="utf-8") as file:
        lines = FRAME.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).splitlines()
        csv.writer(file).writerows([line] for line in lines)


WRITERS = {"ARFF": arff, "SPSS": spss, "Excel": xls, "Stata": stata(118)}


@pytest.mark.parametrize("write", [*WRITERS.values(), stata(114), wrapped])
def test_it_reads_like_the_csv(write):
    FRAME.to_csv("plain.csv", index=False)
    write(Path("other"))
    found, plain = load("other"), load("plain.csv")
    assert (found.digest, found.schema) == (plain.digest, plain.schema)


@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_file_gets_a_message_that_names_its_format(name):
    WRITERS[name](path := Path("other"))
    path.write_bytes(path.read_bytes()[: 100 if name == "ARFF" else 700])
    with pytest.raises(InputError, match=f"cannot read other as .*{name}"):
        load("other")


def test_codes_that_arff_lists_are_categories():
    rows = "".join(f"{n % 3 + 1},{n % 2}\n" for n in range(30))
    Path("t").write_text(
        "@relation r\n@attribute c {1,2,3}\n@attribute income {0,1}\n@data\n" + rows
    )
    assert load("t").roles["c"] == "categorical"


def test_old_excel_keeps_dates_and_leading_zeros():
    book = xlwt.Workbook()
    sheet, styles = book.add_sheet("s"), [xlwt.easyxf("", f) for f in ("0000", "D-MMM-YY", "@")]
    rows = [(n, datetime(2020, 1, 1 + n), "ab"[n % 2]) for n in range(20)]
    for row, cells in enumerate([("who", "day", "income"), *rows]):
        for place, cell in enumerate(cells):
            sheet.write(row, place, cell, styles[place])
    book.save("t.xls")
    found = load("t.xls", user="who")
    assert found.users[7] == "0007"
    assert found.schema.columns[0].summary == "2020-01-01 to 2020-01-20"


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_labels_may_repeat_or_cover_one_code_and_the_file_may_be_gzipped(write):
    coded = FRAME.assign(job=np.arange(60) % 3 + 1, age=np.arange(30, 90))
    labels = {"job": {1: "cook", 2: "other", 3: "other"}, "age": {89: "89 or older"}}
    write(coded, "t", variable_value_labels=labels)
    Path("t.gz").write_bytes(gzip.compress(Path("t").read_bytes()))
    coded.assign(job=coded["job"].map(labels["job"])).to_csv("plain.csv", index=False)
    assert load("t.gz", numeric="age").digest == load("plain.csv", numeric="age").digest


def test_arff_may_have_dates():
    header = "@relation r\n@attribute 'the day' DATE \"yyyy-MM-dd\"\n@attribute income {0,1}\n"
    rows = "".join(f"2020-01-{n + 1:02},{n % 2}\n" for n in range(20))
    Path("t").write_text(f"{header}@data\n{rows}")
    assert load("t").schema.columns[0].summary == "2020-01-01 to 2020-01-20"


def json_lines(path):
    FRAME.to_json(path, orient="records", lines=True)


def qualtrics(path, *, ids=True):
    below = [[f"Your {name}?" for name in FRAME], [f'{{"ImportId":"{name}"}}' for name in FRAME]]
    heading = pd.DataFrame(below[: 2 if ids else 1], columns=FRAME.columns)
    pd.concat([heading, FRAME]).to_csv(path, index=False)


def weka(path):
    header = "@relation\tpeople\n@attribute\tage\tinteger % in years\n@attribute job string\n"
    header += "@attribute hours INTEGER\n@attribute income\t{low,\thigh}\n@data\n"
    rows = FRAME.to_csv(index=False, header=False, na_rep="?", sep="\t")
    path.write_text(header + rows.replace("\n", ", {2} % it's twice\n"), "utf-8")


def strict_excel(path):
    FRAME.to_excel(usual := io.BytesIO(), index=False)
    with zipfile.ZipFile(usual) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            old = rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
            copy.writestr(name, re.sub(old, rb"purl.oclc.org/ooxml/\1", source.read(name)))


@pytest.mark.parametrize(
    "write",
    [
        json_lines,
        lambda path: FRAME.to_json(path, orient="records", indent=2),
        lambda path: pyreadstat.write_xport(FRAME, path),
        qualtrics,
        lambda path: qualtrics(path, ids=False),
        weka,
        strict_excel,
    ],
)
def test_an_export_reads_like_the_csv(write):
    test_it_reads_like_the_csv(write)


def test_options_below_a_question_keep_both_names():
    rows = "".join(f"{n},{20 + n},{'Tea' * (n % 2)},Milk,{'ab'[n % 2]}\n" for n in range(30))
    Path("t").write_text(f"Respondent ID,Age,Drinks,,income\n,Response,Tea,Milk,Response\n{rows}")
    found = load("t")
    assert (len(found), list(found.roles)[1:4]) == (30, ["Age", "Drinks - Tea", "Drinks - Milk"])


@pytest.mark.parametrize("order", [["income", "text"], ["text", "income"]])
def test_a_tsv_keeps_its_quote_marks_whether_it_is_quoted_or_not(order):
    texts = ['"Hi, he said', "plain", 'a 27" screen', '"Hi" he said', 'he said"', '"open']
    frame = pd.DataFrame({"income": "a", "text": texts})[order]
    lines = ["\t".join(row) + "\n" for row in [order, *frame.to_numpy()]]
    Path("bare").write_text("".join([*lines[:2], "\n", *lines[2:]]))
    quoted = frame.replace("plain", "two\n\nlines")
    quoted.to_csv("quoted", sep="\t", index=False)

    def read(kind, name, **options):
        table = read_table(Path(name), kind(source=name, label="income", **options))
        return table.columns["text"].to_pylist()

    assert read(DataConfig, "bare") == read(PrivateReading, "bare", quotes="none") == texts
    assert read(DataConfig, "quoted") == read(PrivateReading, "quoted") == list(quoted["text"])
    with pytest.raises(InputError, match="--quotes none"):
        read(PrivateReading, "bare")


def test_one_quoted_cell_is_one_row_of_a_private_model_whatever_it_holds():
    frame = pd.DataFrame({"income": ["a", "b"], "text": ["x", "pasted\n" + "a\tsecret\n" * 9]})
    frame.to_csv("t", sep="\t", index=False)
    assert len(read_table(Path("t"), PrivateReading(source="t", label="income"))) == 2


def test_a_long_text_is_read():
    FRAME.assign(text=["word " * 30_000, *["short"] * 59]).to_csv("t", index=False)
    assert len(load("t", text="text")) == 60


def test_spss_takes_an_encoding_and_a_code_with_a_blank_label_is_no_gap():
    coded = FRAME.replace("Köchin", "Kxchin").assign(kind=np.arange(60) % 2 + 1.0)
    pyreadstat.write_sav(coded, "t", variable_value_labels={"kind": {1: "first", 2: " "}})
    Path("t").write_bytes(Path("t").read_bytes().replace(b"Kxchin", b"K\xf6chin"))
    with pytest.raises(InputError, match="--encoding"):
        load("t")
    values = {each.name: each.summary for each in load("t", encoding="cp1252").schema.columns}
    assert (values["job"], values["kind"]) == ("3: clerk, Köchin, nurse", "2: 2, first")


def test_parquet_keeps_far_dates_opens_records_and_names_its_lists():
    content = {
        "until": pa.array([datetime(2020, 1, 1), datetime(2999, 12, 31)] * 5),
        "home": [{"town": "a", "rooms": 1}, {"town": "b", "rooms": 3}] * 5,
        "tags": [["x"], ["x", "y"]] * 5,
        "income": ["low", "high"] * 5,
    }
    pq.write_table(pa.table(content), "t", use_deprecated_int96_timestamps=True)
    found = load("t")
    assert found.schema.columns[0].summary == "2020-01-01 to 2999-12-31"
    assert [found.roles[name] for name in ("home.town", "home.rooms", "tags")] == [
        "categorical",
        "numeric",
        "ignored",
    ]
    assert any("'tags' holds lists" in note for note in found.notes)


def test_a_number_that_excel_formats_as_a_date_is_no_crash_and_no_gap():
    book, new = xlwt.Workbook(), openpyxl.Workbook()
    sheet = book.add_sheet("s")
    for row, cells in enumerate([("day", "income"), (20240131, "a"), (20240229, "b")]):
        new.active.append(cells)
        new.active.cell(row + 1, 1).number_format = "yyyy-mm-dd"
        sheet.write(row, 0, cells[0], xlwt.easyxf("", "D-MMM-YY"))
        sheet.write(row, 1, cells[1])
    book.save("t.xls")
    new.save("t.xlsx")
    assert load("t.xls", date="day").schema.columns[0].summary == "2024-01-31 to 2024-02-29"
    with pytest.raises(InputError, match=r"Cell A2 .* format that column as numbers"):
        load("t.xlsx")


def test_a_private_model_takes_no_column_from_one_json_record():
    json_lines(path := Path("t"))
    path.write_text(path.read_text() + '{"income": "low", "my secret": 1}\n')
    assert "my secret" in load("t").roles
    with pytest.raises(InputError, match="records 1 and 61 of t differ"):
        read_table(path, PrivateReading(source="t", label="income"))
    path.write_text(path.read_text() + '{"income": "low", " Age": 7}\n')
    table = read_table(path, PrivateReading(source="t", label="income", schema="s.yaml"))
    assert table.columns[table.find("Age")].to_pylist() == [*map(str, FRAME["age"]), "", "7"]


def test_a_label_on_one_code_leaves_the_other_numbers_as_they_were_stored():
    coded = FRAME.assign(hours=[999, *FRAME["hours"][1:]])
    pyreadstat.write_sav(coded, "t", variable_value_labels={"hours": {999: "refused"}})
    assert "hours" in read_table(Path("t"), PrivateReading(source="t")).typed


def test_arff_keeps_a_name_that_ends_like_a_type():
    Path("t").write_text("@relation r\n@attribute 'birth date' numeric\n@data\n1\n")
    assert list(read_table(Path("t"), DataConfig(source="t")).columns) == ["birth date"]
