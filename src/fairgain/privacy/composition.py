"""Any guarantee, composed tightly with Gaussian releases that came before it."""

import math
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from fairgain.arrays import Floats
from fairgain.privacy.gaussian import epsilon_gaussian
from fairgain.privacy.guarantee import Guarantee

_NODES = np.linspace(0, 1.5, 121)
"""A profile is tabulated at these multiples of its ε, of which one is exactly 1."""
_DEVIATIONS = np.linspace(-9, 9, 6001)


def after_gaussian(claim: Guarantee, mu: float, delta: float) -> Guarantee:
    """Return the guarantee at `delta` of a Gaussian release with that μ, and then the claim's.

    The second mechanism may depend on the first's output, as long as the claim holds whatever that
    is. The Gaussian's privacy loss L is N(μ²/2, μ²), and the two together have δ(ε) = E δ₂(ε − L).
    Each L is rounded up, and δ₂ is bounded by its chords, so the result is an upper bound.
    """
    nodes = _NODES * max(claim.epsilon, 1e-6)
    deltas = np.array([claim.delta_at(node) for node in nodes])
    losses = mu**2 / 2 + mu * _DEVIATIONS
    tails = ndtr(-_DEVIATIONS)
    chances = -np.diff(tails, prepend=1)

    def profile(epsilon: float) -> float:
        left = epsilon - losses
        second = _chords(nodes, deltas, np.abs(left))
        # Adding and removing are both covered, so the profile is symmetric.
        second = np.where(left < 0, 1 - np.exp(np.minimum(left, 0)) * (1 - second), second)
        return float(chances @ second + tails[-1])

    if delta <= claim.delta:
        raise ValueError("the claim leaves no δ for the Gaussian release")
    epsilon = claim.epsilon + epsilon_gaussian(1 / mu, delta - claim.delta)  # By adding them.
    if profile(0) <= delta:
        epsilon = 0.0
    elif profile(epsilon) < delta:
        root = brentq(lambda at: math.log(profile(at) / delta), 0, epsilon, xtol=1e-10)
        epsilon = root * (1 + 1e-9) + 1e-9
    return replace(claim, epsilon=epsilon, delta=delta, profile=profile)


def _chords(nodes: Floats, deltas: Floats, at: Floats) -> Floats:
    """Return an upper bound on a profile, which falls and is convex in e^ε."""
    step, at = nodes[1], np.minimum(at, nodes[-1])
    below = np.minimum((at / step).astype(int), len(nodes) - 2)
    inside = (at - nodes[below]).clip(0, step)
    share = np.exp(inside - step) * np.expm1(-inside) / np.expm1(-step)
    return (1 - share) * deltas[below] + share * deltas[below + 1]
