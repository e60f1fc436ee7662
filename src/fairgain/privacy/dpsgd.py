"""The constants of a DP-SGD run, and its ε."""

import math
import warnings
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from fairgain.privacy.guarantee import Guarantee

# Opacus's default orders stop at 63, which cannot show an ε below about 0.1.
_ORDERS = [
    *(1 + n / 10 for n in range(1, 100)),
    *range(12, 64),
    80,
    96,
    128,
    192,
    256,
    384,
    512,
    1024,
]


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


def guarantee_dpsgd(schedule: Schedule, sigma: float, delta: float, rows: int = 1) -> Guarantee:
    """k rows of one person reach a batch with probability 1 − (1 − q)^k, and then move its sum by
    at most k times the clip: one record at that rate, under noise σ/k, is no easier to hide."""
    rate = schedule.rate if rows == 1 else 1 - (1 - schedule.rate) ** rows
    method = (
        f"DP-SGD, σ = {sigma:g}, Poisson rate 1/{schedule.steps_per_epoch}, "
        f"{schedule.steps:,} steps, Opacus's RDP accountant"
    )
    epsilon = epsilon_sampled_gaussian(sigma / rows, rate, schedule.steps, delta)
    return Guarantee(epsilon, delta, method, rows)


@cache
def epsilon_sampled_gaussian(sigma: float, rate: float, steps: int, delta: float) -> float:
    """The RDP accountant is used because the PRV one needs tens of gigabytes at small σ."""
    rdp = _opacus_rdp()
    spent = rdp.compute_rdp(q=rate, noise_multiplier=sigma, steps=steps, orders=_ORDERS)
    with warnings.catch_warnings():
        # An order at the end of the range makes the bound loose, not wrong.
        warnings.filterwarnings("ignore", "Optimal order is the")
        epsilon, _ = rdp.get_privacy_spent(orders=_ORDERS, rdp=spent, delta=delta)
    return max(float(epsilon), 0.0)


@cache
def _opacus_rdp() -> ModuleType:
    """Opacus's accounting needs only SciPy, but importing its package loads torch, for seconds."""
    package = find_spec("opacus")
    path = Path(str(package and package.origin)).parent / "accountants" / "analysis" / "rdp.py"
    spec = spec_from_file_location("opacus_rdp", path)
    assert spec
    assert spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    return module
