"""Reading rules, and their errors against closed forms."""

import numpy as np
import pytest
from scipy import stats

from fairgain import InputError
from fairgain.decisions.parsing import parse_rule
from fairgain.decisions.rules import decide, exact_error, has_closed_form, sample_error
from fairgain.decisions.sampling import Sampler
from fairgain.privacy.counts import Noise

NOISE = Noise("laplace", 10)
A, B = np.array([80.0, 100, 105, 130]), np.array([55.0, 40, 70, 50])
COUNTS = {"a": A, "b": B}


def test_one_threshold():
    rule = parse_rule("a >= 100")
    assert exact_error(rule, COUNTS, NOISE) == pytest.approx(np.exp(-abs(A - 100) / 10) / 2)
    expected = stats.norm.sf(abs(A - 100) / 10)
    assert exact_error(rule, COUNTS, Noise("gaussian", 10)) == pytest.approx(expected)


@pytest.mark.parametrize("word", ["and", "or"])
def test_independent_thresholds(word):
    p, q = stats.laplace(A, 10).sf(100), stats.laplace(B, 10).cdf(52)
    yes, truth = p * q, (A >= 100) & (B < 52)
    if word == "or":
        yes, truth = 1 - (1 - p) * (1 - q), (A >= 100) | (B < 52)
    rule = parse_rule(f"a ≥ 1e2 {word.upper()} 'b'<52")
    assert exact_error(rule, COUNTS, NOISE) == pytest.approx(abs(truth - yes))
    found = sample_error(rule, COUNTS, NOISE, Sampler(20_000))
    assert (abs(found.mean - abs(truth - yes)) < 4 * found.se).all()


def test_a_count_named_twice_has_one_noise():
    rule, law = parse_rule("a > 90 and A < 110", str.lower), stats.laplace(A, 10)
    assert not has_closed_form(rule)
    expected = abs(np.array([0, 1, 1, 0]) - (law.cdf(110) - law.cdf(90)))
    found = sample_error(rule, COUNTS, NOISE, Sampler(20_000))
    assert found.mean == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a < 90 or a > 101 and b > 60", [1, 0, 1, 0]),
        ("(a < 90 or a > 101) and b > 60", [0, 0, 1, 0]),
        ("b/a <= 40 %", [0, 1, 0, 1]),
        ('a / "no one" > -1 or a / `no one` < 1', [0, 0, 0, 0]),
    ],
)
def test_what_a_rule_means(text, expected):
    assert decide(parse_rule(text), COUNTS | {"no one": 0 * A}).tolist() == expected


def test_the_voting_language_rule():
    rows = np.array([[80, 4, 1], [80, 5, 1], [1e6, 10_001, 132], [1e6, 10_001, 131], [0, 0, 0]])
    counts = dict(zip(("x_s", "x_sp", "x_spe"), rows.T, strict=True))
    assert decide(parse_rule("Voting-Language"), counts).tolist() == [0, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ends, where it needs a column"),
        ("a > 10,000", "'10,000' at character 5, where it needs a number without commas"),
        ("a == 1", "'=' at character 3"),
        ("(a > 1", r"ends, where it needs 'and', 'or' or '\)'"),
        ("a > 1 b > 2", "'b' at character 7"),
        ("a > 1 and or > 2", "'or' at character 11"),
        ("a > 5%", "say of what"),
        ("a > 1e999", "too large"),
        ("print('a') > 1", r"'\(' at character 6"),
        ("(" * 999, "nests over"),
    ],
)
def test_a_wrong_rule_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse_rule(text)
