"""A tree's leaves from its noisy sums: the posterior mean under a Gaussian prior.

The prior's size is unknown, so several are weighed by how well they explain the sums. A column
that says nothing is thereby shrunk to nothing. All of this reads only what was released.
"""

from collections.abc import Sequence

import numpy as np

from fairgain.arrays import Floats

SIZES = np.geomspace(0.02, 1.5, 14)
"""The prior deviations of a leaf that are weighed, in log-odds."""
_LENGTH, _TREND = 0.3, 24


def along(places: Floats, roughness: float) -> Floats:
    """Return the covariance of leaves at those places from 0 to 1: a trend, a wander, and jumps."""
    centred = places - 0.5
    smooth = np.exp(-np.abs(places[:, None] - places) / _LENGTH)
    smooth += _TREND * np.outer(centred, centred)
    return (1 - roughness) * smooth + roughness * np.eye(len(places))


def posterior(
    sums: Floats, curvature: Floats, variance: Floats, priors: Sequence[Floats], sizes: Floats
) -> tuple[Floats, float]:
    """Return the leaves, and how many free values they have in effect for each output.

    `sums` are about `curvature` times the leaves, with that `variance`; all have the shape
    (outputs, leaves). `priors` are covariances to choose from. Without any, leaves are unrelated.
    """
    scale, seen = curvature / np.sqrt(variance), sums / np.sqrt(variance)
    squares = sizes[:, None, None] ** 2
    fits, evidence, freedom = [], [], []
    choices: Sequence[Floats | None] = priors if priors else [None]
    for prior in choices:
        if prior is None:
            strength, turned = scale**2, seen
        else:
            strength, axes = _without_level(scale, prior)
            turned = (seen[:, None] @ axes)[:, 0]
        spread = 1 + squares * strength
        weights = squares * turned / spread
        if prior is None:
            fits.append(weights * scale)
        else:
            fits.append(((weights[:, :, None] @ axes.mT)[:, :, 0] * scale) @ prior)
        evidence.append(-(turned**2 / spread + np.log(spread)).sum(axis=(1, 2)) / 2)
        freedom.append((1 - 1 / spread).sum(axis=2).mean(axis=1))
    chances = np.exp(np.concatenate(evidence) - np.max(evidence))
    chances /= chances.sum()
    leaves = np.tensordot(chances, np.concatenate(fits), 1)
    return leaves - level_of(curvature * leaves, curvature), float(chances @ np.hstack(freedom))


def level_of(sums: Floats, curvature: Floats) -> Floats:
    """Return the one value for all leaves that fits those sums, of shape (outputs, 1)."""
    return sums.sum(axis=1, keepdims=True) / curvature.sum(axis=1, keepdims=True)


def _without_level(scale: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """Return the eigenvalues and axes of what the prior adds to the sums, apart from a constant."""
    level = scale / np.linalg.norm(scale, axis=1, keepdims=True)
    others = np.eye(len(prior)) - level[:, :, None] * level[:, None]
    seen = others * scale[:, None]
    strength, axes = np.linalg.eigh(seen @ prior @ seen.mT)
    return strength.clip(min=0), others @ axes
