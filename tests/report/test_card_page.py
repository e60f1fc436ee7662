"""The fullest cards print on two pages, fit a phone, and keep the user's words as text."""

import re
from pathlib import Path

import pytest

from fairgain.data.schema import Numbers, Schema, Target
from fairgain.privacy.guarantee import Guarantee
from fairgain.release.card.page import write_card
from fairgain.release.quality import Estimate, Figures, Quality
from fairgain.release.saved import About
from fairgain.release.training import FROM_DATA

MARKUP = "<img src=x onerror=alert(1)>"


def long_names(count):
    """W is the widest letter."""
    return [MARKUP, *(f"{'W' * 150}{number}" for number in range(1, count))]


def write_fullest_card(folder, classes):
    """With every warning and sentence that one model can have. No classes make a regression."""
    columns, classes = long_names(200), long_names(classes) if classes else []
    share, error = Estimate(1, 0.99, 1), Estimate(1.234e6, 1.111e6, 9.876e6)
    estimates = dict.fromkeys(("accuracy", "majority_accuracy"), share)
    if len(classes) == 2:
        estimates["auc"] = share
    if not classes:
        estimates = dict.fromkeys(("rmse", "median_error", "guess_rmse"), error)
    figures = Figures(1_234_567, estimates, dict.fromkeys(classes, share))
    groups = {(columns[1], value): figures for value in long_names(60)}
    outside = [f"the file's layout, {FROM_DATA}", "the most rows that a person has"]
    scope = Guarantee(3, 1e-5, "Gaussian noise, " * 25, 1000).scope_of_release(outside)
    about = About(
        weights="network.pt2",
        written_by="torch 2.13.0+cpu",
        label=columns[1],
        classes=classes,
        epsilon_upper=3,
        epsilon_scope=f"{scope} It holds for anyone who is not in both the table and the others.",
        quality=Quality(figures, groups, "only ranks").as_json() | {"before_defense": True},
        draws=len(classes) == 2,
        defense="flip5" if classes else None,
        shape=(200,),
        schema=Schema(
            columns=[Numbers(name=each, low=0, high=1, marks_missing=False) for each in columns],
            target=None if classes else Target(name=columns[1], low=0, high=1),
        ),
    )
    write_card(folder, about, dict.fromkeys(columns, 1 / 200))


@pytest.mark.parametrize("classes", [0, 2, 100])
def test_the_fullest_card_prints_on_two_pages(classes, visit):
    write_fullest_card(Path.cwd(), classes)
    page = visit(Path.cwd() / "card.html", 380)
    text = page.inner_text("main")
    assert MARKUP in text
    assert not page.locator("img, script, link").count()
    assert "more, which model.json lists" in text
    assert "of 60 groups" in text
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 2, paper
    # Chromium would shrink a page that is too wide, and let a figure run into the next cell.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 800})
    too_wide = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
    assert page.eval_on_selector_all("html, th, td", too_wide) == 0
