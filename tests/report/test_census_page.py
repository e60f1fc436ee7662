"""The census's page and a statement, in Chromium."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import call, make_table

import fairgain

HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def census(tmp_path_factory):
    frame, folder = make_table(300), tmp_path_factory.mktemp("census")
    frame["income"] = np.where(frame["age"] > 49, "high", "low")
    frame["who"] = [HOSTILE, *(f"P{row}" for row in range(1, 300))]
    frame.loc[0, ["age", "job", "income"]] = 20, "secret-job", "high"
    result = fairgain.run_census(
        frame,
        label="income",
        user="who",
        group="income",
        learner=DecisionTreeClassifier(),
        defense="round1",
        models=20,
        confirm=4,
        games=60,
        workers=1,
        out=folder,
        track=False,
        progress=False,
    )
    return result.people.query("defense == 'none'"), folder


def find(page, user):
    page.get_by_label("Id").fill(user)
    page.get_by_role("button", name="Find", exact=True).click()
    return page.locator("#found").text_content()


@pytest.mark.parametrize("width", [1280, 390])
def test_the_page_opens_with_the_exposed_and_finds_anyone(census, visit, width):
    people, folder = census
    page, last = visit(folder / "report.html", width), people.iloc[-1]
    exposed = round(people["exposed_chance"].sum())
    assert f"An estimated {exposed} of 300 people" in page.locator("h1").text_content()
    assert not page.evaluate("document.documentElement.scrollWidth > innerWidth")
    drawn = page.locator("#population .chart").evaluate("chart => chart.data[0].customdata.flat()")
    assert sum(drawn) == 300
    assert "secret-job" not in (folder / "report.html").read_text()

    page.locator("#who a").first.click()
    found = page.locator("#found").text_content()
    assert found.startswith(HOSTILE)
    assert "rank 1 of 300" in found
    assert f"Certified risk {people['risk_overall'][0]:.2f}" in found
    found = find(page, f" {last['user'].lower()}")
    assert f"rank 300 of 300. Estimated risk {last['risk_estimate']:.2f}" in found
    assert "Did not play" in found
    assert "Nobody in this census" in find(page, "P300")


def test_a_statement_is_one_page_of_text(census, visit, monkeypatch):
    assert call(f"person {census[1]} '{HOSTILE}' --out own.html", monkeypatch) == 0
    page = visit(Path("own.html").resolve())
    assert HOSTILE in page.locator("h1").text_content()
    assert page.locator("script, img").count() == 0
    assert page.pdf().count(b"/Type /Page\n") == 1
