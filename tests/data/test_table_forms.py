"""However a table is saved, it gives the data of the clean file."""

import csv
import gzip
import io
import unicodedata
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import make_table

from fairgain import InputError
from fairgain.data.config import DataConfig
from fairgain.data.given import load_given


def people(seed=0, rows=60):
    rng = np.random.default_rng(seed)
    frame = make_table(rows, seed).assign(
        who=[f"{number:05}" for number in rng.integers(0, 999, rows)],
        pay=rng.normal(3000, 4000, rows).round(2),
        city=rng.choice(["Köln", "São Paulo", "Paris, TX", None], rows),
        joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
        owns=rng.random(rows) < 0.5,
    )
    frame.loc[3, "hours"] = np.nan
    return frame


def load(data, **more):
    source = "table" if isinstance(data, pd.DataFrame) else str(data)
    return load_given(data, DataConfig(source=source, **{"label": "income", **more}))


def load_bytes(content, **more):
    Path("t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load("t.csv", **more)


def text(frame, **how):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **how})


def paid(frame, marks):
    swap = str.maketrans(",.", marks)
    return frame.assign(pay=[f"{pay:,.2f}".translate(swap) for pay in frame["pay"]])


def padded(frame):
    rows = csv.reader(io.StringIO(text(frame)))
    return "\n".join(", ".join(f'" {cell} "' for cell in row) for row in rows)


def shouted(frame):
    frame = frame.copy()
    for name in ("job", "city", "income"):
        frame.loc[::7, name] = frame[name].str.upper()
    return text(frame.rename(columns=str.upper))


def dated(form):
    return lambda frame: text(frame, date_format=form)


FORMS = {
    "tabs": lambda t: text(t, sep="\t"),
    "bars": lambda t: text(t, sep="|"),
    "spaces": lambda t: text(t, sep=" ", na_rep="?"),
    "declared separator": lambda t: "sep=:\n" + text(t, sep=":"),
    "crlf and bom": lambda t: text(t, lineterminator="\r\n").encode("utf-8-sig"),
    "cr": lambda t: text(t, lineterminator="\r"),
    **{
        name: lambda t, name=name: text(t).encode(name)
        for name in ("cp1252", "utf-16", "utf-16-le", "utf-32")
    },
    "decomposed accents": lambda t: unicodedata.normalize("NFD", text(t)),
    "gzip": lambda t: gzip.compress(text(t).encode()),
    "decimal comma": lambda t: text(t, sep=";", decimal=","),
    "quoted decimal comma": lambda t: text(t, decimal=","),
    "thousands commas": lambda t: text(paid(t, ",.")),
    "thousands points": lambda t: text(paid(t, ".,"), sep=";", decimal=","),
    "thousands spaces": lambda t: text(paid(t, "\u202f,"), sep=";", decimal=","),
    "thousands apostrophes": lambda t: text(paid(t, "'.")),
    "currency": lambda t: text(t.assign(pay="$" + paid(t, ",.")["pay"])),
    "title": lambda t: "People, by region\n\n" + text(t),
    "padded title": lambda t: "People,,,,,,,,\nExported,2024-01-31,,,,,,,\n" + text(t),
    "empty rows": lambda t: text(t).replace("\n", "\n\n,,,,,,,,\n  \n", 5) + ",,\n\n",
    "trailing separators": lambda t: text(t).replace("\n", ",\n"),
    "total": lambda t: text(t) + "Total,,2400,,,99999,,,\nSource: payroll\n",
    "units": lambda t: text(t).replace("\n", "\nyears,,h,,,EUR,,,\n", 1),
    "two files joined": lambda t: text(t[:30]) + text(t[30:]),
    "pandas' index": lambda t: text(t, index=True),
    "padding": padded,
    "zero bytes": lambda t: text(t).replace("cook", "cook\0"),
    "case": shouted,
    **{f"gaps as {gap}": lambda t, gap=gap: text(t, na_rep=gap) for gap in ("?", "NA", "#N/A")},
    "boolean label": lambda t: text(t.assign(income=t["income"] == "low")),
    "numeric label": lambda t: text(t.assign(income=(t["income"] == "low") * 1.0)),
    **{
        form: dated(form)
        for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d")
    },
    "timestamps": dated("%Y-%m-%dT02:00:00+02:00"),
    "twelve hours": dated("%m/%d/%Y 12:00 AM"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_of_text_gives_the_clean_data(form):
    frame = people()
    for user in (None, " WHO "):
        expected = load(frame, user=user)
        assert load_bytes(FORMS[form](frame), user=user).digest == expected.digest
    assert expected.users.tolist() == frame["who"].tolist()


@pytest.mark.parametrize(
    "odd", ["", ",,,\n", "age,job,hours,income\n", '30, "a, b",40,low\n', '30,"a\nb",40,low\n']
)
def test_the_size_of_a_batch_changes_nothing(odd, monkeypatch):
    lines = text(make_table(3000)).splitlines(keepends=True)
    content = "".join([*lines[:900], odd, *lines[900:], "Total,,9,\n"])
    outcomes = []
    for rows in (10, 500, 5000):
        monkeypatch.setattr("fairgain.data.tables.rows._BATCH", rows)
        data = load_bytes(content)
        outcomes.append((data.digest, data.notes))
        with pytest.raises(InputError, match=f"line {3003 + bool(odd)} .* 2 fields"):
            load_bytes(content + "1,2\n")
    assert outcomes[0] == outcomes[1] == outcomes[2]


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("cp1252", "read as cp1252"),
        ("title", "starts at line 3"),
        ("empty rows", "15 empty row(s)"),
        ("total", "line 62 is left out"),
        ("two files joined", "1 row(s) that repeat the header"),
        ("pandas' index", "'column1' is left out"),
        ("thousands points", "'pay' is read with a decimal comma and thousands separators"),
        ("case", "'JOB': spellings of one value"),
        ("gaps as NA", "counts as missing"),
        ("%m/%d/%y", "'joined' is read as dates in the order mdy"),
    ],
)
def test_no_guess_is_silent(form, note):
    assert note in " ".join(load_bytes(FORMS[form](people())).notes)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", ["Łódź", "Śląsk"]),
        ("cp1251", ["Москва", "Новосибирск"]),
        ("cp1252", ["under €5", "over €5"]),
        ("cp1252", ["São Paulo", "Brasília"]),
        ("cp1252", ["Genève", "Besançon"]),
        ("cp1252", ["España", "Málaga"]),
        ("cp932", ["東京都にすむ", "おおさか府"]),
        ("utf-8", ["✓", "✗"]),
        ("utf-16-le", ["Leeds", "York"]),
    ],
)
def test_other_scripts_are_recognised(encoding, words):
    frame = make_table(60).assign(city=words * 30)
    assert set(load_bytes(text(frame).encode(encoding), groups="city").groups["city"]) == {*words}


def test_the_note_names_the_code_page_and_the_option_overrides_it():
    content = text(make_table(60).assign(city=["Łódź", "Śląsk"] * 30)).encode("cp1250")
    assert "read as cp1250; --encoding" in load_bytes(content).notes[0]
    data = load_bytes(content, groups="city", encoding="cp1252")
    assert (set(data.groups["city"]), data.notes) == ({"£ódŸ", "Œl1sk"}, ())


@pytest.mark.parametrize("columns", [slice(None), ["job", "income"], ["age", "hours", "income"]])
def test_a_file_without_a_header_loses_no_row(columns):
    frame = make_table(60)[columns]
    data = load_bytes(text(frame, header=False), label=str(frame.shape[1]))
    assert data.digest == load(frame).digest
    assert "line 1 holds data" in data.notes[0]


def test_positions_can_be_names():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (60, 4)))
    assert load_bytes(text(frame), label="3").digest == load(frame, label="3").digest


def test_options_settle_what_is_ambiguous():
    content = "x~y\na~d~income\n1.234~01/02/2024~ä\n2~01/03/2024~b\n618~02/02/2024~b\n2~?~ä\n"
    options = {"separator": "~", "header": 2, "encoding": "mac_roman", "date_order": "dmy"}
    data = load_bytes(content.encode("mac_roman"), decimal="comma", **options)
    assert data.features[:3, :2] == pytest.approx(np.array([[1, 0], [0, 1], [0.5, 1 / 29]]))
    assert data.classes == ("b", "ä")
    assert len(load_bytes("1,2\n4,c\n8,c\n3,c\n", header="none", label="column2")) == 4


def test_another_column_settles_the_decimal_mark():
    data = load_bytes("a;b;income\n1.000;0,5;x\n500;1;y\n0;1;y\n")
    assert data.features[:, 0].tolist() == [1, 0.5, 0]


def test_a_sheet_is_chosen_or_asked_for():
    frame = people()
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"About": ["Payroll"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="People", index=False)
    assert load("t.xlsx").digest == load(frame).digest
    with pd.ExcelWriter("t.xlsx", mode="a") as book:
        frame[:50].to_excel(book, sheet_name="Old", index=False)
    with pytest.raises(InputError, match="'People', 'Old'; name one with --sheet"):
        load("t.xlsx")
    assert len(load("t.xlsx", sheet="old")) == len(load("t.xlsx", sheet=3)) == 50


def test_a_sheet_keeps_formatted_zeros_and_stored_fractions():
    book = openpyxl.Workbook()
    for row in [["who", "a", "income"], [7, 1.234, "x"], [70, "2,5", "y"]]:
        book.active.append(row)
    book.active["A2"].number_format = "000"
    book.save("t.xlsx")
    assert load("t.xlsx", user="who", categorical="a").users.tolist() == ["007", "70"]
    with pytest.raises(InputError, match=r"decimal comma, but also '1\.2340'"):
        load("t.xlsx", user="who", decimal=",")


def random_table(seed):
    """A table, and its features as a slow loop computes them."""
    rng = np.random.default_rng(seed)
    rows, columns, features = int(rng.integers(30, 90)), {}, []
    words = ['say "hi"', "a,b", "c;d", "e|f", "two\nlines", "é", "中", "=", "x y"]
    for place in range(rng.integers(2, 7)):
        if rng.random() < 0.5:
            column = (rng.normal(size=rows) * 10.0 ** rng.integers(0, 7)).round(2)
            features.append((column - column.min()) / np.ptp(column))
        else:
            column = rng.choice(rng.choice(words, 3), rows)
            features += [column == word for word in sorted(set(column))]
        columns[f"c{place}"] = column
    columns["income"] = rng.permutation(np.arange(rows) % 3)
    return pd.DataFrame(columns), np.stack(features, axis=1, dtype=float), rng


def write_text(frame, rng):
    separator = rng.choice([*",;\t|"]).item()
    how = {"sep": separator, "decimal": "," if separator == ";" else "."}
    content = text(frame, lineterminator=rng.choice(["\n", "\r\n"]).item(), **how)
    content = "A title\n" * rng.integers(3) + content
    Path("t").write_bytes(content.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])))


def write_parquet(frame, rng):
    kinds = {
        name: rng.choice(["category", "object"]).item() for name in frame if rng.random() < 0.5
    }
    frame.astype(kinds).to_parquet("t", row_group_size=int(rng.integers(5, 99)))


def write_xlsx(frame, rng):
    down, right = rng.integers(3, size=2).tolist()
    frame.to_excel("t.xlsx", index=False, startrow=down, startcol=right)
    Path("t.xlsx").replace("t")


@pytest.mark.parametrize("write", [write_text, write_parquet, write_xlsx])
def test_random_tables_come_back_and_damage_is_an_input_error(write):
    for seed in range(15):
        frame, features, rng = random_table(seed)
        write(frame, rng)
        content = Path("t").read_bytes()
        data = load_bytes(gzip.compress(content) if seed % 3 == 0 else content)
        assert data.features == pytest.approx(features, abs=1e-6), seed
        assert data.labels.tolist() == frame["income"].tolist()
        cut = rng.integers(len(content))
        try:
            damaged = load_bytes(content[:cut] + rng.bytes(4) + content[cut + 4 :])
        except InputError:
            continue
        assert np.isfinite(damaged.features).all()
