"""The files of statistics programs: ARFF, Stata and SPSS. A labelled code is read as its label."""

import re
import struct
import warnings
from dataclasses import replace
from pathlib import Path
from typing import IO

import pandas as pd

from fairgain.data.config import TableOptions
from fairgain.data.tables.delimited import find_encoding
from fairgain.data.tables.frames import read_frame
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError

ARFF = re.compile(rb"(?i)(\xef\xbb\xbf)?(\s*+%[^\n]*+)*+\s*@relation\s")
STATA = re.compile(rb"<stata_dta>|[f-s][\x01\x02]\x01\x00")
SPSS = re.compile(rb"\$FL[23]")


def read_arff(file: IO[bytes], options: TableOptions, where: Path) -> Table:
    import arff

    notes: list[str] = []
    encoding = options.encoding or find_encoding(file, where, notes)
    file.seek(0)
    try:
        content = arff.loads(file.read().decode(encoding).removeprefix("\ufeff"))
    except arff.ArffException as error:
        raise InputError(f"cannot read {where} as ARFF: {error}") from None
    names, kinds = zip(*content["attributes"], strict=True)
    table = read_frame(pd.DataFrame(content["data"], columns=names))
    listed = (n for n, kind in zip(table.columns, kinds, strict=True) if isinstance(kind, list))
    return replace(table, nominal=frozenset(listed), notes=(*notes, *table.notes))


def read_stata(file: IO[bytes], options: TableOptions, where: Path) -> Table:
    try:
        # It warns of text that is not UTF-8, and reads that as Latin-1.
        with warnings.catch_warnings(action="ignore", category=UnicodeWarning):
            return read_frame(pd.read_stata(file))
    except (struct.error, KeyError, IndexError) as error:
        raise InputError(f"cannot read {where} as Stata: {error}") from None


def read_spss(file: IO[bytes], options: TableOptions, where: Path) -> Table:
    import pyreadstat

    try:
        return read_frame(pd.read_spss(where))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"cannot read {where} as SPSS: {error}") from None
