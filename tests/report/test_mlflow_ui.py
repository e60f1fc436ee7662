"""The links that `fairgain ui` prints, in Chromium."""

import os
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from itertools import takewhile
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.dummy import DummyClassifier
from support import environment, make_table, run

import fairgain
from fairgain.tracking.runs import _copy_page

TRACES = "chart => chart.data"


@contextmanager
def served():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["fairgain", "ui", "--port", str(port)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, env=environment(), start_new_session=True, **options) as server:
        try:
            lines = takewhile(lambda line: "http" in line, server.stdout)
            links = [re.search(r"http://\S+", line)[0] for line in lines]
            while server.poll() is None:
                with suppress(OSError), build_opener(ProxyHandler({})).open(links[0]):
                    break
                time.sleep(0.5)
            yield links
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def test_the_links_show_the_charts_the_commit_and_the_report(browser):
    run("git", "init")
    run("git", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "--allow-empty", "-m", "a")
    commit = run("git", "rev-parse", "HEAD").stdout
    options = {"label": "income", "games": 60, "users": 20, "select": "random", "workers": 1}
    options |= {"learner": ["small-fc", "dpboost", DummyClassifier()], "budget": 50}
    options |= {"sigma": [0.05, 0.1, 300], "defense": "round1", "train_size": 60, "epochs": 60}
    found = fairgain.run_audit(make_table(), out="o", progress=False, **options).results
    meaningful = found.query("leak_detected").dropna(subset="unfairness")
    shown = meaningful.query("level_name == 'sigma'")
    assert 2 <= len(shown) < 6
    with (
        served() as links,
        browser.new_context(viewport={"width": 1600, "height": 1000}) as context,
    ):
        assert all("workflowType=machine_learning" in link for link in links)
        _, own_chart, of_sigma, of_budget = links
        assert "fairgain-total_budget" in of_budget
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.route("**", lambda r: r.continue_() if "//localhost:" in r.request.url else r.abort())
        page.goto(of_sigma)
        page.get_by_text("Settings and defenses").wait_for()
        check_mlflows_chart(page, shown)

        page.goto(own_chart)
        frame = page.frame_locator("iframe")
        page.get_by_role("tab", name="Overview").click()
        page.get_by_text(commit[:7]).wait_for()
        report = page.get_by_text("Its report").get_attribute("href")
        page.go_back()
        check_own_chart(frame, meaningful)

        page.go_forward()
        page.get_by_text("Its report").wait_for()
        page.goto(own_chart.partition("#")[0] + report)
        frame.locator("a[href='#limits']").first.click()
        expect(frame.locator("#limits")).to_be_in_viewport()


def test_a_logged_page_says_where_the_pages_that_it_links_to_are(visit, tmp_path):
    (tmp_path / "report.html").write_text('<body><a href="after/report.html">after</a></body>')
    _copy_page(tmp_path / "report.html", tmp_path / "logged.html")
    page = visit(tmp_path / "logged.html")
    page.get_by_role("link").click()
    assert page.url.endswith("logged.html")
    shown = page.get_by_role("link").evaluate("a => getComputedStyle(a, '::after').content")
    assert "after/report.html" in shown


def check_mlflows_chart(page, shown):
    traces = page.locator(".js-plotly-plot:has(.scatterlayer .point)").first.evaluate(TRACES)
    drawn = sorted([x, y] for trace in traces for x, y in zip(trace["x"], trace["y"], strict=True))
    expected = sorted(shown[["level", "unfairness"]].to_numpy().tolist())
    assert np.array(drawn) == pytest.approx(np.array(expected))
    # The legend names every run that is listed.
    page.get_by_text(re.compile(rf"^{len(shown)} matching runs")).wait_for()


def check_own_chart(frame, meaningful):
    frame.locator(".scatterlayer .point").first.wait_for()
    charts = frame.get_by_role("img", name="Unfairness").all()
    traces = [trace for chart in charts for trace in chart.evaluate(TRACES)]
    assert "dpboost" in set(meaningful["learner"])
    drawn = sorted(y for trace in traces for y in trace["y"])
    assert drawn == pytest.approx(sorted(meaningful["unfairness"]), rel=1e-3)
    colours = {(trace["name"], trace["marker"]["color"]) for trace in traces}
    assert len(colours) == len({colour for _, colour in colours}) == 2
