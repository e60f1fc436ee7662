"""The server's part of a round: the mechanism that `privacy.federated` accounts."""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fairgain.learners.networks.rules import clip_factors
from fairgain.privacy.federated import Rounds


def sample_users(rounds: Rounds, random: np.random.Generator) -> list[int]:
    return np.flatnonzero(random.random(rounds.users) < rounds.rate).tolist()


def average_updates(
    updates: Iterable[Tensor],
    *,
    size: int,
    cohort: int,
    clip: float,
    sigma: float | None,
    random: np.random.Generator,
) -> tuple[Tensor, NDArray[np.float64]]:
    """The step of the weights, and each update's norm before clipping.

    The divisor is the expected count, as the real one would tell who took part. For the same
    reason, a round without users gets its noise too. Without `sigma`, nothing is clipped or added.
    """
    total, norms = torch.zeros(size), []
    for update in updates:
        norm = torch.linalg.vector_norm(update, dtype=torch.float64)
        norms.append(float(norm))
        # No factor bounds a NaN, which would show through any noise.
        if norm.isfinite():
            total += update if sigma is None else update * clip_factors(norm, clip)
    if sigma is not None:
        total += torch.from_numpy(random.standard_normal(size, dtype=np.float32)) * (sigma * clip)
    return total / cohort, np.array(norms)
