"""Why groups lose to privacy: excess risk, the split of a step, and output perturbation."""

from dataclasses import dataclass

import numpy as np

from fairgain.audit.config import Bounds
from fairgain.groups.cells import Cells
from fairgain.groups.excess import mean_and_error
from fairgain.groups.mixtures import Mixtures, finite
from fairgain.learners.methods import NON_PRIVATE, PLAIN
from fairgain.report.groups.why import why
from fairgain.studies.groups.perturbation import Perturbation, Skipped, describe_perturbation
from fairgain.studies.groups.steps import Steps, describe_steps
from fairgain.studies.groups.summary import MethodEntry
from fairgain.studies.groups.trials import BestRuns
from fairgain.studies.prepare import Prepared, generator
from fairgain.summaries import as_json, inline


@dataclass(frozen=True)
class ExcessRisk:
    """Privacy adds this to everyone's training loss, and to each group's."""

    excess_risk: float | None
    gap: float | None
    groups: dict[str, dict[str, float | None]]


@dataclass(frozen=True)
class Causes:
    excess_risk: dict[str, ExcessRisk | None]
    """Each private network has one, under its method."""
    step: Steps | None
    output_perturbation: Perturbation | Skipped


@dataclass(frozen=True)
class Explanation:
    why: str
    causes: Causes = inline()


def explain(
    prepared: Prepared,
    cells: Cells,
    trained: dict[str, BestRuns],
    entries: list[MethodEntry],
    audit: Bounds,
    seed: int,
) -> Explanation:
    """Return why the groups lose.

    All of it is measured on the training rows, so a group without any is left out.
    """
    mixtures = Mixtures.of(cells, prepared.split.base)
    baseline, plain = trained[NON_PRIVATE.name], trained.get(PLAIN.name)
    claims = [entry.claimed.epsilon_upper for entry in entries]
    causes = Causes(
        excess_risk={
            method: _excess_risk(baseline, each, mixtures)
            for method, each in trained.items()
            if method != NON_PRIVATE.name and each.learner.takes_steps
        },
        step=describe_steps(plain, mixtures, audit.confidence) if plain else None,
        output_perturbation=describe_perturbation(
            baseline.job.data,
            mixtures,
            min((each for each in claims if each is not None), default=None),
            audit.delta,
            prepared.rows_per_unit,
            generator(seed, "output perturbation"),
        ),
    )
    return Explanation(why(as_json(entries), as_json(causes)), causes)


def _excess_risk(baseline: BestRuns, private: BestRuns, mixtures: Mixtures) -> ExcessRisk | None:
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
    return ExcessRisk(finite(overall), finite(columns["gap"].max()), mixtures.named(columns))
