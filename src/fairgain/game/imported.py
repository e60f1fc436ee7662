"""Games that were played elsewhere, from a table with a row for each game and user."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.audit.outcomes import Outcomes
from fairgain.errors import InputError, not_found

_COLUMNS = ("game", "user", "member", "loss", "correct")
_TRUTH = {
    **dict.fromkeys(("1", "1.0", "true", "yes"), 1.0),
    **dict.fromkeys(("0", "0.0", "false", "no"), 0.0),
}
_MOST_CELLS = 50_000_000


def outcomes_from_table(frame: pd.DataFrame) -> tuple[Outcomes, list[str]]:
    """The outcomes and their users. Pairs may be absent, and the rows' order does not matter."""
    frame = frame.set_axis([str(name).strip().lower() for name in frame.columns], axis=1)
    for name in _COLUMNS:
        if name not in frame.columns:
            raise not_found("outcomes: column", name, frame.columns)
        if list(frame.columns).count(name) > 1:
            raise InputError(f"the outcomes have two columns named {name!r}; rename one")
    (game, games), (user, users) = _ids(frame, "game"), _ids(frame, "user")
    if len(users) < 2:
        raise InputError(
            f"the outcomes have {len(users)} user(s); unfairness compares at least two"
        )
    if len(games) * len(users) > _MOST_CELLS:
        raise InputError(
            f"{len(games):,} games × {len(users):,} users is more than {_MOST_CELLS:,}; "
            "if users have games of their own, number each user's games from 0"
        )

    def refuse(wrong: NDArray[np.bool_], what: str, column: str | None = None) -> None:
        for row in np.flatnonzero(wrong)[:1]:
            value = f": {frame[column].iloc[row]!r}" if column else ""
            raise InputError(
                f"{what} in {wrong.sum():,} of the rows, first for game {games[game[row]]!r} "
                f"and user {users[user[row]]!r}{value}"
            )

    refuse(pd.Index(game * len(users) + user).duplicated(), "a game and user are repeated")
    values = {"loss": pd.to_numeric(frame["loss"], errors="coerce").astype(float).to_numpy()}
    refuse(np.isnan(values["loss"]), "the loss is NaN or no number", "loss")
    for name in ("member", "correct"):
        codes, words = pd.factorize(frame[name], use_na_sentinel=False)
        values[name] = np.array([_TRUTH.get(str(w).strip().lower(), np.nan) for w in words])[codes]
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


def _ids(frame: pd.DataFrame, name: str) -> tuple[NDArray[np.int64], list[str]]:
    """Each row's position among the column's sorted ids, and those ids."""
    codes, values = pd.factorize(frame[name], use_na_sentinel=False)
    text = ["" if pd.isna(value) else str(value).strip() for value in values]
    if "" in text:
        row = np.argmax(codes == text.index("")) + 1
        raise InputError(f"outcomes: column {name!r} is empty in data row {row}")
    ids = sorted(set(text), key=lambda each: (len(each), each))  # 9 comes before 10.
    return pd.Index(ids).get_indexer(text)[codes], ids
