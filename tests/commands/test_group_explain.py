import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support import make_table

import fairgain
from fairgain.groups.cells import intersect
from fairgain.groups.mixtures import Mixtures
from fairgain.learners.networks.settings import DPSGD
from fairgain.studies.groups import perturbation as group_perturbation
from fairgain.studies.groups.steps import describe_steps
from fairgain.summaries import as_json

QUIET = {"workers": 1, "progress": False, "track": False}


def test_clipping_is_blamed_where_a_minority_has_long_inputs_and_the_opposite_rule():
    rng = np.random.default_rng(0)
    rare, x = rng.random(3000) < 0.05, rng.normal(size=3000)
    frame = pd.DataFrame({"kind": np.where(rare, "<b>", "common"), "a": x})
    frame = frame.assign(b=x * rare, y=(x > 0) ^ rare)
    options = {"label": "y", "group": "kind", "method": "dpsgd", "out": "o", **QUIET}
    training = {"clip": 0.03, "learning_rate": 1, "epochs": 10, "batch_size": 100}
    fairgain.run_groups(frame, settings={"optimizer": "sgd", "layers": 1}, **training, **options)
    summary = json.loads(Path("o/summary.json").read_text(), parse_constant=pytest.fail)
    found = summary["explanation"]
    assert "kind: <b> (only 15 test rows) loses most" in found["why"]
    assert "through clipping" in found["why"]
    assert "inputs" in found["why"]
    page = Path("o/report.html").read_text()
    assert "kind: &lt;b&gt; (only 15 test rows) loses most" in page
    assert "kind=<b>" not in page

    excess = found["excess_risk"]["dpsgd"]
    rare, common = excess["groups"].values()
    assert rare["excess_risk"] > excess["excess_risk"] > common["excess_risk"] > 0
    assert excess["gap"] == pytest.approx(rare["excess_risk"] - excess["excess_risk"])
    rare, common = found["step"]["groups"].values()
    assert rare["others"]["clip_risk"] == pytest.approx(common["clip_risk"])
    assert (rare["theorem_4"], common["theorem_4"]) == ("holds", "fails")
    assert common["theorem_3"] == "inconclusive"

    linear = found["output_perturbation"]
    assert linear["epsilon_upper"] == pytest.approx(summary["results"][1]["epsilon_upper"], 1e-3)
    for group in linear["groups"].values():
        assert abs(group["measured"] - group["predicted"]) < 3 * group["measured_se"]
        assert abs(group["gap_measured"] - group["gap_predicted"]) < 3 * group["gap_measured_se"]


@pytest.mark.parametrize(
    ("method", "reason"), [("clip-only", "no private network"), ("dpsgd-f", "too many")]
)
def test_what_cannot_be_explained_says_why(method, reason, monkeypatch):
    monkeypatch.setattr(group_perturbation, "_MOST_VALUES", 10)
    options = {"label": "income", "group": "job", "epochs": 1, "runs": 1, "out": "o", **QUIET}
    found = fairgain.run_groups(make_table(), method=method, **options).summary["explanation"]
    assert found["step"] is None
    assert "not run" in found["why"]
    assert found["excess_risk"][method]["groups"]["job=cook"]["excess_risk_se"] is None
    assert reason in found["output_perturbation"]["skipped"]
    assert reason in Path("o/report.html").read_text()


@pytest.mark.parametrize(("variance", "epochs"), [(0, [1]), (1, [])])
def test_theorem_3_needs_room_for_error_and_what_is_missing_is_null(variance, epochs):
    """With equal shares and C = 1, a norm of 11 is needed against a norm of 1."""
    shape = (1, 2, 2)
    observed = dict.fromkeys(["input_norm", "boundary_distance", "uncertainty"], np.ones(shape))
    observed |= dict.fromkeys(["clip_risk", "noise_risk", "hessian_trace"], np.full(shape, np.nan))
    observed["gradient_sketch"] = np.array([12.0, 1, 10, 1]).reshape(*shape, 1)
    observed |= {"gradient_variance": np.full(shape, [variance, 0]), "epochs": np.array([[1, 2]])}
    runs = SimpleNamespace(observed={f"step.{key}": each for key, each in observed.items()})
    cells = intersect({"kind": np.array(["a", "b"]), "all": np.array(["x", "x"])})
    trained = SimpleNamespace(runs=runs, learner=DPSGD())
    groups = as_json(describe_steps(trained, Mixtures.of(cells, np.arange(2)), 0.95).groups)
    json.dumps(groups, allow_nan=False)
    assert groups["kind=a"]["theorem_3_epochs"] == epochs
    assert groups["kind=a"]["clip_risk"] is groups["kind=a"]["theorem_4"] is None
    assert groups["all=x"]["others"]["input_norm"] is None
