"""Logistic regression on inputs of bounded norm.

Inputs are (records, width) and weights (width, outputs). Two classes have one output, as that
needs less noise: the first class's logit is 0.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, softmax

from fairgain.arrays import Floats
from fairgain.data.dataset import Features


def outputs_for(classes: int) -> int:
    return 1 if classes == 2 else classes


def lipschitz(bound: float, classes: int) -> float:
    """The largest norm of one record's gradient."""
    return bound if classes == 2 else math.sqrt(2) * bound


def bounded_inputs(features: Features, bound: float) -> Floats:
    """With a 1 for the intercept, and scaled down to the norm `bound` where they exceed it."""
    inputs = np.hstack([features, np.ones((len(features), 1))], dtype=np.float64)
    inputs *= bound / np.maximum(np.linalg.norm(inputs, axis=1, keepdims=True), bound)
    return inputs


def logits(outputs: Floats) -> Floats:
    binary = outputs.shape[-1] == 1
    return np.concatenate([np.zeros_like(outputs), outputs], axis=-1) if binary else outputs


def losses(outputs: Floats, labels: NDArray[np.int64]) -> Floats:
    """Each record's cross-entropy, from outputs of shape (records, outputs)."""
    if outputs.shape[1] == 1:
        return np.logaddexp(0, (1 - 2 * labels) * outputs[:, 0])
    shifted = outputs - outputs.max(axis=1, keepdims=True)
    return np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(labels)), labels]


def hessian_traces(inputs: Floats, weights: Floats) -> Floats:
    """Of each record's loss: large for large inputs, and near the decision boundary."""
    chances = _chances(inputs @ weights)
    return (chances * (1 - chances)).sum(axis=1) * (inputs**2).sum(axis=1)


def solve(
    inputs: Floats,
    labels: NDArray[np.int64],
    classes: int,
    divisor: int,
    l2: float,
    tolerance: float,
) -> Floats:
    """Minimise Σ loss / divisor + (λ/2)‖θ‖² until the gradient's norm is at most `tolerance`."""
    shape = (inputs.shape[1], outputs_for(classes))
    targets = labels[:, None] == np.arange(classes)[-shape[1] :]

    def objective(flat: Floats) -> tuple[float, Floats]:
        outputs = inputs @ flat.reshape(shape)
        slopes = (_chances(outputs) - targets) / divisor
        value = losses(outputs, labels).sum() / divisor + l2 / 2 * flat @ flat
        return float(value), (inputs.T @ slopes).ravel() + l2 * flat

    start = np.zeros(math.prod(shape))
    limits = {"gtol": tolerance / math.sqrt(len(start)), "ftol": 0}
    near = minimize(objective, start, jac=True, method="L-BFGS-B", options=limits).x
    # L-BFGS may give up early, and the sensitivity depends on the tolerance being met.
    smoothness = l2 + float(np.vdot(inputs, inputs)) / (2 * divisor)
    return descend(lambda at: objective(at)[1], near, l2, smoothness, tolerance).reshape(shape)


def descend(
    gradient: Callable[[Floats], Floats],
    start: Floats,
    convexity: float,
    smoothness: float,
    tolerance: float,
) -> Floats:
    """Nesterov's method, which reaches any tolerance on a smooth, strongly convex function."""
    root = math.sqrt(smoothness / convexity)
    ahead = last = start
    while np.linalg.norm(slope := gradient(ahead)) > tolerance:
        stepped = ahead - slope / smoothness
        ahead, last = stepped + (root - 1) / (root + 1) * (stepped - last), stepped
    return ahead


def _chances(outputs: Floats) -> Floats:
    return expit(outputs) if outputs.shape[1] == 1 else softmax(outputs, axis=1)
