from pathlib import Path

from support import make_table

import fairgain


def test_groups_stay_text_and_the_page_fits_a_phone(visit):
    frame = make_table().replace({"cook": "<img src=x onerror=alert(1)>"})
    options = {"label": "income", "epochs": 2, "runs": 2, "workers": 1, "progress": False}
    fairgain.run_groups(frame, group="job", method="dpsgd", out="o", track=False, **options)
    page = visit(Path("o/report.html").resolve(), 360)
    assert "job=<img src=x onerror=alert(1)>" in page.locator("td.name").all_inner_texts()
    assert page.locator(".chart .main-svg .cartesianlayer").count() == 2 + 2 * 2
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
