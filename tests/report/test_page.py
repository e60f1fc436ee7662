"""The page as a reader uses it, in Chromium."""

from pathlib import Path

import numpy as np
import pytest
from jinja2 import ChoiceLoader, DictLoader, PackageLoader

from fairgain.report import grid, plotting, rendering
from fairgain.studies.audit.result import load_result
from fairgain.studies.result import save_result

HOSTILE = ["<script>alert(1)</script>", "=1+1", "</template><img src=x>", "<b>&lt;%{x}", "007"]
SHIFTS = np.linspace(3, 0, 30)
SETTINGS = [("people", "small-fc", 0.1, 42967.5), ("people", "small-fc", 0.7, 12.5)]


def column(page, section, header):
    headers = page.locator(f"{section} th").all_text_contents()
    return page.locator(f"{section} td:nth-child({headers.index(header) + 1})").all_text_contents()


def sort(page, header):
    page.locator("#users").get_by_role("button", name=header, exact=False).first.click()


def hover(page, user):
    """Moves the mouse to where the user's own risk and gain lie on the axes."""
    chart = page.locator("#deals .chart").first
    chart.scroll_into_view_if_needed()
    x, y = chart.evaluate(
        """({_fullLayout: {xaxis, yaxis}}, [x, y]) =>
            [xaxis._offset + xaxis.d2p(x), yaxis._offset + yaxis.d2p(y)]""",
        [user["risk"], 100 * user["gain"]],
    )
    chart.hover(position={"x": x, "y": y})
    return chart.locator(".hovertext tspan.line").filter(has_text="user").text_content()


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_users_start_worst_first_and_sort_as_numbers(audit, show):
    ages = [str(age) for age in np.arange(30) * 7 % 30 * 50 - 200.5]
    result = audit(SHIFTS, about={"value:balance": ages})
    page = show(result)
    assert column(page, "#users", "User") == result.users.sort_values("d")["user"].tolist()
    assert page.locator("#users tbody tr:visible").count() == 15
    page.get_by_role("button", name="Show all").click()
    assert page.locator("#users tbody tr:visible").count() == 30
    assert page.locator("#users .scroll:focus").count() == 1
    page.locator("#users tbody tr").last.scroll_into_view_if_needed()
    frame, heading = (page.locator(f"#users {e}").first.bounding_box() for e in (".scroll", "th"))
    assert heading["y"] == pytest.approx(frame["y"], abs=2)

    sort(page, "balance")
    assert column(page, "#users", "balance") == sorted(ages, key=float)
    sort(page, "balance")
    assert column(page, "#users", "balance") == sorted(ages, key=float, reverse=True)
    assert page.locator("#users th[aria-sort=descending]").text_content() == "balance"
    sort(page, "User")
    assert column(page, "#users", "User") == [f"u{number}" for number in range(30)]


def test_hostile_names_stay_text_everywhere(audit, show):
    name = HOSTILE[2] + "'\"" + HOSTILE[0]
    result = audit(
        [3, 2.5, 2, 1.5, 1],
        users=HOSTILE,
        settings=[(name, name, 0.1, 0.5), (name, name, 0.7, 9)],
        about={f"group:{name}": HOSTILE, "value:<i>": HOSTILE},
    )
    save_result(result, Path("saved"))
    page = show(load_result(Path("saved")))
    for user in result.users.head(5).to_dict("records"):
        page.mouse.move(0, 0)
        page.locator(".hovertext").wait_for(state="detached")
        assert hover(page, user) == f"user {user['user']}"
    for section, header in [("#users", "User"), ("#users", "<i>"), ("#groups", "Group")]:
        assert sorted(column(page, section, header)) == sorted(HOSTILE)
    assert HOSTILE[0] in page.locator("#at-risk").inner_text()
    assert page.title() == f"Privacy audit of {name}"
    assert page.locator("img, main script:not([type])").count() == 0


def test_pickers_move_together_and_show_the_chosen_result(audit, show):
    result = audit(SHIFTS, settings=SETTINGS, attacks=("lira", "rmia"), defenses=("none", "top1"))
    page = show(result)
    page.locator("#users select[name=setting]").select_option(label="small-fc on people, σ = 0.7")
    page.locator("#deals select[name=attack]").select_option("rmia")
    chosen = result.users.query("level == 0.7 and attack == 'rmia' and defense == 'none'")
    assert column(page, "#users", "Estimated risk") == [
        f"{r:.2f}" for r in chosen.sort_values("d")["risk"]
    ]
    assert page.locator("#defenses select[name=attack]").input_value() == "rmia"
    assert "σ = 0.7, rmia attack, no defense" in page.locator("#deals .about").inner_text()
    assert column(page, "#defenses", "Change in δ̂") == ["–", "no meaning"]

    page.locator("#users select[name=defense]").select_option("top1")
    assert set(column(page, "#users", "Estimated risk")) == {"0.00"}
    assert "the ranking of users mean nothing" in page.locator("#users .caution").inner_text()


def test_a_defense_that_one_data_set_skipped_is_said_to_be_missing(audit, show):
    settings = [("a", "fc", 0.1, 9), ("b", "fc", 0.1, 9)]
    result = audit(SHIFTS, settings=settings, defenses=("none", "top1"))
    result.summary["results"].pop()
    page = show(result)
    page.locator("#users select[name=setting]").select_option(label="fc on b, σ = 0.1")
    page.locator("#users select[name=defense]").select_option("top1")
    assert page.locator("#users .shown").inner_text() == "This combination was not run."


def test_own_columns_appear_only_where_they_hold_something(audit, show):
    about = {"group:sex": ["f"] * 21 + ["m"] * 9, "value:elsewhere": [np.nan] * 30}
    page = show(audit(SHIFTS, about=about))
    assert page.locator("#users th").all_text_contents()[-2:] == ["Separation", "sex"]
    assert column(page, "#groups", "Users") == ["21", "9 (small)"]


def test_the_filter_goes_by_the_starts_of_words_and_prefers_whole_cells(audit, show):
    kinds = ["Male"] * 2 + ["Female"] * 3 + ["male nurse"] * 4 + ["ex-nurse"] * 5 + ["a>50K"] * 6
    page = show(audit(SHIFTS, about={"value:kind": kinds + ["émale"] * 7 + ["u1"] * 3}, games=20))
    expected = {"male": 2, "mal": 6, "fem": 3, "nurse": 9, "urse": 0, ">50": 6, "u1": 1, "": 15}
    for text, count in expected.items():
        page.locator("#users input").fill(text)
        assert page.locator("#users tbody tr:visible").count() == count, text


def test_a_user_who_stands_out_in_one_result_only_is_doubted(audit, show):
    result = audit(SHIFTS, attacks=("loss", "lira"))
    result.summary["results"][1] |= {"max_risk_overall": 0.0, "max_risk_overall_user": None}
    page = show(result)
    assert page.locator("#users .caution").count() == 0
    page.locator("#users select[name=attack]").select_option("lira")
    assert "may be false alarms" in page.locator("#users .caution").inner_text()


def test_charts_follow_the_window_even_through_a_collapse(audit, show):
    page = show(audit(SHIFTS))
    for width in (1, 500):
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate("dispatchEvent(new Event('resize'))")
    room = page.locator("#deals .chart").first.bounding_box()["width"]
    assert page.locator("#deals .main-svg").first.bounding_box()["width"] == room < 500


MANY = [(data, "fc", level, 9 / level) for data in "abc" for level in (0.1, 0.3, 0.5, 0.7)]
SHAPES = {
    "many results": (
        SHIFTS,
        {
            "settings": MANY,
            "defenses": ("none", "top1", "round1", "round2", "temp5", "temp20"),
            "attacks": ("loss", "lira", "rmia"),
            "games": 100,
        },
    ),
    "many users": (np.linspace(0, 3, 1000), {"games": 100}),
    "long names": ([3, 2, 1], {"users": [c * 200 for c in "abc"]}),
    "many values": (SHIFTS, {"about": {f"value:v{n}": ["United-States"] * 30 for n in range(30)}}),
    "no claim": (SHIFTS, {"settings": [("people", "xgboost", None, None)]}),
    "played elsewhere": (SHIFTS, {"settings": [("outcomes", None, None, None)]}),
    "undefined": (np.zeros(2), {"settings": SETTINGS, "games": 8}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_audit_fits_a_phone_and_paper(audit, show, print_out, shape):
    shifts, options = SHAPES[shape]
    page = show(audit(shifts, **options), width=360)
    assert not overflows(page)
    assert page.locator(".scroll").evaluate_all("all => all.every(e => e.scrollWidth <= 360)")
    assert page.locator(".chart").count() == page.locator(".chart:has(.cartesianlayer)").count() > 2
    assert not {"None", "nan", "NaN", "null"} & set(page.locator("main").inner_text().split())

    print_out(page)
    assert page.locator("select:visible").count() == 0
    assert page.locator("#deals .main-svg").first.bounding_box()["width"] == 680


def test_another_report_can_share_the_look(visit, tmp_path, monkeypatch):
    other = """{% extends "base.html" %}{% from "macros.html" import chart, table %}
        {% block title %}Other{% endblock %}
        {% block content %}{{ chart(figure, "Costs") }}{{ table(rows, "Costs") }}{% endblock %}"""
    loaders = [DictLoader({"other.html": other}), PackageLoader("fairgain.report")]
    monkeypatch.setattr(rendering, "PackageLoader", lambda _: ChoiceLoader(loaders))
    costs = [{"cost": cost} for cost in (1200, None, -3, 40)]
    rendering.render(
        "other.html",
        tmp_path / "other.html",
        figure=plotting.figure([{"y": [1, 2]}], plotting.axis(), plotting.axis(), 200),
        rows=grid.tabulate(costs, [grid.numbers("Cost", "cost")]),
    )
    page = visit(tmp_path / "other.html")
    page.locator("th button").press("Enter")
    assert column(page, "main", "Cost") == ["-3.00", "40.00", "1,200.00", "–"]
    assert page.locator(".chart .point").count() == 2


def test_anyone_can_be_found_and_the_verdict_leads_to_them(audit, show):
    result = audit(SHIFTS, settings=SETTINGS)
    page, rows = show(result), "#users tbody tr:visible td:first-child"
    last = column(page, "#users", "User")[-1]
    page.locator("#users input").fill(last.upper())
    assert page.locator(rows).all_text_contents() == [last]
    page.locator("#users select[name=setting]").select_option("1")
    page.locator("#at-risk a").last.click()
    entry = result.summary["results"][0]
    assert page.locator(rows).all_text_contents() == [entry["max_risk_overall_user"]]
    shown = page.locator("#users tbody tr:visible td").nth(2).text_content()
    assert f"risk of at least {shown}:" in " ".join(page.locator("#at-risk").inner_text().split())
    assert float(shown) <= entry["certified_ceiling"]

    assert page.url.endswith("?setting=0&attack=loss&defense=none#users")
    page.go_back()
    assert page.url.endswith("?setting=1")
    assert "σ = 0.7" in page.locator("#users .about").inner_text()
    assert page.locator(rows).count() == 15
    page.go_forward()
    assert "σ = 0.1" in page.locator("#users .about").inner_text()
    assert page.locator(rows).all_text_contents() == [entry["max_risk_overall_user"]]
    page.get_by_role("link", name="Levels", exact=True).click()
    page.locator("#users select[name=setting]").select_option("1")
    page.go_back()
    assert page.locator("#deals select[name=setting]").input_value() == "0"


def test_the_address_keeps_the_chosen_setting(audit, show, browser):
    page = show(audit(SHIFTS, settings=SETTINGS, defenses=("none", "top1")))
    page.locator("#users select[name=setting]").select_option("1")
    page.locator("#users select[name=defense]").select_option("top1")
    with browser.new_context(offline=True) as context:
        (again := context.new_page()).goto(page.url)
        assert "σ = 0.7, loss attack, defense top1" in again.locator("#users .about").inner_text()


def test_a_lone_detection_is_doubted_where_it_is_shown(audit, show):
    result = audit(np.zeros(60), settings=SETTINGS, attacks=("loss", "lira"))
    result.summary["results"][0] |= {"leak_detected": True, "leak_p_value": 0.04}
    page = show(result)
    assert column(page, "#levels", "Leak")[0] == "detected, may be chance"
    assert "may be a false alarm" in page.locator("#deals .caution").inner_text()


@pytest.mark.parametrize(
    ("shifts", "claim", "heading", "step"),
    [
        (SHIFTS, 50, "An attacker can learn", "calibrate"),
        (SHIFTS, 0.1, "is contradicted", "Check the clipping"),
        (np.full(100, 0.15), 50, "signs of a leak", "Play more games"),
        (np.zeros(60), 50, "No leak was detected", "Play more games"),
    ],
)
def test_each_kind_of_verdict_gives_a_next_step(audit, show, shifts, claim, heading, step):
    page = show(audit(shifts, settings=[("people", "fc", 0.1, claim)]), width=390)
    assert heading in page.locator("h1").inner_text()
    assert step in page.locator("#next").inner_text()
    assert not overflows(page)
