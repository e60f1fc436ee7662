"""Games that were played elsewhere, from a table with a row for each game and user."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.audit.outcomes import Outcomes
from fairgain.data.tables.cells import TRUTH, Cells
from fairgain.data.tables.numbers import Digits
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError
from fairgain.game.config import MOST_OUTCOMES

_COLUMNS = ("game", "user", "member", "loss", "correct")


def outcomes_from_table(table: Table, decimal: str | None = None) -> tuple[Outcomes, list[str]]:
    """The outcomes and their users. Pairs may be absent, and the rows' order does not matter."""
    columns = {name: table.cells(table.find(name, "outcomes: column")) for name in _COLUMNS}
    (game, games), (user, users) = _ids(columns["game"]), _ids(columns["user"])
    if len(users) < 2:
        raise InputError(
            f"the outcomes have {len(users)} user(s); unfairness compares at least two"
        )
    if len(games) * len(users) > MOST_OUTCOMES:
        raise InputError(
            f"{len(games):,} games × {len(users):,} users is more than {MOST_OUTCOMES:,}; "
            "if users have games of their own, number each user's games from 0"
        )

    def refuse(wrong: NDArray[np.bool_], what: str, column: str | None = None) -> None:
        for row in np.flatnonzero(wrong)[:1]:
            value = f": {str(columns[column].by_row()[row])!r}" if column else ""
            raise InputError(
                f"{what} in {wrong.sum():,} of the rows, first for game {games[game[row]]!r} "
                f"and user {users[user[row]]!r}{value}"
            )

    refuse(pd.Index(game * len(users) + user).duplicated(), "a game and user are repeated")
    losses, _ = table.numbers(Digits(columns["loss"]), decimal)
    values = {"loss": losses[columns["loss"].codes]}
    refuse(np.isnan(values["loss"]), "the loss is NaN or no number", "loss")
    for name in ("member", "correct"):
        words = (re.sub(r"[.,]0+$", "", word).lower() for word in columns[name].values.to_pylist())
        values[name] = np.array([TRUTH.get(word, np.nan) for word in words])[columns[name].codes]
        refuse(np.isnan(values[name]), f"{name} is not 0, 1, true or false", name)

    def grid(column: Any, empty: bool | float) -> NDArray[Any]:
        cells = np.full((len(games), len(users)), empty)
        cells[game, user] = column
        return cells

    member, played = grid(values["member"] == 1, False), grid(True, False)
    outcomes = Outcomes(
        member, grid(-values["loss"], -np.inf), grid(values["correct"] == 1, False), played
    )
    for side, cells in (("in", outcomes.member), ("out", outcomes.outside)):
        if len(lacking := np.flatnonzero(~cells.any(axis=0))):
            raise InputError(
                f"{len(lacking):,} user(s) have no {side} game, first {users[lacking[0]]!r}; "
                "risk and gain need both sides, so play more games or leave those users out"
            )
    return outcomes, users


def _ids(cells: Cells) -> tuple[NDArray[np.int64], list[str]]:
    """Each row's position among the column's sorted ids, and those ids."""
    text = cells.values.to_pylist()
    if "" in text:
        place = cells.place(np.array([not each for each in text]))
        raise InputError(f"outcomes: column {cells.name!r} is empty in {place}")
    ids = sorted(text, key=lambda each: (len(each), each))  # 9 comes before 10.
    return pd.Index(ids).get_indexer(text)[cells.codes], ids
