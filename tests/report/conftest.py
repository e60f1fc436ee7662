import os
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from support import gaussian_games

from fairgain.audit.analysis import analyze
from fairgain.audit.bounds import largest_risk
from fairgain.audit.config import AnalysisConfig
from fairgain.audit.fairness import mismatch
from fairgain.audit.synthetic import validate
from fairgain.privacy.guarantee import NO_GUARANTEE, Claimed, Guarantee
from fairgain.report.audit.page import write_page
from fairgain.studies.audit.entry import describe
from fairgain.studies.audit.result import collect_result
from fairgain.studies.audit.summary import AuditedLearner, ImportedFacts, Names, PlayedFacts
from fairgain.studies.usefulness import Utility

DATA = {"femnist": ("image", 10), "celeba": ("image", 2), "adult": ("table", 2)}
DATA["texas"] = ("table", 2)
LEVELS = {
    "dpboost": ("total_budget", [5, 100, 10, 50]),
    "dp-xgboost": ("dp_epsilon_per_tree", [0.1, 1, 10, 100]),
    "xgboost": (None, [None]),
}
NETWORK = ("sigma", [0.7, 0.1, 0.5, 0.3])
PAIRS = [
    *((data, learner) for data in ("femnist", "celeba") for learner in ("convnet", "resnet18")),
    *((data, learner) for data in ("adult", "texas") for learner in ("fc", *LEVELS)),
]


def simulate(pairs=PAIRS):
    """A summary and its users, with levels out of order.

    A budget of 10 or less does not leak, and at a budget of 0.1 δ̂ is undefined.
    """
    rng = np.random.default_rng(0)
    entries, tables = [], []
    for dataset, learner in pairs:
        level_name, levels = LEVELS.get(learner, NETWORK)
        for level in levels:
            scale = 1 if level is None else 0.1 / level if level_name == "sigma" else level / 200
            risk = rng.exponential(scale, 100) * (rng.random(100) < 0.6) * (scale > 0.001)
            gain = risk * rng.uniform(0, 0.2, 100) + rng.normal(0, 0.01, 100)
            for defense, kept in {"none": 1, "round1": rng.random(100), "temp5": 1}.items():
                names = {"dataset": dataset, "learner": learner, "level": level}
                names |= {"defense": defense, "attack": "loss"}
                d = mismatch(risk * kept, gain) if risk.any() else np.nan
                columns = {"user": list(map(str, range(100))), "risk": risk * kept, "gain": gain}
                tables.append(pd.DataFrame(names | columns | {"d": d}).astype({"level": float}))
                facts = {"level_name": level_name, "leak_detected": scale > 0.05}
                facts |= {"epsilon_upper": 9, "max_risk_overall": 0, "exceeds_claim": False}
                facts |= {"accuracy": 0.7 + 0.1 * scale, "sd_accuracy": 0.02}
                facts |= {"auc": rng.uniform(0.8, 0.83) + 0.08 * scale, "sd_auc": 0.01}
                entries.append(names | facts | _findings(risk, risk * kept, gain))
    data = [
        {"dataset": name, "kind": kind, "classes": list(range(classes))}
        for name in dict.fromkeys(dataset for dataset, _ in pairs)
        for kind, classes in [DATA.get(name, ("table", 2))]
    ]
    return {"data": data, "results": entries}, pd.concat(tables, ignore_index=True)


def _findings(before, risk, gain):
    found = {}
    for key, values in {"risk": risk, "gain": gain, "risk_change": risk - before}.items():
        found |= {f"mean_{key}": values.mean(), f"sd_{key}": values.std()}
    now, then = (abs(mismatch(r, gain)).max() if r.any() else None for r in (risk, before))
    for key, value in {"unfairness": now, "unfairness_change": now and now - then}.items():
        found |= {key: value, f"{key}_interval": now and [value - 0.4, value + 0.5]}
    return found


@pytest.fixture
def study():
    return simulate


@pytest.fixture(scope="session")
def synthetic():
    return validate(np.random.default_rng(0))


def simulate_audit(
    shifts,
    *,
    settings=(("people", "small-fc", 0.1, 50.0),),
    defenses=("none",),
    attacks=("loss",),
    users=None,
    about=None,
    games=400,
    **gates,
):
    """The result of Gaussian games. A setting is (data set, learner, σ, claimed ε).

    User i's score is `shifts[i]` higher when they are in, and less so as σ grows. Users at even
    positions gain nothing. Attacks are alike, and every defense hides everything.
    """
    rng, options = np.random.default_rng(0), AnalysisConfig(**gates)
    users = users or [f"u{number}" for number in range(len(shifts))]
    analyses, parts = len(settings) * len(defenses) * len(attacks), []
    for dataset, learner, level, claim in settings:
        played = gaussian_games(rng, np.asarray(shifts) * 0.1 / (level or 0.1), games)
        played.correct[:, ::2] = True
        hidden = replace(played, score=np.zeros_like(played.score))
        plain, blind = (analyze(o, options, seed=0, analyses=analyses) for o in (played, hidden))
        facts = _facts(learner, level, claim, games, len(users))
        for attack in attacks:
            for defense in defenses:
                seen, audit = (played, plain) if defense == "none" else (hidden, blind)
                own = Names(dataset, learner, level, defense, attack)
                parts.append(describe(own, facts, users, about or {}, seen, seen, audit, plain))
    trained = dict.fromkeys(setting[:2] for setting in settings if setting[1])
    sizes = {"rows": 9000, "train_size": 5000, "rows_left_out": 2200}
    sizes |= {"unit": "record", "most_rows": 1, "min_records": 1}
    data = [
        {"dataset": name, "sha256": "c0ffee00" * 8, "select": "spread", "notes": []} | sizes
        for name in dict(list(trained))
    ]
    learners = [AuditedLearner(a, b, {"epochs": 30}) for a, b in trained]
    return collect_result("audit", parts, options, data, learners, [])


def _facts(learner, level, claim, games, users):
    shared = {"games": games, "users": users, "delta": 1e-5, "confidence": 0.95}
    shared["risk_ceiling"] = largest_risk(games, 1e-5, 0.95)
    if not learner:
        return ImportedFacts(**shared)
    return PlayedFacts(
        level_name=level and "sigma",
        method=None,
        game="multi-sample",
        train_size=5000,
        mean_train_size=None,
        claimed=Claimed(claim),
        weighted=False,
        epsilon_unit=None,
        epsilon_scope=Guarantee(claim, 1e-5, "RDP").scope(5000) if claim else NO_GUARANTEE,
        utility=Utility(accuracy=0.85 - (level or 0) / 20, auc=0.9 - (level or 0) / 10),
        epsilon_declared=False,
        key="0123456789abcdef",
        **shared,
    )


@pytest.fixture(scope="session")
def audit():
    return simulate_audit


# Playwright runs an event loop in this thread, which must be gone before other packages' tests.
@pytest.fixture(scope="module")
def browser():
    # The shell builds no window around a page, which would take as long as the page itself.
    names = ("chromium-headless-shell", "chromium", "chromium-browser")
    chromium = next(filter(None, map(shutil.which, names)), None)
    if not chromium:
        give_up = pytest.fail if os.environ.get("FAIRGAIN_REQUIRE_CHROMIUM") else pytest.skip
        give_up("chromium is not on PATH; on Debian, apt-get install chromium-headless-shell")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Opens a file offline. A request, a dialog or a console error then fails the test."""
    context, faults = browser.new_context(offline=True), []

    def open_file(path, width=1280):
        page, address = context.new_page(), path.as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda line: line.type in ("error", "warning") and faults.append(line))
        page.on("request", lambda request: request.url != address and faults.append(request))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.goto(address)
        return page

    yield open_file
    context.close()
    assert not faults


_MISPRINTED = """tables => tables.flatMap(table => {
    const headings = [...table.tHead.rows[0].cells];
    return [...table.rows].flatMap(row => [...row.cells]).filter(cell => cell.checkVisibility())
        .filter(cell => {
            const box = cell.getBoundingClientRect(), text = document.createRange();
            const heading = headings[cell.cellIndex].getBoundingClientRect();
            const before = cell.previousElementSibling?.getBoundingClientRect().right ?? 0;
            text.selectNodeContents(cell);
            const ink = cell.textContent ? text.getBoundingClientRect() : box;
            return Math.abs(box.left - heading.left) > 1 || Math.abs(box.right - heading.right) > 1
                || box.left < before - 1 || box.right > innerWidth
                || ink.left < box.left - 1 || ink.right > box.right + 1;
        }).map(cell => `${headings[cell.cellIndex].textContent}: ${cell.textContent}`);
})"""
_FIGURES = """tables => tables.flatMap(table => [...table.tBodies[0].rows]
    .filter(row => row.checkVisibility())
    .flatMap(row => [...row.cells].slice(1).map(cell =>
        [row.cells[0], table.tHead.rows[0].cells[cell.cellIndex], cell]
            .map(each => each.textContent))))"""


@pytest.fixture
def print_out():
    """Lays a page out for A4. Every figure on the screen must be printed in its row, under its
    heading and on the paper."""

    def check(page):
        tables = page.locator("table:visible")
        on_screen = tables.evaluate_all(_FIGURES)
        page.evaluate("dispatchEvent(new Event('beforeprint'))")  # It precedes the paper's layout.
        page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins.
        page.emulate_media(media="print")
        assert on_screen
        assert sorted(tables.evaluate_all(_FIGURES)) == sorted(on_screen)
        assert tables.evaluate_all(_MISPRINTED) == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    return check


@pytest.fixture
def show(visit, tmp_path):
    def open_report(result, width=1280):
        write_page(result.summary, result.users, tmp_path / "report.html")
        return visit(tmp_path / "report.html", width)

    return open_report
