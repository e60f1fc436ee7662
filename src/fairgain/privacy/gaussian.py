"""One Gaussian release, calibrated exactly, and the sensitivity of a regularised minimiser."""

import math
from functools import partial

from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtr, ndtri

from fairgain.privacy.guarantee import Guarantee

_PRECISION = 1e-9


def delta_gaussian(epsilon: float, sigma: float) -> float:
    """The least δ for noise of σ times the sensitivity (Balle and Wang 2018, Theorem 8)."""
    half, shift = 0.5 / sigma, epsilon * sigma
    return float(ndtr(half - shift) - math.exp(epsilon + log_ndtr(-half - shift)))


def epsilon_gaussian(sigma: float, delta: float) -> float:
    """Unlike √(2 ln(1.25/δ))/σ, this is valid above 1, and tight."""
    if delta_gaussian(0, sigma) <= delta:
        return 0.0
    enough = (0.5 / sigma - ndtri(delta) + 1) / sigma  # The first term alone is below δ here.
    root = brentq(lambda epsilon: delta_gaussian(epsilon, sigma) - delta, 0, enough, xtol=1e-12)
    return float(root * (1 + _PRECISION) + _PRECISION)


def mu_at_epsilon(epsilon: float, delta: float) -> float:
    """Return the largest μ, a Gaussian release's sensitivity over its noise, that keeps (ε, δ)."""
    root = brentq(lambda log: delta_gaussian(epsilon, math.exp(-log)) - delta, -40, 20, xtol=1e-12)
    return math.exp(root) * (1 - 1e-6)


def mu_at_advantage(advantage: float) -> float:
    """Return the μ at which the best attack has that advantage."""
    return float(2 * ndtri((1 + advantage) / 2))


def guarantee_gaussian(mu: float, delta: float, rows: int = 1) -> Guarantee:
    profile = partial(delta_gaussian, sigma=1 / mu)
    method = f"Gaussian noise, μ = {mu:.3g}"
    return Guarantee(epsilon_gaussian(1 / mu, delta), delta, method, rows, profile)


def minimiser_sensitivity(lipschitz: float, base_size: int, l2: float, tolerance: float) -> float:
    """How far one added or removed record moves the minimiser of Σ loss / n + (λ/2)‖θ‖².

    With n fixed, the record changes the gradient by at most G/n, and the objective is λ-strongly
    convex. Each of the two solves may stop at a gradient norm t, which is within t/λ.
    """
    return (lipschitz / base_size + 2 * tolerance) / l2


def guarantee_output_perturbation(sigma: float, delta: float, rows: int = 1) -> Guarantee:
    """k rows move the minimiser by at most k times the sensitivity."""
    method = f"output perturbation, σ = {sigma:g}, analytic Gaussian mechanism"
    profile = partial(delta_gaussian, sigma=sigma / rows)
    return Guarantee(epsilon_gaussian(sigma / rows, delta), delta, method, rows, profile)
