from pathlib import Path

from support import make_table

import fairgain
from fairgain.report import wording


def test_groups_stay_text_and_the_page_fits_a_phone(visit):
    frame = make_table().replace({"cook": "<img src=x onerror=alert(1)>"})
    options = {"label": "income", "epochs": 2, "runs": 2, "workers": 1, "progress": False}
    fairgain.run_groups(frame, group="job", method="dpsgd", out="o", track=False, **options)
    page = visit(Path("o/report.html").resolve(), 360)
    assert "job: <img src=x onerror=alert(1)>" in page.locator("td.name").all_inner_texts()
    assert page.locator(".chart .main-svg .cartesianlayer").count() == 2 + 2 * 2
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_long_names_wrap_and_signs_read_right(visit):
    frame = make_table().replace({"cook": "c" * 500, "high": ">50K"})
    options = {"label": "income", "epochs": 2, "runs": 2, "workers": 1, "progress": False}
    group = {"j" * 600: frame.pop("job")}
    fairgain.run_groups(
        frame.assign(**group),
        group=[*group, "income"],
        method="dpsgd",
        out="o",
        track=False,
        **options,
    )
    page = visit(Path("o/report.html").resolve())
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280
    assert "income: >50K" in (text := page.locator("main").inner_text())
    assert "income=>" not in text
    costs = {"privacy_cost": -0.023, "privacy_cost_low": -0.04, "privacy_cost_high": 0.01}
    assert wording.loses(costs) == "gains 2.3 [-1.0, 4.0]"
