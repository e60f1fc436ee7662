"""What noise in released counts does to allotments and to yes-or-no decisions."""

from typing import Literal

ShareRule = Literal["raw", "clamp", "linear-proxy", "projection", "temperature"]
"""How shares are made of noisy counts. It is here so that `--help` need not load SciPy."""
