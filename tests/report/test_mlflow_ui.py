"""The link that `fairgain ui` prints, in Chromium."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from support import environment, make_table

import fairgain


@contextmanager
def served():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["fairgain", "ui", "--port", str(port)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, env=environment(), start_new_session=True, **options) as server:
        try:
            link = next(line for line in server.stdout if "Compare" in line).split()[-1]
            while server.poll() is None:
                with suppress(OSError), build_opener(ProxyHandler({})).open(link):
                    break
                time.sleep(0.5)
            yield link
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def test_the_link_compares_only_what_has_a_meaning(browser):
    options = {"label": "income", "games": 60, "users": 20, "select": "random", "workers": 1}
    options |= {"learner": ["small-fc", "dpboost", DummyClassifier()], "budget": 50}
    options |= {"sigma": [0.05, 0.1, 300], "defense": "round1", "train_size": 60, "epochs": 60}
    found = fairgain.run_audit(make_table(), out="o", progress=False, **options).results
    shown = found.query("leak_detected and level_name == 'sigma'").dropna(subset="unfairness")
    assert 2 <= len(shown) < 6
    with served() as link, browser.new_context(viewport={"width": 1600, "height": 1000}) as context:
        page = context.new_page()
        page.route("**", lambda r: r.continue_() if "//localhost:" in r.request.url else r.abort())
        page.goto(link)
        page.get_by_text("Settings and defenses").wait_for(timeout=120_000)
        chart = page.locator(".js-plotly-plot:has(.scatterlayer .point)").first
        points = chart.evaluate("chart => chart.data.flatMap(t => t.x.map((x, n) => [x, t.y[n]]))")
    drawn = sorted(point for point in points if None not in point)
    expected = sorted(shown[["level", "unfairness"]].to_numpy().tolist())
    assert np.array(drawn) == pytest.approx(np.array(expected))
