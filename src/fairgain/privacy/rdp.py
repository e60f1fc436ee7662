"""Opacus's RDP accountant, which gives the paper's ε."""

import warnings
from functools import cache

import numpy as np

from fairgain.arrays import Floats

# Opacus's default orders stop at 63, which cannot show an ε below about 0.1.
_HIGH_ORDERS = (80, 96, 128, 192, 256, 384, 512, 1024)
_ORDERS = [*(1 + n / 10 for n in range(1, 100)), *range(12, 64), *_HIGH_ORDERS]
_SLACK = 1e-3
"""An order is left out only if it loses by this share, which is far above any rounding error."""


@cache
def epsilon_rdp(sigma: float, rate: float, steps: int, delta: float, rows: int = 1) -> float:
    """k rows of one person reach a batch with probability 1 − (1 − q)^k, and then move its sum by
    at most k times the clip: one record at that rate, under noise σ/k, is no easier to hide."""
    from opacus.accountants.analysis import rdp

    rate = rate if rows == 1 else 1 - (1 - rate) ** rows
    spent = _spent(sigma / rows, rate, steps, delta)
    with warnings.catch_warnings():
        # An order at the end of the range makes the bound loose, not wrong.
        warnings.filterwarnings("ignore", "Optimal order is the")
        epsilon, _ = rdp.get_privacy_spent(orders=_ORDERS, rdp=spent, delta=delta)
    return max(float(epsilon), 0.0)


def _spent(sigma: float, rate: float, steps: int, delta: float) -> Floats:
    """Return the RDP at each of the `_ORDERS`, or ∞ at those that cannot give the least ε.

    Fractional orders take long series, so the whole ones go first. RDP never falls as the order
    rises, so each result is a floor for those above it.
    """
    from opacus.accountants.analysis import rdp

    orders = np.array(_ORDERS)
    # What `get_privacy_spent` adds to an order's RDP.
    added = np.log1p(-1 / orders) - (np.log(delta) + np.log(orders)) / (orders - 1)
    spent, floors, best = np.full(len(orders), np.inf), np.zeros(len(orders)), np.inf
    for index in np.argsort(orders % 1 > 0, kind="stable"):
        if floors[index] + added[index] > best + _SLACK * abs(best):
            continue
        spent[index] = rdp.compute_rdp(
            q=rate, noise_multiplier=sigma, steps=steps, orders=float(orders[index])
        )
        floors[index:] = np.fmax(floors[index:], spent[index])
        best = min(best, spent[index] + added[index])
    return spent
