from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairgain.data.table import read_table
from fairgain.game.imported import outcomes_from_table


@pytest.mark.parametrize("name", ["games.csv", "games.xlsx"])
def test_outcomes_may_be_saved_as_any_table(name):
    columns = {"Game": [0, 0, 1, 1], "User ": ["07", "7"] * 2, "Member": [1.0, 0, 0, 1]}
    frame = pd.DataFrame(columns | {"Loss": [0.25, 1.234, np.inf, 1e-7], "Correct": "Yes"})
    frame.to_excel("games.xlsx", index=False, startrow=2)
    Path("games.csv").write_text("Games\n\n" + frame.to_csv(index=False, sep=";", decimal=","))
    outcomes, users = outcomes_from_table(read_table(Path(name)))
    assert users == ["7", "07"]
    assert (-outcomes.score).tolist() == [[1.234, 0.25], [1e-7, np.inf]]
    assert outcomes.member.tolist() == [[False, True], [True, False]]
