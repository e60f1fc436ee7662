from pathlib import Path

import fairgain

COUNTIES = {"id": "county", "epsilon": [0.1, 0.01], "out": "o", "track": False, "progress": False}
OVERLAPS = """charts => charts.some(chart => {
    const boxes = [...chart.querySelectorAll(".xtick text")].map(e => e.getBoundingClientRect());
    return boxes.some((box, place) => place && box.left < boxes[place - 1].right);
})"""


def test_the_largest_loss_comes_first_and_the_charts_print(visit):
    result = fairgain.run_allot("counties", count="population", budget=1e9, draws=2000, **COUNTIES)
    page = visit(Path("o/report.html").resolve(), 688)
    rows = page.get_by_role("region", name="Entities").locator("tbody tr")
    money = [float(t.replace(",", "")) for t in rows.locator("td:last-child").all_text_contents()]
    assert money == sorted(money)
    first = rows.locator("td").first.text_content()
    assert first in set(result.entities["entity"])
    assert page.locator("h1").inner_text().startswith(f"{first} loses most")
    assert "a budget of 1,000,000,000" in page.locator("h1").inner_text()
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert not page.locator(".chart").evaluate_all(OVERLAPS)


def test_a_threshold_names_its_rule_and_whom_it_fails(visit):
    result = fairgain.run_threshold("counties", rule="population >= 10000", **COUNTIES)
    worst = result.entities.loc[result.entities["error"].idxmax()]
    heading = visit(Path("o/report.html").resolve()).locator("h1").inner_text()
    assert heading.startswith(worst["entity"])
    assert "population >= 10000" in heading
