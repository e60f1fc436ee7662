"""The census's page and a statement, in Chromium."""

import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import call, make_table

import fairgain
from fairgain.commands.person import statement_of
from fairgain.files import read_json, write_json
from fairgain.report.audit.page import write_page
from fairgain.report.census.page import write_census_page
from fairgain.studies.audit.result import load_result
from fairgain.studies.census.runs import read_people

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
        compare=True,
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
    sure = (people["risk_overall"] > 1).sum()
    assert f"At least {sure} certified as exposed" in page.locator("#certainty").text_content()
    assert "secret-job" not in (folder / "report.html").read_text()

    page.locator("#who a").first.click()
    found = page.locator("#found").text_content()
    assert found.startswith(HOSTILE)
    assert "rank 1 of 300" in found
    assert f"Certified risk at least {people['risk_overall'][0]:.2f}" in found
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
    text = page.inner_text("body")
    assert f"{date.today():%B %Y}" in text
    assert "Exposed means a risk above 1" in text
    assert "train it again without your data" in text
    assert "no reason to act" in str(statement_of(census[1], census[0]["user"].iloc[-1]))


def test_a_statement_has_a_plain_title_for_each_model(census):
    folder = shutil.copytree(census[1], Path("copy"))
    summary = read_json(folder / "summary.json")
    for entry, model in zip(summary["results"], ("old.joblib", "new.joblib"), strict=True):
        entry |= {"defense": "none", "model_attack": {"model": model}, "method": "boundary"}
        entry |= {"learner": "fc", "dataset": "pay", "level_name": "sigma", "level": 2}
    summary["results"][1]["learner"] = "fc (boundary)"  # As a confirming audit names it.
    write_json(folder / "summary.json", summary)
    found = statement_of(folder, "P1")
    assert list(found.findings) == [
        "Model: old.joblib (training: fc on pay, noise level 2, boundary)",
        "Model: new.joblib (training: fc (boundary) on pay, noise level 2)",
    ]
    assert "The noise level is" in str(found)


@pytest.mark.parametrize("name", ["s.pdf", "s.DOCX", "s.odt"])
def test_a_statement_is_no_text_under_another_formats_name(census, name, monkeypatch, capsys):
    assert call(f"person {census[1]} P1 --out {name}", monkeypatch) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "For a PDF, use --out s.html" in line
    assert not Path(name).exists()


def test_every_table_prints_under_its_headings_whatever_the_names(census, visit, print_out):
    summary, people = read_json(census[1] / "summary.json"), read_people(census[1])
    for entry in (*summary["results"], *summary["comparison"]):
        entry["learner"] = "HistGradientBoostingClassifier" * 4 + " with many more words" * 3
    people[f"value:{'W' * 80}"], people["value:code"] = "M" * 24, "9" * 90
    write_census_page(summary, people, people[:0], Path("report.html"))
    page = visit(Path("report.html").resolve())
    assert page.locator("#remedies table").count()
    before = page.locator("table:visible").count()
    print_out(page)
    page.emulate_media(media="screen")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("table").count() == page.locator("table:visible").count() == before


def test_no_page_advises_the_census_that_it_already_has(census, visit):
    confirming = census[1] / "confirm"
    assert "fairgain census" not in (text := (confirming / "report.html").read_text())
    assert '<a href="../report.html">The main page</a>' in text

    audit, beside = load_result(confirming), {"a b": read_json(census[1] / "summary.json")}
    write_page(audit.summary, audit.users, Path("report.html"), {"census": beside})
    page = visit(Path("report.html").resolve(), 380)
    assert "fairgain census" not in page.inner_text("main")
    assert page.locator("a[href='census/a%20b/report.html']").first.bounding_box()["y"] < 400


def test_everyone_who_is_counted_is_listed_and_linked(visit):
    options = {"models": 12, "confirm": 0, "workers": 1, "track": False, "progress": False}
    learners = ["xgboost-default", "xgboost"]
    result = fairgain.run_census(
        make_table(1500), label="income", learner=learners, train_size=1400, out="c", **options
    )
    entry, page = result.summary["results"][0], visit(Path("c/report.html").resolve())
    page.locator("select[name=setting]").first.select_option("1")
    link = page.locator("#who a[href='#deals']")
    assert link.text_content().startswith(f"{entry['bad_deals']} get")
    link.click()
    assert page.locator("#deals .shown tbody tr").count() == entry["bad_deals"] > 0
    assert page.locator("#people .shown tbody tr").count() >= entry["exposed"] > 200
    unsampled = min(set(map(str, range(1500))) - set(result.people["user"]))
    assert "The census is of a sample" in find(page, unsampled)
