"""Who is clearly worse off after a rebalancing."""

from dataclasses import dataclass

import pandas as pd

from fairgain.audit.verdict import clearly_higher


@dataclass(frozen=True)
class Loss:
    user: str
    before: float
    after: float


@dataclass(frozen=True)
class Losers:
    """Each list starts with the largest change."""

    risk_rose: list[Loss]
    gain_fell: list[Loss]


def losers(before: pd.DataFrame, after: pd.DataFrame, alpha: float) -> Losers:
    """Return whose risk rose, and whose gain fell.

    Both tables have `risk`, `gain` and `separation`, the last two with their `_error`, and are
    indexed by user. Risk is tested by separation, whose error is known.
    """
    change = after - before

    def clear(name: str, sign: int) -> pd.Series:
        error = (before[f"{name}_error"] ** 2 + after[f"{name}_error"] ** 2) ** 0.5
        return clearly_higher(sign * change[name], error, alpha)

    def listed(name: str, chosen: pd.Series) -> list[Loss]:
        users = change[name][chosen].abs().sort_values(ascending=False).index
        return [Loss(user, before[name][user], after[name][user]) for user in users]

    return Losers(
        risk_rose=listed("risk", clear("separation", 1) & (change["risk"] > 0)),
        gain_fell=listed("gain", clear("gain", -1)),
    )
