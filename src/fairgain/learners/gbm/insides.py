"""What each row does to a trained ensemble, from its gradient and its leaves' curvatures.

A leaf answers a change of its sum by the share that its prior and its noise allow. The row's shift
is the sum of those answers over its leaves, and its spread follows from their noise.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fairgain.arrays import Floats
from fairgain.audit.census.insides import Insides
from fairgain.audit.defenses import log_odds
from fairgain.learners.gbm.trees import Ensemble, Table, Tree

_PRIORS = np.array([0.3, 1.0])
"""A leaf may differ from its neighbours by these shares of its tree's deviation."""


def insides_of(
    model: Ensemble, table: Table, outputs: NDArray[np.float32], labels: NDArray[np.generic]
) -> NDArray[np.float32]:
    """Return the `Insides` as an array. `outputs` are the model's, of shape (rows, classes)."""
    if outputs.shape[1] == 1:
        lead = -np.abs(outputs[:, 0] - labels.astype(np.float64))
        pull = np.minimum(-lead, model.reach)
    else:
        lead = log_odds(outputs[None], labels)[0]
        pull = expit(-lead) / np.maximum(expit(-lead), expit(lead))  # As the kernels scale it.
    # By single columns and pairs; shift and variance; prior; row.
    sums = np.zeros((2, 2 * len(_PRIORS), len(labels)), np.float32)
    for tree in model.trees:
        table.placing(tree.shape, slice(None)).add(_answers(tree), sums[len(tree.shape) - 1])
    shifts, variances = np.split(sums.astype(np.float64), 2, axis=1)
    spread = np.sqrt(variances.sum(axis=0) + 1e-12)
    reach = pull * np.concatenate([shifts.sum(axis=0) / spread, *(shifts / spread)])
    return Insides(lead, np.log(spread[0]), pull, reach.T).as_array()


def _answers(tree: Tree) -> Floats:
    """Return under each prior how far a leaf moves with its sum, and then the variance of that."""
    cover, variance = tree.cover.mean(axis=0), tree.variance.mean(axis=0)
    prior = _PRIORS[:, None] ** 2 * np.mean(tree.leaves**2)
    answers = prior * cover / (prior * cover**2 + variance)
    return np.concatenate([answers, answers**2 * variance])
