"""Output perturbation of a linear model: each group's predicted and measured excess risk."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairgain.arrays import Floats
from fairgain.errors import InputError
from fairgain.groups.excess import excess_drawn, excess_predicted, mean_and_error
from fairgain.groups.mixtures import Mixtures, finite
from fairgain.learners.linear.logistic import bounded_inputs, hessian_traces, losses, outputs_for
from fairgain.learners.linear.perturbation import OutputPerturbation
from fairgain.privacy.guarantee import Claimed
from fairgain.shards.job import JobData
from fairgain.summaries import inline

_MOST_VALUES = 30_000_000
"""Rows × features × outputs."""
_MOST_PAIRS, _FEWEST_PAIRS, _DRAWN_VALUES = 200, 20, 500_000_000


@dataclass(frozen=True)
class Skipped:
    skipped: str
    """Nothing was measured, for this reason."""


@dataclass(frozen=True, kw_only=True)
class Perturbation:
    """The excess risks are everyone's, and the gaps are the largest of any group."""

    skipped: None = None
    claimed: Claimed = inline()
    epsilon_scope: str
    settings: dict[str, Any]
    deviation: float
    draws: int
    predicted: float | None
    measured: float | None
    measured_se: float | None
    gap_predicted: float | None
    gap_measured: float | None
    groups: dict[str, dict[str, float | None]]


def describe_perturbation(
    job: JobData,
    mixtures: Mixtures,
    epsilon: float | None,
    delta: float,
    rows: int,
    rng: np.random.Generator,
) -> Perturbation | Skipped:
    """Measure it at that ε for so many `rows` together."""
    data, learner = job.training, OutputPerturbation.parse({})
    if reason := learner.obstacle(data.shape, data.classes):
        return Skipped(reason)
    if epsilon is None:
        return Skipped("no private network was run, so there is none to match")
    values = data.base_size * data.shape[0] * outputs_for(data.classes)
    if values > _MOST_VALUES:
        size = f"{data.base_size:,} rows of {data.shape[0]:,} features in {data.classes} classes"
        return Skipped(f"{size} are too many for a quick solve")
    try:
        learner = learner.with_epsilon(epsilon, data.base_size, delta, rows)
    except InputError as error:
        return Skipped(str(error))

    assert data.groups is not None
    base = slice(data.base_size)
    cells, labels = data.groups[base], data.records.labels[base]
    sizes = np.maximum(np.bincount(cells, minlength=data.group_count), 1)
    optimum, deviation = learner.optimum(data, base), learner.deviation(data)
    inputs = bounded_inputs(data.records.features[base], learner.bound(data))

    def means(of_rows: Floats) -> Floats:
        """Return each group's mean, and then everyone's."""
        return weights @ (np.bincount(cells, of_rows, data.group_count) / sizes)

    weights = np.vstack([mixtures.own, mixtures.everyone])
    pairs = min(max(_DRAWN_VALUES // values, _FEWEST_PAIRS), _MOST_PAIRS)
    draws = excess_drawn(
        lambda at: means(losses(inputs @ at, labels)), optimum, deviation, pairs, rng
    )
    measured, errors = mean_and_error(draws)
    traces = means(hessian_traces(inputs, optimum))
    predicted = excess_predicted(deviation, traces)
    columns = {
        "hessian_trace": traces,
        "input_norm": means(np.linalg.norm(inputs, axis=1)),
        "predicted": predicted,
        "measured": measured,
        "measured_se": errors,
        "gap_predicted": abs(predicted - predicted[-1]),
        "gap_measured": abs(measured - measured[-1]),
        "gap_measured_se": mean_and_error(draws - draws[:, -1:])[1],
    }
    claim = learner.guarantee(data.base_size, delta, rows)
    return Perturbation(
        claimed=Claimed.of(claim),
        epsilon_scope=claim.scope(data.base_size),
        settings=learner.model_dump() | {"input_norm": learner.bound(data)},
        deviation=deviation,
        draws=2 * pairs,
        predicted=finite(predicted[-1]),
        measured=finite(measured[-1]),
        measured_se=finite(errors[-1]),
        gap_predicted=finite(columns["gap_predicted"].max()),
        gap_measured=finite(columns["gap_measured"].max()),
        groups=mixtures.named(columns),
    )
