"""Mechanisms with a pure ε."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax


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
