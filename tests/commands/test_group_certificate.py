import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from support import make_table

import fairgain
from fairgain.audit.analysis import ceiling
from fairgain.audit.config import Bounds
from fairgain.audit.group_risk import group_ceiling
from fairgain.errors import GateFailed
from fairgain.report.census.page import write_census_page
from fairgain.report.census.verdict import _headline
from fairgain.report.census.wording import certainty, contradiction
from fairgain.studies.gates import enforce_gates

SMALL = {"label": "income", "models": 12, "workers": 1, "track": False, "progress": False}


def noisy_table(rows=300):
    labels = np.random.default_rng(1).choice(["high", "low"], rows)  # Seed 0 drew the ages.
    return make_table(rows).assign(income=labels)


def test_four_games_certify_a_group_and_no_person():
    options = SMALL | {"learner": RandomForestClassifier(5), "defense": ["label", "round1"]}
    result = fairgain.run_census(noisy_table(), **options, games=4, out="o")
    for entry in result.summary["results"]:
        group = entry["group_certificate"]
        assert 0.5 < group["risk"] <= group["ceiling"] == group_ceiling(400, 1e-5, 0.05 / 2 / 3)
        assert (entry["confirmed"], entry["certified"]) == (100, 0)
        assert entry["max_risk_certified"] is None
    assert result.people[["risk_overall", "risk_certified"]].isna().all(axis=None)
    assert not any("play more games" in note for note in result.summary["notes"])
    estimates = ["user", "separation", "risk_estimate", "gain_estimate"]
    screened = fairgain.run_census(noisy_table(), **options, confirm=0, out="o2")
    assert result.people[estimates].equals(screened.people[estimates])

    page = Path("o/report.html").read_text()
    assert "4 fresh games are too few to certify any one person" in page
    assert "but does not say for whom" in page

    earlier = json.loads(Path("o/summary.json").read_text())
    for entry in earlier["results"]:
        del entry["group_certificate"]
    write_census_page(earlier, result.people, result.people[:0], Path("earlier.html"))
    assert "as a group" not in Path("earlier.html").read_text()


def test_a_persons_rows_leave_together():
    frame = noisy_table(150).assign(who=range(150)).loc[np.repeat(range(150), 6)]
    options = SMALL | {"learner": DecisionTreeClassifier(), "user": "who", "games": 4}
    together, alone = (
        fairgain.run_census(frame, unit=unit, **options).summary["results"][0]
        for unit in ("person", "record")
    )
    assert together["group_certificate"]["risk"] > 1
    assert alone["group_certificate"]["risk"] == 0
    assert "neither certifies a leak nor rules one out" in certainty(alone)


def tree(features, labels, seed):
    numbers = make_column_transformer(("passthrough", make_column_selector(dtype_include="number")))
    return make_pipeline(numbers, DecisionTreeClassifier(random_state=0)).fit(features, labels)


@pytest.mark.parametrize(
    "options",
    [
        {"learner": DecisionTreeClassifier(random_state=0), "fail_above_risk": 1.5},
        {"learner": fairgain.Procedure(tree, epsilon=1.5)},
    ],
)
def test_the_group_fails_a_gate_that_no_person_does(options, monkeypatch):
    # Alone, nobody is certified.
    monkeypatch.setattr(
        "fairgain.audit.analysis.wrong_guesses", lambda member, _: (~member).sum(axis=0)
    )
    monkeypatch.setattr(
        "fairgain.audit.risk.ThresholdAttack.risk_certified", lambda *_: np.zeros(40)
    )
    result = fairgain.run_census(noisy_table(), **SMALL | options, confirm=40, games=100)
    [entry], [gate] = result.summary["results"], result.summary["gates"]
    assert (result.confirmation.passed, result.passed) == (True, False)
    assert gate["value"] == entry["group_certificate"]["risk"]
    assert entry["certified_ceiling"] == ceiling(100, Bounds(), 2 * 40, guessing=True)
    with pytest.raises(GateFailed, match=r"above the limit of 1\.5"):
        enforce_gates(result.summary)
    assert entry["exceeds_claim"] == ("fail_above_risk" not in options)
    if entry["exceeds_claim"]:
        assert "claims ε = 1.50, but the worst off, as a group, have" in contradiction(entry)


def test_games_that_could_fail_only_a_group_are_too_few_for_a_gate():
    with pytest.raises(fairgain.InputError, match="could pass the risk gate at 1"):
        fairgain.run_census(noisy_table(), **SMALL, sigma=1, games=4, fail_above_risk=1)


def test_a_headline_gives_a_certificate_only_to_the_model_that_has_it():
    safe = {"learner": "dp-gbm", "epsilon_upper": 1.0, "method": None, "distinction": ""}
    safe |= dict.fromkeys(("exposed", "exposed_low", "exposed_high", "certified", "mean_risk"), 0)
    safe |= {"people": 50, "models": 4, "leak_detected": False, "exceeds_claim": False}
    safe |= {"defense": "none", "is_earlier": False}
    leaky = safe | {"learner": "leaky", "epsilon_upper": None}
    leaky |= {"group_certificate": {"risk": 0.21, "ceiling": 3}}
    assert _headline([leaky, safe]).endswith("at least 0.21, under leaky")
