"""The files of statistics programs: ARFF, Stata and SPSS. A labelled code is read as its label."""

import re
from dataclasses import replace
from pathlib import Path
from typing import IO

import pandas as pd

from fairgain.data.config import TableOptions
from fairgain.data.tables.delimited import encoding_of
from fairgain.data.tables.frames import read_frame
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError

ARFF = re.compile(rb"(?i)(\xef\xbb\xbf)?(\s*+%[^\n]*+)*+\s*@relation\s")
_ARFF_DATE = re.compile(r"""(?im)^(@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*""")
"""The library knows no dates. As text, they are read like those of any other file."""
STATA = re.compile(rb"<stata_dta>|[f-s][\x01\x02]\x01\x00")
SPSS = re.compile(rb"\$FL[23]")


def read_arff(file: IO[bytes], options: TableOptions, where: Path) -> Table:
    import arff

    notes: list[str] = []
    encoding = encoding_of(file, options, where, notes)
    file.seek(0)
    try:
        text = file.read().decode(encoding).removeprefix("\ufeff")
        content = arff.loads(_ARFF_DATE.sub(r"\1string", text))
    except arff.ArffException as error:
        raise InputError(f"cannot read {where} as ARFF: {error}") from None
    names, kinds = zip(*content["attributes"], strict=True)
    table = read_frame(pd.DataFrame(content["data"], columns=names))
    listed = (n for n, kind in zip(table.columns, kinds, strict=True) if isinstance(kind, list))
    return replace(table, nominal=frozenset(listed), notes=(*notes, *table.notes))


def read_stata(file: IO[bytes], options: TableOptions, where: Path) -> Table:
    return _read_labelled("read_dta", file, options, f"{where} as Stata")


def read_spss(file: IO[bytes], options: TableOptions, where: Path) -> Table:
    return _read_labelled("read_sav", file, options, f"{where} as SPSS")


def _read_labelled(reader: str, file: IO[bytes], options: TableOptions, what: str) -> Table:
    """A column that is stated to be numeric keeps its codes."""
    import pyreadstat

    try:
        frame, about = getattr(pyreadstat, reader)(file)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"cannot read {what}: {error}") from None
    numeric = {str(name).casefold() for name in options.numeric}
    for name, labels in about.variable_value_labels.items():
        if name.casefold() not in numeric:
            frame[name] = frame[name].map(lambda code, own=labels: own.get(code, code))
            frame[name] = frame[name].astype("category")
    return read_frame(frame)
