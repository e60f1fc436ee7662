from pathlib import Path

import pytest
from support import make_table

import fairgain
from fairgain.report.groups import wording


def test_groups_stay_text_and_the_page_fits_a_phone(visit):
    frame = make_table().replace({"cook": "<img src=x onerror=alert(1)>"})
    options = {"label": "income", "epochs": 2, "runs": 2, "workers": 1, "progress": False}
    fairgain.run_groups(frame, group="job", method="dpsgd", out="o", track=False, **options)
    page = visit(Path("o/report.html").resolve(), 360)
    assert "job: <img src=x onerror=alert(1)>" in page.locator("td.name").all_inner_texts()
    assert page.locator(".chart .main-svg .cartesianlayer").count() == 2 + 2 * 2
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_long_names_wrap_and_signs_read_right(visit, print_out):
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
    print_out(page)
    costs = {"privacy_cost": -0.023, "privacy_cost_low": -0.04, "privacy_cost_high": 0.01}
    assert wording.loses(costs) == "gains 2.3 [-1.0, 4.0]"


def test_a_model_that_only_guesses_shows_nobody_to_be_spared(capsys):
    options = {"label": "income", "epochs": 1, "runs": 2, "workers": 1, "progress": False}
    frame = make_table().assign(income=["low"] * 380 + ["high"] * 20)
    result = fairgain.run_groups(
        frame, group="job", method="dpsgd", out="o", track=False, **options
    )
    assert any("(non-private" in note for note in result.summary["notes"])
    result._print(Path("o"))
    for text in (capsys.readouterr().out, Path("o/report.html").read_text()):
        assert "Even without privacy, the model is no better than guessing" in text
        assert "no group" not in text


def summary_of(**costs):
    """Each group is (test rows, cost, half of its interval), in points."""
    groups = {
        name: {
            "size": size,
            "small": size < 50,
            "privacy_cost": cost / 100,
            "privacy_cost_low": (cost - reach) / 100,
            "privacy_cost_high": (cost + reach) / 100,
        }
        for name, (size, cost, reach) in costs.items()
    }
    entry = {"method": "dpsgd", "confidence": 0.95, "gap_without_small": 0.02, "groups": groups}
    baseline = {"method": "non-private", "accuracy": 0.8}
    return {"data": [{"majority_accuracy": 0.7}], "results": [baseline, entry]}


@pytest.mark.parametrize(
    ("costs", "finding"),
    [
        ({"a": (500, 9, 2), "b": (500, 1, 2)}, "a loses most: 9.0 points of accuracy"),
        ({"a": (500, 3, 2), "b": (500, 2, 1)}, "a loses 3.0 points of accuracy, but not clearly"),
        ({"a": (60, 9, 12), "b": (500, 2, 1)}, "b loses 2.0 points of accuracy, but not clearly"),
        ({"a": (500, 1, 2), "b": (500, -1, 2)}, "no group clearly loses accuracy"),
        ({"a": (500, 1, 2), "b": (500, 0, 2), "c": (9, 30, 40)}, "no group that is large enough"),
        ({"a": (500, 3, 2), "b": (500, 1, 2), "c": (47, 63, 21)}, "c (only 47 test rows) loses 63"),
    ],
)
def test_the_headline_claims_what_the_intervals_show(costs, finding):
    assert wording.headline(summary_of(**costs)).startswith(f"Under dpsgd, {finding}")


@pytest.mark.parametrize(
    ("others", "cost", "named"), [(2, 36, True), (19, 36, False), (19, 63, True)]
)
def test_a_small_group_is_named_if_it_stands_out_among_so_many(others, cost, named):
    """Its interval of ±21 is ±25.7 among 3 groups, and ±32.4 among 20. The others' reach 5."""
    large = {f"g{number}": (500, 3, 2) for number in range(others)}
    sentence = wording.who_pays(summary_of(few=(47, cost, 21), **large)["results"][1])
    assert (f"few (only 47 test rows) loses {cost}.0 [" in sentence) == named
    assert "Small groups aside, the gap is 2.0 points" in sentence
