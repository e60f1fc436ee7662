"""Algorithm 1 of Cummings et al. (2019): draw a classifier by its error plus its gap."""

import numpy as np

from fairgain.arrays import Floats
from fairgain.learners.fair.thresholds import Performance
from fairgain.privacy.fair import Budget, rate_sensitivity, size_bound
from fairgain.privacy.mechanisms import exponential_choice


def losses_and_sensitivity(known: Performance, bound: float) -> tuple[Floats, float]:
    losses = known.errors + np.abs(known.gaps).max(axis=1)
    return losses, rate_sensitivity(bound, at_most=1) + 1 / known.divisor


def draw(known: Performance, budget: Budget, rng: np.random.Generator) -> tuple[list[int], float]:
    """The classifier, and the bound on the smallest cell. The published algorithm spends its ε
    on both, so each gets half of the budget."""
    for_bound, for_choice = budget.split(0.5, delta_share=1)
    bound = size_bound(known.smallest_cell, for_bound, rng)
    losses, sensitivity = losses_and_sensitivity(known, bound)
    return [exponential_choice(losses, sensitivity, for_choice.epsilon, rng)], bound
