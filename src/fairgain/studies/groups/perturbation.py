"""Output perturbation of a linear model: each group's predicted and measured excess risk."""

from typing import Any

import numpy as np

from fairgain.arrays import Floats
from fairgain.errors import InputError
from fairgain.groups.excess import excess_drawn, excess_predicted, mean_and_error
from fairgain.groups.mixtures import Mixtures, finite
from fairgain.learners.linear.logistic import bounded_inputs, hessian_traces, losses, outputs_for
from fairgain.learners.linear.perturbation import OutputPerturbation
from fairgain.privacy.guarantee import figures_of
from fairgain.shards.job import JobData

_MOST_VALUES = 30_000_000
"""Rows × features × outputs."""
_MOST_PAIRS, _FEWEST_PAIRS, _DRAWN_VALUES = 200, 20, 500_000_000


def describe_perturbation(
    job: JobData,
    mixtures: Mixtures,
    epsilon: float | None,
    delta: float,
    rows: int,
    rng: np.random.Generator,
) -> dict[str, Any]:
    """Measure it at that ε for so many `rows` together. `skipped` is None, or the only key."""
    data, learner = job.training, OutputPerturbation.parse({})
    if reason := learner.obstacle(data.shape, data.classes):
        return {"skipped": reason}
    if epsilon is None:
        return {"skipped": "no private network was run, so there is none to match"}
    values = data.base_size * data.shape[0] * outputs_for(data.classes)
    if values > _MOST_VALUES:
        size = f"{data.base_size:,} rows of {data.shape[0]:,} features in {data.classes} classes"
        return {"skipped": f"{size} are too many for a quick solve"}
    try:
        learner = learner.with_epsilon(epsilon, data.base_size, delta, rows)
    except InputError as error:
        return {"skipped": str(error)}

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
    return {
        "skipped": None,
        **figures_of(claim),
        "epsilon_scope": claim.scope(data.base_size),
        "settings": learner.model_dump() | {"input_norm": learner.bound(data)},
        "deviation": deviation,
        "draws": 2 * pairs,
        **{key: finite(columns[key][-1]) for key in ("predicted", "measured", "measured_se")},
        **{key: finite(columns[key].max()) for key in ("gap_predicted", "gap_measured")},
        "groups": mixtures.named(columns),
    }
