import pytest

import fairgain
from fairgain.audit.bounds import largest_risk


@pytest.mark.parametrize(
    ("fp", "fn", "n_out", "n_in", "confidence", "expected"),
    [
        (0, 0, 500, 500, 0.95, 4.905584136),
        (50, 50, 500, 500, 0.95, 1.903521909),
        (120, 3, 480, 520, 0.99, 3.502793288),
        (250, 250, 500, 500, 0.95, 0),
        (450, 450, 500, 500, 0.95, 0),
        (500, 0, 500, 500, 0.95, 0),
        (0, 0, 0, 500, 0.95, 0),
    ],
)
def test_known_answers(fp, fn, n_out, n_in, confidence, expected):
    bound = fairgain.epsilon_lower_bound(
        fp=fp, fn=fn, n_out=n_out, n_in=n_in, delta=1e-5, confidence=confidence
    )
    assert bound == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("side", "expected"), [(5, 0), (16, 1.35), (32, 2.10), (100, 3.28), (500, 4.91)]
)
def test_largest_risk_that_games_can_show(side, expected):
    assert largest_risk(2 * side, 1e-5, 0.95) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    "wrong", [{"fp": 11}, {"fn": -1}, {"fp": 0.5}, {"delta": 1}, {"confidence": 95}]
)
def test_impossible_arguments_are_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        fairgain.epsilon_lower_bound(**{"fp": 1, "fn": 1, "n_out": 10, "n_in": 10, **wrong})
