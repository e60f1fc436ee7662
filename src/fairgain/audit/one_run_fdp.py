"""The f-DP form of the one-run bound (Mahloujifar, Melis and Chaudhuri 2024).

Their test refutes a whole trade-off curve. Refuting a Gaussian curve says nothing about ε, as a
mechanism can be (ε, δ)-DP with a curve of another shape. So ε comes from the curve of (ε, δ)-DP.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

Curve = Callable[[float], float]
"""A trade-off curve: the least false-positive rate of an attack with that true-positive rate."""

_LARGEST_EPSILON, _PRECISION = 32.0, 1e-6


@dataclass(frozen=True)
class Guesses:
    """An attacker's record on canaries that each joined the training by their own fair coin."""

    canaries: int
    made: int
    """On the other canaries the attacker abstains. This is fixed before the coins are tossed."""
    correct: int


def refutes(guesses: Guesses, curve: Curve, alpha: float) -> bool:
    """Return whether a mechanism with that curve allows so many right guesses with a chance of α
    at most (their Algorithm 3)."""
    canaries, made, correct = guesses.canaries, guesses.made, guesses.correct
    # Suppose that the chance is α. These are then floors on the expected shares of canaries that
    # are guessed right and wrong, in the runs with at least `count` right guesses.
    right, wrong = alpha * correct / canaries, alpha * (made - correct) / canaries
    for count in reversed(range(correct)):
        growth = curve(right) - wrong
        if growth <= 0:
            return False
        right += growth * count / (made - count)
        wrong += growth
        if right + wrong > made / canaries:
            return True
    return False


def epsilon_of_guesses(guesses: Guesses, delta: float, alpha: float) -> float:
    """Return a lower bound on ε at δ, which exceeds the true ε with a chance of α at most."""
    refuted, allowed = 0.0, _LARGEST_EPSILON
    while allowed - refuted > _PRECISION:
        middle = (refuted + allowed) / 2
        if refutes(guesses, partial(_least_false_positives, middle, delta), alpha):
            refuted = middle
        else:
            allowed = middle
    return refuted


def _least_false_positives(epsilon: float, delta: float, true_positives: float) -> float:
    """Return the curve of (ε, δ)-DP (Kairouz et al. 2015)."""
    odds = math.exp(epsilon)
    return max((true_positives - delta) / odds, 1 - delta - odds * (1 - true_positives), 0.0)
