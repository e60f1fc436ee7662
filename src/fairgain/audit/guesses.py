"""A bound from the number of games that one attacker guesses right.

Under (ε, δ)-DP, any guess of a fair coin is right with a chance of (e^ε + δ)/(1 + e^ε) at most. The
attacker learns only from earlier games, so the count is at most binomial. No threshold is searched
for, which makes this bound the stronger one for small risks.
"""

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.audit.bounds import rate_upper_bound

_LARGEST = 1e300
_GROWTH = 1.3
"""The attacker learns anew whenever the games have grown by this factor."""


def wrong_guesses(member: NDArray[np.bool_], score: Floats) -> NDArray[np.int64]:
    """From arrays of shape (games, users). The threshold is midway between the medians of the
    two sides so far; until both have been seen, the guess is "out"."""
    score, wrong, seen = score.clip(-_LARGEST, _LARGEST), member[0].astype(np.int64), 1
    while seen < len(member):
        medians = [
            np.ma.median(np.ma.array(score[:seen], mask=hidden), axis=0).filled(np.inf)
            for hidden in (member[:seen], ~member[:seen])
        ]
        games = slice(seen, seen := int(_GROWTH * seen) + 1)
        wrong += ((score[games] > sum(medians) / 2) != member[games]).sum(axis=0)
    return wrong


def risk_of_guesses(wrong: NDArray[np.int64], games: int, delta: float, alpha: float) -> Floats:
    """Each exceeds its user's true ε with probability at most α."""
    error = rate_upper_bound(wrong, games, alpha)
    return np.log(np.maximum((1 - delta - error) / error, 1))
