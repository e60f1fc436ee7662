"""A table as CSV, Markdown and LaTeX."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgain.files import write_csv, write_text

_MARKDOWN = re.compile(r"[\\`*_<>|$&~]|(?<=\])[(\[]")
_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these two would belong to the \\ before it.
    "[": "{[}",
    "*": "{*}",
    "δ̂": r"$\hat\delta$",
    "σ": r"$\sigma$",
    "ε": r"$\varepsilon$",
    "±": r"$\pm$",
    "†": r"\dag{}",
    "−": "$-$",
    "–": "--",
}


class Bold(str):
    """A cell that stands out."""


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    text_columns: int
    """How many columns, from the left, hold names and not numbers."""
    blocks: list[list[list[str]]]
    """Groups of rows of cells, for reading."""
    records: list[dict[str, Any]]
    """The same figures unrounded, for the CSV file."""


def save_table(table: Table, stem: Path) -> None:
    """A table with no rows is not written, and an earlier run's copy of it is removed."""
    csv, md, tex = (stem.with_suffix(suffix) for suffix in (".csv", ".md", ".tex"))
    if not table.records:
        for path in (csv, md, tex):
            path.unlink(missing_ok=True)
        return
    records = [{k: np.nan if v is None else v for k, v in row.items()} for row in table.records]
    write_csv(csv, pd.DataFrame(records))
    write_text(md, markdown(table))
    write_text(tex, latex(table))


def markdown(table: Table) -> str:
    def row(cells: Sequence[str]) -> str:
        return "| " + " | ".join(_cells(cells, _markdown_text, "**%s**")) + " |"

    rule = "|---" * table.text_columns + "|--:" * (len(table.header) - table.text_columns) + "|"
    body = [row(cells) for block in table.blocks for cells in block]
    return "\n".join([_markdown_text(table.caption), "", row(table.header), rule, *body, ""])


def latex(table: Table) -> str:
    def row(cells: Sequence[str]) -> str:
        return " & ".join(_cells(cells, _latex_text, r"\textbf{%s}")) + r" \\"

    rest = ("l" * (table.text_columns - 1)).ljust(len(table.header) - 1, "r")
    columns = r">{\raggedright}p{0.25\linewidth}" + rest
    lines = [
        r"% Needs \usepackage{array,booktabs,longtable}.",
        r"\begingroup\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{longtable}}{{{columns}}}",
        rf"\caption{{{_latex_text(table.caption)}}} \\",
        *(rf"\toprule {row(table.header)} \midrule \end{end}" for end in ("firsthead", "head")),
        "\n\\midrule\n".join("\n".join(map(row, block)) for block in table.blocks),
        r"\bottomrule",
        r"\end{longtable}",
        r"\endgroup",
    ]
    return "\n".join(lines) + "\n"


def _cells(cells: Sequence[str], escape: Callable[[str], str], bold: str) -> list[str]:
    return [bold % escape(cell) if isinstance(cell, Bold) else escape(cell) for cell in cells]


def _markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def _latex_text(text: str) -> str:
    return re.sub("δ̂|.", lambda found: _LATEX.get(found[0], found[0]), " ".join(text.split()))
