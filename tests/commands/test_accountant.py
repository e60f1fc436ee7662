from pathlib import Path

import pytest
from support import TINY, make_table, shard_times

import fairgain
from fairgain.report import wording

OPTIONS = TINY | {"label": "income", "sigma": None, "epsilon": 3, "out": "o", "track": False}


def audit(**options):
    [entry] = fairgain.run_audit(make_table(), select="random", **OPTIONS | options).summary[
        "results"
    ]
    return entry


@pytest.mark.parametrize("released", [False, True])
def test_a_folder_made_with_rdp_resumes_until_pld_is_asked_for(released):
    first, games = audit(accountant="rdp"), shard_times("o")
    if released:
        Path("o/accountant.json").unlink()
    assert audit() == first
    assert shard_times("o") == games
    same_games = audit(epsilon=None, sigma=first["level"])
    assert same_games["key"] == first["key"]
    assert same_games["epsilon_upper"] < 0.95 * first["epsilon_upper"]
    tight = audit(accountant="pld")
    assert tight["level"] < first["level"]
    assert audit() == tight
    assert wording.meaning(tight) in Path("o/report.html").read_text()


@pytest.mark.parametrize(
    ("value", "up", "down"),
    [
        (0.0149, "0.02", "0.01"),
        (0.1 + 0.2, "0.30", "0.30"),
        (0.00123, "0.002", "0.001"),
        (1999.991, "2,000.00", "1,999.99"),
        (0.0, "0.00", "0.00"),
    ],
)
def test_rounding_keeps_a_bound_true(value, up, down):
    assert (wording.upper(value), wording.lower(value)) == (up, down)
