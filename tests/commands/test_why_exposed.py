"""The reasons on a person's statement."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier
from support import make_table

import fairgain
from fairgain.commands.person import statement_of
from fairgain.studies.census.reasons import REASONS, UNEXPECTED
from fairgain.studies.census.runs import census_runs, read_people

QUICK = {"label": "income", "models": 12, "confirm": 0, "workers": 1}
QUIET = {"track": False, "progress": False}
WHY = "Why you are at risk (estimate)"
JOB, ODD_JOB = "=<b>job", "=<i>astro\x1b\nnaut"


def planted():
    """Income follows age, but for three young people: one has a job of their own, one works
    endless hours, and one does not say how many."""
    frame = make_table(300).assign(income=lambda each: np.where(each["age"] > 49, "high", "low"))
    frame.loc[:2, ["age", "job", "hours", "income"]] = [
        [30, ODD_JOB, 40.0, "high"],
        [33, "cook", 400.0, "high"],
        [36, "nurse", np.nan, "high"],
    ]
    return frame.rename(columns={"job": JOB})


def census(frame, folder, learner=None, **options):
    learner = DecisionTreeClassifier() if learner is None else learner
    fairgain.run_census(frame, out=folder, learner=learner, **QUICK | QUIET | options)
    return Path(folder)


def why(folder, user):
    [findings] = statement_of(folder, user).findings.values()
    return findings.get(WHY)


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    return census(planted(), tmp_path_factory.mktemp("why") / "census", show_values=True)


def test_a_rare_category_an_extreme_number_and_a_gap_are_named(shown):
    assert f'apart: "{JOB}" is "=<i>astro  naut".' in why(shown, "0")
    assert 'apart: "hours" is "400' in why(shown, "1")
    assert 'apart: "hours" is empty.' in why(shown, "2")
    assert 'Your "income" is unexpected' in why(shown, "0")


def test_someone_who_is_not_at_risk_gets_no_reason(shown):
    people = read_people(shown)
    safe = people[(people["risk_estimate"] < 1) & (people["exposed_chance"] < 0.5)]
    assert len(safe) > 200
    assert safe[[*REASONS, UNEXPECTED]].isna().all(axis=None)
    assert "apart" not in str(statement_of(shown, safe["user"].iloc[-1]))


def test_names_and_values_stay_text(shown):
    page = statement_of(shown, "0").page()
    assert "=&lt;b&gt;job" in page
    assert "<i>" not in page
    assert f",'{JOB}," in (shown / "people.csv").read_text()


def test_no_reason_goes_to_mlflow(shown):
    [run] = census_runs(shown, None)
    assert not {*REASONS, UNEXPECTED} & set(run.content().tables["people.csv.gz"])


def test_a_run_without_values_keeps_no_reason_even_of_earlier_runs(tmp_path):
    folder = census(planted(), tmp_path / "census", show_values=True)
    census(planted(), folder, DecisionTreeClassifier(criterion="entropy"))
    assert "can ask them" in statement_of(folder, "0").next_step
    assert why(folder, "0") is None
    for file in ("people.csv", "earlier.csv", "report.html"):
        text = (folder / file).read_text()
        assert not [word for word in ("(reason", "(unexpected)", "=<i>astro") if word in text]


def test_without_a_leak_nobody_gets_a_reason(tmp_path):
    learner = DummyClassifier(strategy="stratified")
    people = read_people(census(planted(), tmp_path / "census", learner, show_values=True))
    assert people[[*REASONS, UNEXPECTED]].isna().all(axis=None)


def test_the_reason_is_about_a_persons_most_exposed_record(tmp_path):
    frame = planted().assign(id=[f"p{row % 150}" for row in range(300)])[::-1]
    folder = census(frame, tmp_path / "census", user="id", show_values=True)
    assert 'apart: "hours" is "400' in why(folder, "p1")
