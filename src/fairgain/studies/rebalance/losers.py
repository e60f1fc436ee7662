"""Who is clearly worse off after a rebalancing."""

from typing import Any

import pandas as pd

from fairgain.audit.verdict import clearly_higher


def losers(before: pd.DataFrame, after: pd.DataFrame, alpha: float) -> dict[str, list[Any]]:
    """Return whose risk rose, and whose gain fell.

    Both tables have `risk`, `gain` and `separation`, the last two with their `_error`, and are
    indexed by user. Risk is tested by separation, whose error is known.
    """
    change = after - before

    def clear(name: str, sign: int) -> pd.Series:
        error = (before[f"{name}_error"] ** 2 + after[f"{name}_error"] ** 2) ** 0.5
        return clearly_higher(sign * change[name], error, alpha)

    def listed(name: str, chosen: pd.Series) -> list[dict[str, Any]]:
        users = change[name][chosen].abs().sort_values(ascending=False).index
        return [{"user": u, "before": before[name][u], "after": after[name][u]} for u in users]

    return {
        "risk_rose": listed("risk", clear("separation", 1) & (change["risk"] > 0)),
        "gain_fell": listed("gain", clear("gain", -1)),
    }
