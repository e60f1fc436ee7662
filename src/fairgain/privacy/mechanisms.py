"""Mechanisms with a pure ε."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

_CAPS = np.unique([*range(1, 21), *np.geomspace(20, 10_000, 45).round()])
_SHARE_CAPPED = 0.1


def exponential_probabilities(
    losses: NDArray[np.float64], sensitivity: float, epsilon: float
) -> NDArray[np.float64]:
    """The exponential mechanism (McSherry and Talwar 2007). A lower loss is likelier."""
    return np.asarray(softmax(-epsilon * losses / (2 * sensitivity)))


def exponential_choice(
    losses: NDArray[np.float64], sensitivity: float, epsilon: float, rng: np.random.Generator
) -> int:
    """An ε-DP choice, if one record moves no loss by more than `sensitivity`."""
    return int(rng.choice(len(losses), p=exponential_probabilities(losses, sensitivity, epsilon)))


def private_cap(rows: NDArray[np.int64], epsilon: float, rng: np.random.Generator) -> int:
    """Return an ε-DP cap near the 90th percentile of people's numbers of `rows`.

    A cap's loss is how many people it misses that percentile by, which one person moves by less
    than 1. Low caps are likelier beforehand, as a cap that is far too high ruins the model.
    """
    ordered, wanted = np.sort(rows), _SHARE_CAPPED * len(rows)
    above, at_least = (len(rows) - np.searchsorted(ordered, _CAPS, s) for s in ("right", "left"))
    losses = np.maximum(np.maximum(above - wanted, wanted - at_least), 0)
    return int(_CAPS[exponential_choice(losses + 3 / epsilon * np.log(_CAPS), 1, epsilon, rng)])
