"""The saved view in which MLflow's UI compares settings and defenses.

MLflow's own comparison draws a missing value as the largest, and cuts labels to ten characters.
"""

import json
from typing import Any

_NAME = "fairgain"
UNFAIRNESS = "unfairness_if_leak"
"""The metric that a run has only if its unfairness means something."""
_PARAMS = ("learner", "level", "defense", "remedy", "attack", "games")
_METRICS = (UNFAIRNESS, "mean_risk", "mean_gain", "accuracy", "epsilon_upper")


def comparison_tag() -> tuple[str, str]:
    """The experiment's tag, as the UI's Share button writes it."""
    charts = [
        _against_sigma(UNFAIRNESS),
        _against_sigma("mean_risk"),
        {"type": "BAR", "metricKey": UNFAIRNESS},
    ]
    section = {"uuid": _NAME, "name": "Settings and defenses", "display": True, "isReordered": True}
    shared = {"metricSectionId": _NAME, "deleted": False, "isGenerated": False}
    state = {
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
    return f"mlflow.sharedViewState.{_NAME}", json.dumps(state)


def comparison_address(experiment: str) -> str:
    return f"#/experiments/{experiment}/runs?viewStateShareKey={_NAME}&compareRunsMode=CHART"


def _against_sigma(metric: str) -> dict[str, Any]:
    x, y = ({"type": "METRIC", "key": key} for key in ("sigma", metric))
    return {"type": "SCATTER", "xaxis": x, "yaxis": y}
