"""The files of statistics programs: ARFF, SAS, Stata and SPSS. A code is read as its label."""

import re
from dataclasses import replace
from pathlib import Path
from typing import IO

import pandas as pd

from fairgain.data.config import TableOptions
from fairgain.data.tables.cells import tidy_names
from fairgain.data.tables.delimited import encoding_of
from fairgain.data.tables.frames import read_frame
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError

ARFF = re.compile(rb"(?i)(\xef\xbb\xbf)?(\s*+%[^\n]*+)*+\s*@relation\s")
_ATTRIBUTE = r"""(?i)^(@attribute\s+(?:'[^']*'|"[^"]*"|[^\s'"]\S*)\s+)"""
_ARFF_DATE = re.compile(_ATTRIBUTE + r"date\b.*")
"""The library knows no dates. As text, they are read like those of any other file."""
_ARFF_INTEGER = re.compile(_ATTRIBUTE + "integer$")
_QUOTED = r"""(?P<quoted>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_ARFF_COMMENT = re.compile(_QUOTED + r"|(?:^|(?<=[\s}]))%.*")
_ARFF_TABS = re.compile(_QUOTED + r"|\s*(?P<comma>,)\s*| *\t\s*")
_ARFF_WEIGHT = re.compile(r"(?<=.)[, ]+\{[\d.eE+-]+\}$")
XPORT = re.compile(rb"HEADER RECORD\*{7}LIB")
SAS = re.compile(rb"\x00{12}\xc2\xea\x81\x60")
STATA = re.compile(rb"<stata_dta>|[f-s][\x01\x02]\x01\x00")
SPSS = re.compile(rb"\$FL[23]")


def read_arff(file: IO[bytes], options: TableOptions, where: Path) -> Table:
    import arff

    notes: list[str] = []
    encoding = encoding_of(file, options, where, notes)
    file.seek(0)
    text = file.read().decode(encoding).removeprefix("\ufeff")
    try:
        content = arff.loads("\n".join(_plain_arff(text, notes)))
    except arff.ArffException as error:
        raise InputError(f"cannot read {where} as ARFF: {error}") from None
    names, kinds = zip(*content["attributes"], strict=True)
    frame = pd.DataFrame(content["data"], columns=names)
    table = read_frame(frame, keep_empty=options.keeps_every_row)
    listed = (n for n, kind in zip(table.columns, kinds, strict=True) if isinstance(kind, list))
    return replace(table, nominal=frozenset(listed), notes=(*notes, *table.notes))


def _plain_arff(text: str, notes: list[str]) -> list[str]:
    """Return the lines without what Weka reads but the library refuses or truncates."""
    lines, is_data, weighted = [], False, 0
    for line in text.split("\n"):
        line = _ARFF_COMMENT.sub(lambda found: found["quoted"] or "", line).strip()
        mark = "," if is_data and not line.startswith("{") else " "
        line = _ARFF_TABS.sub(lambda found, m=mark: found["quoted"] or found["comma"] or m, line)  # type: ignore[misc]
        if is_data:
            line, count = _ARFF_WEIGHT.subn("", line)
            weighted += count
        else:
            line = _ARFF_INTEGER.sub(r"\1real", _ARFF_DATE.sub(r"\1string", line))
            is_data = line.lower() == "@data"
        lines.append(line)
    if weighted:
        notes.append(f"the weights of {weighted:,} row(s) are left out; every row counts once")
    return lines


def read_stata(file: IO[bytes], options: TableOptions, where: Path) -> Table:
    return _read_labelled("read_dta", file, options, f"{where} as Stata")


def read_spss(file: IO[bytes], options: TableOptions, where: Path) -> Table:
    return _read_labelled("read_sav", file, options, f"{where} as SPSS")


def read_xport(file: IO[bytes], options: TableOptions, where: Path) -> Table:
    return _read_labelled("read_xport", file, options, f"{where} as SAS transport")


def read_sas(file: IO[bytes], options: TableOptions, where: Path) -> Table:
    return _read_labelled("read_sas7bdat", file, options, f"{where} as SAS")


def _read_labelled(reader: str, file: IO[bytes], options: TableOptions, what: str) -> Table:
    """A column that is stated to be numeric keeps its codes, as does a code with a blank label."""
    import pyreadstat

    try:
        frame, about = getattr(pyreadstat, reader)(file, encoding=options.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        is_text = isinstance(error, UnicodeError) or "encoding" in str(error)
        advice = "; name the encoding of its text with --encoding" if is_text else ""
        raise InputError(f"cannot read {what}: {error}{advice}") from None
    numeric = {str(name).casefold() for name in options.numeric}
    stored_as_numbers = frozenset(tidy_names(list(frame.select_dtypes("number"))))
    for name, labels in about.variable_value_labels.items():
        worded = {code: label for code, label in labels.items() if label.strip()}
        if name.casefold() not in numeric:
            frame[name] = frame[name].map(lambda code, own=worded: own.get(code, code))
            frame[name] = frame[name].astype("category")
    table = read_frame(frame, keep_empty=options.keeps_every_row)
    return replace(table, typed=table.typed | stored_as_numbers)  # Whatever labels they have.
