"""Why groups lose to privacy: excess risk, the split of a step, and output perturbation."""

from typing import Any

import numpy as np

from fairgain.audit.config import Bounds
from fairgain.groups.cells import Cells
from fairgain.groups.excess import mean_and_error
from fairgain.groups.mixtures import Mixtures, finite
from fairgain.learners.methods import NON_PRIVATE, PLAIN
from fairgain.report.groups.why import why
from fairgain.studies.groups.perturbation import describe_perturbation
from fairgain.studies.groups.steps import describe_steps
from fairgain.studies.groups.trials import BestRuns
from fairgain.studies.prepare import Prepared, generator


def explain(
    prepared: Prepared,
    cells: Cells,
    trained: dict[str, BestRuns],
    entries: list[dict[str, Any]],
    audit: Bounds,
    seed: int,
) -> dict[str, Any]:
    """Return why the groups lose.

    All of it is measured on the training rows, so a group without any is left out.
    """
    mixtures = Mixtures.of(cells, prepared.split.base)
    baseline, plain = trained[NON_PRIVATE.name], trained.get(PLAIN.name)
    claims = [entry["epsilon_upper"] for entry in entries if entry["epsilon_upper"] is not None]
    found = {
        "excess_risk": {
            method: _excess_risk(baseline, each, mixtures)
            for method, each in trained.items()
            if method != NON_PRIVATE.name and each.learner.takes_steps
        },
        "step": plain and describe_steps(plain, mixtures, audit.confidence),
        "output_perturbation": describe_perturbation(
            baseline.job.data,
            mixtures,
            min(claims, default=None),
            audit.delta,
            prepared.rows_per_unit,
            generator(seed, "output perturbation"),
        ),
    }
    return {"why": why(entries, found), **found}


def _excess_risk(
    baseline: BestRuns, private: BestRuns, mixtures: Mixtures
) -> dict[str, Any] | None:
    if not all("losses" in each.runs.observed for each in (baseline, private)):
        return None
    before, after = (each.runs.observed["losses"] for each in (baseline, private))
    excess = after.mean(axis=0) - before.mean(axis=0)
    errors = np.hypot(*(mean_and_error(each @ mixtures.own.T)[1] for each in (before, after)))
    overall, own = mixtures.everyone @ excess, mixtures.own @ excess
    columns = {
        "loss": mixtures.own @ after.mean(axis=0),
        "excess_risk": own,
        "excess_risk_se": errors,
        "gap": abs(own - overall),
    }
    return {
        "excess_risk": finite(overall),
        "gap": finite(columns["gap"].max()),
        "groups": mixtures.named(columns),
    }
