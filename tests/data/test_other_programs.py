"""The files of statistics programs and old Excel give the data of the plain CSV."""

import csv
import gzip
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlwt
from support import make_table

from fairgain import InputError
from fairgain.data.config import DataConfig
from fairgain.data.sources import load_dataset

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
