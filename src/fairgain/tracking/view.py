"""Addresses in MLflow's UI, and the saved views in which it compares settings and defenses.

MLflow's own comparison draws a missing value as the largest, and cuts labels to ten characters.
"""

import json
from collections.abc import Iterable
from typing import Any

UNFAIRNESS = "unfairness_if_leak"
"""The metric that a run has only if its unfairness means something."""
_MODE = "workflowType=machine_learning"
"""Without it the UI opens in its mode for GenAI, which hides the runs and the registry."""
HOME = f"#/experiments?{_MODE}"
_NAME = "fairgain"
_VIEW_TAG = "mlflow.sharedViewState."
_PARAMS = ("learner", "level", "defense", "remedy", "attack", "models", "games")
_METRICS = (UNFAIRNESS, "mean_risk", "mean_gain", "accuracy", "epsilon_upper")


def file_address(experiment: str, run: str, file: str) -> str:
    return f"#/experiments/{experiment}/runs/{run}/artifacts/{file}?{_MODE}"


def view_tag(level_name: str) -> tuple[str, str]:
    """Return the experiment's tag for one kind of level, as the UI's Share button writes it."""
    charts = [
        _scatter(level_name, UNFAIRNESS),
        _scatter(level_name, "mean_risk"),
        {"type": "BAR", "metricKey": UNFAIRNESS},
    ]
    section = {"uuid": _NAME, "name": "Settings and defenses", "display": True, "isReordered": True}
    shared = {"metricSectionId": _NAME, "deleted": False, "isGenerated": False}
    state = {
        # A chart's legend names every listed run, drawn or not.
        "searchFilter": f"metrics.{level_name} > 0 and metrics.{UNFAIRNESS} >= 0",
        "orderByKey": f"metrics.`{UNFAIRNESS}`",
        "orderByAsc": False,
        "selectedColumns": [f"params.`{name}`" for name in _PARAMS]
        + [f"metrics.`{name}`" for name in _METRICS],
        "runsHiddenMode": "SHOW_ALL",
        "compareRunSections": [section],
        "isAccordionReordered": True,  # Or the sections are sorted by name.
        "compareRunCharts": [
            chart | shared | {"uuid": f"{_NAME}-{place}"} for place, chart in enumerate(charts)
        ],
    }
    # Links that users have kept name the view of σ without its level.
    key = _NAME if level_name == "sigma" else f"{_NAME}-{level_name}"
    return _VIEW_TAG + key, json.dumps(state)


def view_addresses(experiment: str, tags: Iterable[str]) -> dict[str, str]:
    """Return the address of each view among an experiment's tags, by the name of its level."""
    addresses = {}
    for tag in sorted(tags):
        if tag.startswith(_VIEW_TAG + _NAME):
            key = tag.removeprefix(_VIEW_TAG)
            level_name = key.partition("-")[2] or "sigma"
            query = f"viewStateShareKey={key}&compareRunsMode=CHART&{_MODE}"
            addresses[level_name] = f"#/experiments/{experiment}/runs?{query}"
    return addresses


def _scatter(x: str, y: str) -> dict[str, Any]:
    xaxis, yaxis = ({"type": "METRIC", "key": key} for key in (x, y))
    return {"type": "SCATTER", "xaxis": xaxis, "yaxis": yaxis}
