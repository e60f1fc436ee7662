from pathlib import Path

from support import TINY, make_table

import fairgain


def test_the_page_shows_each_users_movement_and_a_failure_as_one(visit):
    names = ["<script>alert(1)</script>", "=1+1", *(f"p{number}" for number in range(8))]
    frame = make_table().assign(who=(names + [f"q{number}" for number in range(90)]) * 4)
    options = TINY | {"sigma": 500, "user": "who", "user_id": names, "passes": 0}
    fairgain.run_rebalance(frame, label="income", out="o", track=False, **options)
    page = visit(Path("o/report.html").resolve(), 360)
    assert page.inner_text("h1") == "Rebalancing failed"
    assert page.locator(".chart .point").count() == 2 * len(names)
    assert set(names) < set(page.locator("td.name").all_inner_texts())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert "'=1+1" in Path("o/weights.csv").read_text()
