"""DP-SGD for one narrow ReLU network, a whole epoch in one call.

Its weights, optimiser state and a chunk of its batch stay in the processor's cache, and every
product skips the zeros of one-hot features and of ReLU.

All arrays of floats have rows of SIDE values. A record has one or more such *panels*, and each
hidden layer is one more. Weights have SIDE rows for each panel that a hidden layer reads, then a
row for each hidden layer's bias, one for each output, and the outputs' biases.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32
from numpy.typing import NDArray

from fairgain.compiling import kernel
from fairgain.learners.networks.fleet.rows import (
    add_times,
    dot,
    load,
    lowest,
    nonzeros,
    store,
    where_positive,
    zeros,
)
from fairgain.learners.networks.fleet.vectors import SIDE
from fairgain.learners.networks.gaussian import fill_normal

Rows = NDArray[np.float32]
CHUNK = 128
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}
_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8  # As in torch.


class Plan(NamedTuple):
    panels: int
    hidden: int
    outputs: int
    """1 is a regression."""
    clip: float
    """Infinite without clipping."""
    divisor: float
    deviation: float
    adam: bool
    learning_rate: float
    decay: float
    decoupled_decay: float
    plain_steps: int
    """After these, records are damped as by `rules.Boundary`."""
    width: float
    floor: float
    right_side: float


class Scratch(NamedTuple):
    values: Rows
    """For each panel, of the record or of a layer, CHUNK rows."""
    back: Rows
    """Likewise for each hidden layer: the gradient before its ReLU."""
    transposed: Rows
    """The matrix of each hidden layer but the first."""
    errors: Rows
    """Of shape (CHUNK, outputs): the gradient at the outputs."""
    leads: Rows
    """Each record's margin, times the chance of the other classes."""
    gradient: Rows


@kernel(**_OPTIONS)
def train_epoch(
    plan: Plan,
    scratch: Scratch,
    model: Rows,
    live: Rows,
    noise: NDArray[np.uint64],
    done: int,
    records: Rows,
    labels: NDArray[np.float32],
    shares: NDArray[np.float32],
    rows: NDArray[np.int64],
    ends: NDArray[np.int64],
) -> None:
    """`model` holds the weights and Adam's two moments, after `done` steps. `live` is 0 on their
    padding. Each batch is the stretch of `rows` between two `ends`."""
    for step in range(len(ends) - 1):
        fill_normal(noise, plan.deviation, scratch.gradient.reshape(1, -1))
        batch = rows[ends[step] : ends[step + 1]]
        damps = done + step >= plan.plain_steps
        add_gradients(plan, scratch, model[0], records, labels, shares, batch, damps)
        update(plan, model, scratch.gradient, live, done + step + 1)


@kernel(**_OPTIONS)
def add_gradients(
    plan: Plan,
    scratch: Scratch,
    weights: Rows,
    records: Rows,
    labels: NDArray[np.float32],
    shares: NDArray[np.float32],
    batch: NDArray[np.int64],
    damps: bool,
) -> None:
    """Add the batch's clipped gradients, over the divisor, to `scratch.gradient`."""
    for layer in range(1, plan.hidden):
        matrix, turned = weights[(plan.panels + layer - 1) * SIDE :], (layer - 1) * SIDE
        for down in range(SIDE):
            for across in range(SIDE):
                scratch.transposed[turned + down, across] = matrix[across, down]
    for start in range(0, len(batch), CHUNK):
        rows = batch[start : start + CHUNK]
        _forward(plan, scratch.values, weights, records, rows)
        _errors(plan, scratch, weights, labels, rows)
        _backward(plan, scratch, len(rows))
        _accumulate(plan, scratch, _factors(plan, scratch, shares, rows, damps))


@kernel(**_OPTIONS)
def _forward(plan: Plan, values: Rows, weights: Rows, records: Rows, rows: NDArray[Any]) -> None:
    for each in range(len(rows)):
        for panel in range(plan.panels):
            store(values, panel * CHUNK + each, load(records, rows[each] * plan.panels + panel))
    biases = (plan.panels + plan.hidden - 1) * SIDE
    for panel in range(plan.panels + plan.hidden - 1):
        layer = max(panel - plan.panels + 1, 0)
        for each in range(len(rows)):
            source, target = panel * CHUNK + each, (plan.panels + layer) * CHUNK + each
            total = load(values, target) if panel and not layer else load(weights, biases + layer)
            bits = nonzeros(load(values, source))
            while bits:
                at, bits = lowest(bits), bits & (bits - 1)
                total = add_times(total, values[source, at], load(weights, panel * SIDE + at))
            if panel >= plan.panels - 1:
                total = where_positive(total, total)
            store(values, target, total)


@kernel(**_OPTIONS)
def _errors(
    plan: Plan, scratch: Scratch, weights: Rows, labels: NDArray[Any], rows: NDArray[Any]
) -> None:
    """The loss's gradient at the outputs, and before the last ReLU."""
    values, back, errors, leads = scratch.values, scratch.back, scratch.errors, scratch.leads
    last = plan.panels + plan.hidden - 1
    first = last * SIDE + plan.hidden
    biases = weights[first + plan.outputs :].ravel()
    for each in range(len(rows)):
        top, rival, label = load(values, last * CHUNK + each), float32(-np.inf), labels[rows[each]]
        for output in range(plan.outputs):
            errors[each, output] = dot(top, load(weights, first + output)) + biases[output]
            rival = rival if output == label else max(rival, errors[each, output])
        if plan.outputs == 1:
            errors[each, 0] -= label
        else:
            own, total = errors[each, int(label)], float32(0)
            for output in range(plan.outputs):
                errors[each, output] = np.exp(errors[each, output] - max(own, rival))
                total += errors[each, output]
            for output in range(plan.outputs):
                errors[each, output] /= total
            errors[each, int(label)] -= float32(1)
            leads[each] = (rival - own) * errors[each, int(label)]
        gradient = zeros()
        for output in range(plan.outputs):
            gradient = add_times(gradient, errors[each, output], load(weights, first + output))
        store(back, (plan.hidden - 1) * CHUNK + each, where_positive(top, gradient))


@kernel(**_OPTIONS)
def _backward(plan: Plan, scratch: Scratch, count: int) -> None:
    values, back, transposed = scratch.values, scratch.back, scratch.transposed
    for layer in range(plan.hidden - 2, -1, -1):
        for each in range(count):
            source, total = (layer + 1) * CHUNK + each, zeros()
            bits = nonzeros(load(back, source))
            while bits:
                at, bits = lowest(bits), bits & (bits - 1)
                total = add_times(total, back[source, at], load(transposed, layer * SIDE + at))
            gate = load(values, (plan.panels + layer) * CHUNK + each)
            store(back, layer * CHUNK + each, where_positive(gate, total))


@kernel(**_OPTIONS)
def _factors(
    plan: Plan, scratch: Scratch, shares: NDArray[Any], rows: NDArray[Any], damps: bool
) -> NDArray[np.float32]:
    """A linear layer's squared norm is (‖input‖² + 1)·‖output gradient‖² (Goodfellow 2015)."""
    values, back, errors = scratch.values, scratch.back, scratch.errors
    factors = np.empty(len(rows), np.float32)
    for each in range(len(rows)):
        squared, inputs = float32(0), float32(1)
        for panel in range(plan.panels + plan.hidden):
            row = load(values, panel * CHUNK + each)
            inputs += dot(row, row)
            layer = panel - plan.panels + 1
            if layer >= 0 and layer < plan.hidden:
                row = load(back, layer * CHUNK + each)
                squared, inputs = squared + inputs * dot(row, row), float32(1)
        for output in range(plan.outputs):
            squared += inputs * errors[each, output] * errors[each, output]
        factors[each] = squared
    for each in range(len(rows)):
        norm = np.sqrt(factors[each])
        share = shares[rows[each]] * float32(1 / plan.divisor)
        if damps:
            side = plan.right_side if scratch.leads[each] > 0 else 1.0
            distance = scratch.leads[each] / ((norm + 1e-12) * side * plan.width)
            near = np.exp(float32(-0.5 * min(distance * distance, 64.0)))
            share *= float32(1 - (1 - side * plan.floor) * (1 - near))
        factors[each] = share * min(float32(plan.clip) / (norm + float32(1e-6)), float32(1))
    return factors


@kernel(**_OPTIONS)
def _accumulate(plan: Plan, scratch: Scratch, factors: NDArray[np.float32]) -> None:
    values, back, errors, gradient = scratch.values, scratch.back, scratch.errors, scratch.gradient
    last = plan.panels + plan.hidden - 1
    for panel in range(last):
        layer = max(panel - plan.panels + 1, 0)
        bias = last * SIDE + layer
        for each in range(len(factors)):
            source = panel * CHUNK + each
            row = add_times(zeros(), factors[each], load(back, layer * CHUNK + each))
            if layer or not panel:
                store(gradient, bias, add_times(load(gradient, bias), 1, row))
            bits = nonzeros(load(values, source))
            while bits:
                at, bits = lowest(bits), bits & (bits - 1)
                target = panel * SIDE + at
                store(gradient, target, add_times(load(gradient, target), values[source, at], row))
    first = last * SIDE + plan.hidden
    biases = gradient[first + plan.outputs :].ravel()
    for output in range(plan.outputs):
        total = load(gradient, first + output)
        for each in range(len(factors)):
            error = factors[each] * errors[each, output]
            total = add_times(total, error, load(values, last * CHUNK + each))
            biases[output] += error
        store(gradient, first + output, total)


@kernel(**_OPTIONS)
def update(plan: Plan, model: Rows, gradient: Rows, live: Rows, step: int) -> None:
    """torch's SGD, Adam or AdamW."""
    weights, means, squares = model[0].ravel(), model[1].ravel(), model[2].ravel()
    noisy, used = gradient.ravel(), live.ravel()
    decay, kept = float32(plan.decay), float32(1 - plan.learning_rate * plan.decoupled_decay)
    rate = float32(plan.learning_rate / (1 - _BETA1**step) if plan.adam else plan.learning_rate)
    unbiased = float32((1 - _BETA2**step) ** -0.5)
    for at in range(len(weights)):
        move = used[at] * noisy[at] + decay * weights[at]
        if plan.adam:
            means[at] += float32(1 - _BETA1) * (move - means[at])
            squares[at] = float32(_BETA2) * squares[at] + float32(1 - _BETA2) * move * move
            move = means[at] / (np.sqrt(squares[at]) * unbiased + float32(_EPSILON))
        weights[at] = kept * weights[at] - rate * move
