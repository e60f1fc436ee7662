"""The constants of a DP-SGD run, and its ε."""

import math
from dataclasses import dataclass

from fairgain.privacy.guarantee import Accountant, Guarantee
from fairgain.privacy.rdp import epsilon_rdp

_ROUNDING = 1e-15
"""Of δ, for each step, is set aside for the rounding errors of the Fourier transform. Against the
exact Gaussian mechanism they came to a fiftieth of it."""


@dataclass(frozen=True)
class Schedule:
    """Sampling rate, step count and gradient divisor, fixed by the base set alone.

    Opacus derives these from the length of its loader. One more record could then change the
    mechanism itself, which no accountant covers.
    """

    base_size: int
    batch_size: int
    epochs: int

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.base_size / self.batch_size)

    @property
    def rate(self) -> float:
        return 1 / self.steps_per_epoch

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    @property
    def divisor(self) -> float:
        return self.base_size / self.steps_per_epoch


def joint_multiplier(*multipliers: float) -> float:
    """Gaussian releases from one batch are one Gaussian mechanism with this multiplier.
    Composing them as if each had its own sample would understate ε."""
    return sum(each**-2 for each in multipliers) ** -0.5


def remaining_multiplier(joint: float, *spent: float) -> float:
    """The multiplier that, together with `spent`, gives `joint`."""
    return (joint**-2 - sum(each**-2 for each in spent)) ** -0.5


def guarantee_dpsgd(
    schedule: Schedule, sigma: float, delta: float, rows: int = 1, accountant: Accountant = "pld"
) -> Guarantee:
    method = (
        f"DP-SGD, σ = {sigma:g}, Poisson rate 1/{schedule.steps_per_epoch}, "
        f"{schedule.steps:,} steps"
    )
    return guarantee_sampled(method, sigma, schedule.rate, schedule.steps, delta, rows, accountant)


def guarantee_sampled(
    method: str,
    sigma: float,
    rate: float,
    steps: int,
    delta: float,
    rows: int,
    accountant: Accountant,
) -> Guarantee:
    """Of Gaussian releases from Poisson samples. Both accountants give bounds, so `pld` may take
    the smaller."""
    epsilon, losses = epsilon_rdp(sigma, rate, steps, delta, rows), None
    if accountant == "pld" and delta > 2 * _ROUNDING * steps:
        from fairgain.privacy.pld import account

        epsilon, losses = account(sigma, rate, steps, delta - _ROUNDING * steps, rows, epsilon)
    if losses is None:
        return Guarantee(epsilon, delta, f"{method}, Opacus's RDP accountant", rows)
    method += ", dp-accounting's privacy-loss distribution"
    profile = losses.get_delta_for_epsilon
    return Guarantee(epsilon, delta, method, rows, lambda at: profile(at) + _ROUNDING * steps)
