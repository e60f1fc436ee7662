"""The equivalents of the paper's figures and tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import style

from fairgain.report.paper import study_figures, synthetic_figures, tables
from fairgain.report.paper.drawing import STYLE, save_figure
from fairgain.report.paper.formats import save_table
from fairgain.report.paper.pairs import pairs_of


def write_paper(
    summary: Mapping[str, Any],
    users: pd.DataFrame,
    synthetic: Mapping[str, Any],
    comparisons: Sequence[Mapping[str, Any]],
    folder: Path,
) -> None:
    """Write `folder`/figures and `folder`/tables. Equal input gives equal bytes."""
    pairs = pairs_of(summary, users)
    with style.context(["default", STYLE]):
        for number, figure in {
            2: synthetic_figures.validation(synthetic),
            3: study_figures.by_level(pairs),
            4: study_figures.risk_against_gain(pairs),
            5: synthetic_figures.examples(synthetic["correlated"], "c"),
            6: synthetic_figures.examples(synthetic["mixed"], "a"),
            8: study_figures.mismatch_distributions(pairs),
        }.items():
            save_figure(figure, folder / "figures" / f"figure{number}")
    for number, table in {
        1: tables.unfairness_changes([p for p in pairs if p.classes > 2], "more than two classes"),
        2: tables.unfairness_changes([p for p in pairs if p.classes == 2], "two classes"),
        5: tables.game_comparison(comparisons),
        6: tables.risk_changes(pairs),
    }.items():
        save_table(table, folder / "tables" / f"table{number}")
