"""A lower bound on ε from a single model (Steinke, Nasr and Jagielski 2023)."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import bdtrc, expit

from fairgain.errors import InputError

_USERS_PER_GUESS = 10


def epsilon_one_run(
    *, canaries: int, guesses: int, correct: int, delta: float = 1e-5, confidence: float = 0.95
) -> float:
    """A lower bound on ε from a single trained model (Steinke, Nasr and Jagielski 2023).

    Args:
        canaries: Records that each joined the training by their own fair coin.
        guesses: How many of them the attacker called in or out. Fix this before seeing the model.
        correct: How many of the guesses were right.
        delta: The δ of DP.
        confidence: The chance with which the bound holds.

    Returns:
        The bound, which is at least 0.

    Raises:
        InputError: If a count, `delta` or `confidence` is out of range.

    Example:
        >>> round(epsilon_one_run(canaries=1000, guesses=100, correct=75, delta=1e-4), 6)
        0.672985
    """
    if not 0 <= correct <= guesses <= canaries or correct % 1 or guesses % 1:
        raise InputError(
            "correct, guesses and canaries must be whole numbers, each at most the next, "
            f"but are {correct}, {guesses} and {canaries}"
        )
    if not (0 <= delta < 1 and 0 < confidence < 1):
        raise InputError(f"delta and confidence must be below 1, but are {delta} and {confidence}")
    fewer = np.arange(correct + 1)

    def excess(epsilon: float) -> float:
        """The p-value of (ε, δ)-DP by their Corollary 5.4, less α."""
        tails = bdtrc(correct - fewer - 1, int(guesses), expit(epsilon))
        slope = ((tails[1:] - tails[0]) / fewer[1:]).max(initial=0)
        return float(tails[0] + 2 * canaries * delta * slope) - (1 - confidence)

    return 0.0 if excess(0) >= 0 else float(brentq(excess, 0, 50, xtol=1e-10))


def guess_one_game(member: NDArray[np.bool_], score: NDArray[np.float64]) -> tuple[int, int]:
    """Guess "in" for the highest tenth of the users' scores and "out" for the lowest tenth.

    Returns the numbers of guesses and of right ones. Ties go by the users' order.
    """
    if len(score) < 2:  # One user has nobody to be ranked against.
        return 0, 0
    each, ranked = max(len(score) // _USERS_PER_GUESS, 1), member[np.argsort(score, kind="stable")]
    return 2 * each, int(ranked[-each:].sum() + (~ranked[:each]).sum())
