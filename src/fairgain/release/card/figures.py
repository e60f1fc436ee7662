"""The card's numbers and lists. Bounds are rounded outwards, and lists are cut to fit two pages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal, localcontext
from typing import Any, TypeAlias

Measured: TypeAlias = Mapping[str, Any]
"""A model's `quality`, or one of its groups or classes."""
_ERRORS = (
    "rmse",
    "guess_rmse",
    "median_error",
    "perplexity",
    "pretrained_perplexity",
    "perplexity_ratio",
)
"""They are no shares, and less is better."""
_WIDEST = 0.5
"""Of a share's interval. Beyond it noise makes the estimate, and a reader would believe a 100%."""


def rounded(value: float, way: str, decimals: int) -> str:
    exact = Decimal(f"{value:.13g}")  # Without the last bits, by which 0.1 + 0.2 exceeds 0.3.
    with localcontext(rounding=way):
        return f"{exact:z,.{decimals}f}"


def three_digits(value: float, way: str = ROUND_CEILING) -> str:
    short = Context(prec=3, rounding=way).create_decimal(f"{value:.13g}")
    return f"{short:,f}" if -7 < short.adjusted() < 7 else f"{short:e}"


def percent_up(share: float) -> str:
    return f"{rounded(100 * share, ROUND_CEILING, 1)}%"


def epsilon_up(epsilon: float) -> str:
    return rounded(epsilon, ROUND_CEILING, 2)


@dataclass(frozen=True)
class Shown:
    """An estimate and its interval, as text."""

    value: str | None
    """None if it says next to nothing."""
    interval: str = ""


def shown(measured: Measured, figure: str) -> Shown:
    if measured.get(figure) is None:
        return Shown(None)
    low, high = measured[f"{figure}_interval"]
    ways = (measured[figure], ROUND_HALF_EVEN), (low, ROUND_FLOOR), (high, ROUND_CEILING)
    if figure == "auc":
        middle, first, last = (rounded(each, way, 2) for each, way in ways)
    elif figure in _ERRORS:
        middle, first, last = (three_digits(each, way) for each, way in ways)
    else:
        middle, first, last = (rounded(100 * each, way, 0) for each, way in ways)
        middle += "%"
    is_unclear = figure not in _ERRORS and high - low > _WIDEST
    return Shown(None if is_unclear else middle, f"({first}–{last})")


def worst_served(parts: Sequence[Measured], figure: str, most: int) -> list[Measured]:
    """Return at most so many, in their order: those that are worst even at their interval's best.

    The estimates themselves would pick the smallest parts, whose figures are mostly noise.
    """

    def at_best(place: int) -> float:
        low, high = parts[place][f"{figure}_interval"]
        return -low if figure in _ERRORS else high

    return [parts[place] for place in sorted(sorted(range(len(parts)), key=at_best)[:most])]


def shortened(name: str, most: int = 40) -> str:
    """Return the name without its middle if it is long, as long names often start alike."""
    if len(name) <= most:
        return name or "(missing)"
    return f"{name[: most // 2]}…{name[-(most // 2 - 1) :]}"


def first_names(names: Iterable[str], room: int) -> list[str]:
    """Return the first names, shortened, that fit in so many characters."""
    kept = []
    for name in map(shortened, names):
        if (room := room - len(name) - len(", ")) < 0:
            break
        kept.append(name)
    return kept
