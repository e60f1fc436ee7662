"""Opacus's RDP accountant, which gives the paper's ε."""

import warnings
from functools import cache
from importlib.metadata import distribution
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType

# Opacus's default orders stop at 63, which cannot show an ε below about 0.1.
_HIGH_ORDERS = (80, 96, 128, 192, 256, 384, 512, 1024)
_ORDERS = [*(1 + n / 10 for n in range(1, 100)), *range(12, 64), *_HIGH_ORDERS]


@cache
def epsilon_rdp(sigma: float, rate: float, steps: int, delta: float, rows: int = 1) -> float:
    """k rows of one person reach a batch with probability 1 − (1 − q)^k, and then move its sum by
    at most k times the clip: one record at that rate, under noise σ/k, is no easier to hide."""
    rdp = _analysis()
    rate = rate if rows == 1 else 1 - (1 - rate) ** rows
    spent = rdp.compute_rdp(q=rate, noise_multiplier=sigma / rows, steps=steps, orders=_ORDERS)
    with warnings.catch_warnings():
        # An order at the end of the range makes the bound loose, not wrong.
        warnings.filterwarnings("ignore", "Optimal order is the")
        epsilon, _ = rdp.get_privacy_spent(orders=_ORDERS, rdp=spent, delta=delta)
    return max(float(epsilon), 0.0)


@cache
def _analysis() -> ModuleType:
    """Return `opacus.accountants.analysis.rdp`, which needs only NumPy and SciPy. An ordinary
    import would first run the package, and that takes seconds to load torch and its compiler."""
    path = distribution("opacus").locate_file("opacus/accountants/analysis/rdp.py")
    spec = spec_from_file_location("opacus.accountants.analysis.rdp", str(path))
    assert spec is not None
    assert spec.loader is not None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
