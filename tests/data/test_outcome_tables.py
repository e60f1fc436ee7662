from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairgain import InputError
from fairgain.data.config import TableOptions
from fairgain.data.tables.frames import read_frame
from fairgain.data.tables.table import read_table
from fairgain.game.imported import outcomes_from_table


@pytest.mark.parametrize("name", ["games.csv", "games.xlsx"])
def test_outcomes_may_be_saved_as_any_table(name):
    columns = {"Game": [0, 0, 1, 1], "User ": ["07", "7"] * 2, "Member": [1.0, 0, 0, 1]}
    frame = pd.DataFrame(columns | {"Loss": [0.25, 1.234, np.inf, 1e-7], "Correct": "Yes"})
    frame.to_excel("games.xlsx", index=False, startrow=2)
    Path("games.csv").write_text("Games\n\n" + frame.to_csv(index=False, sep=";", decimal=","))
    outcomes, users = outcomes_from_table(read_table(Path(name), TableOptions()))
    assert users == ["7", "07"]
    assert (-outcomes.score).tolist() == [[1.234, 0.25], [1e-7, np.inf]]
    assert outcomes.member.tolist() == [[False, True], [True, False]]


def test_an_error_counts_the_rows_that_were_left_out():
    rows = [[0, "a", 1, 0.5, 1], [None] * 5, [0, None, 0, 0.5, 1]]
    frame = pd.DataFrame(rows, columns=["game", "user", "member", "loss", "correct"])
    with pytest.raises(InputError, match="'user' is empty in data row 3"):
        outcomes_from_table(read_frame(frame))
