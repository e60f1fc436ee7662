"""All that is known of each row under one defense, and the figures that follow from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fairgain.arrays import Floats
from fairgain.audit.census.contrasts import readings
from fairgain.audit.census.estimates import Separations, risk_at, risk_of_answers, separation_at
from fairgain.audit.census.hiding import Nearest, separation_left
from fairgain.audit.census.shrinkage import LARGEST
from fairgain.audit.config import Bounds
from fairgain.audit.defenses import Defense

_HALF_COUNTED = 100
"""With this many blocks, counted right answers weigh as much as those of the Gaussian fit."""
_HALVINGS = 7


@dataclass(frozen=True)
class Answers:
    """How often the model is right about each row. The arrays have the shape (rows,)."""

    margins: Separations
    outside: Floats
    gain: Floats

    @classmethod
    def of(
        cls, margins: Separations, right: NDArray[np.bool_], member: NDArray[np.bool_]
    ) -> "Answers":
        """Join the Gaussian fit, which is steady, with the counts, which need no bell shape.

        The counts set the mean over all rows. With more blocks they also decide each row.
        """
        counted, fitted = readings(right, member).mean(axis=0), margins.gain
        fitted = np.minimum(fitted * np.clip(counted.mean() / (fitted.mean() + 1e-12), 0.5, 2), 1)
        weight = margins.blocks / (margins.blocks + _HALF_COUNTED)
        outside = (1 - weight) * margins.chance_right(0) + weight * right.mean(0, where=~member)
        return cls(margins, outside, (1 - weight) * fitted + weight * counted)

    def counted(self, games: "Games") -> "Answers":
        """Return them with the players' chances as their games counted them, and nothing else."""
        rows, side = games.rows, games.count / 2
        rates = np.array([games.outside, games.outside + games.gain])
        rates = (rates * side + 0.5) / (side + 1)  # No count shows a chance of exactly 0 or 1.
        probits = ndtri(rates)
        variances = rates * (1 - rates) / side * 2 * np.pi * np.exp(probits**2)
        scale = self.margins.outside_doubt
        error = scale * np.sqrt(variances.sum(axis=0))
        margins = replace(
            self.margins,
            estimate=_with(self.margins.estimate, rows, scale * (probits[1] - probits[0])),
            outside=_with(self.margins.outside, rows, scale * probits[0]),
            doubt=_with(self.margins.doubt, rows, error),
            error=_with(self.margins.error, rows, error),
        )
        gain = _with(self.gain, rows, rates[1] - rates[0])
        return Answers(margins, _with(self.outside, rows, rates[0]), gain)

    def gain_at(self, separation: Floats) -> Floats:
        """Return what the gain would be if the margins were that far apart."""
        right = self.margins.chance_right
        return self.gain + right(separation) - right(self.margins.estimate)


@dataclass(frozen=True)
class Games:
    """What confirming games found for some rows."""

    rows: NDArray[np.int64]
    count: int
    separation: Floats
    """NaN where the games were too few to tell."""
    outside: Floats
    """How often the model was right without the row."""
    gain: Floats
    gain_error: Floats


@dataclass(frozen=True)
class Fit:
    defense: Defense
    classes: int
    bounds: Bounds
    found: Separations
    """Of the scores before any rounding or hiding."""
    answers: Answers
    nearest: Nearest | None
    """The thresholds that are left, if the defense takes some away."""

    def with_games(self, games: Games) -> "Fit":
        """Return the fit with what was measured in games that the screening has not seen."""
        if self.defense.answers:
            return replace(self, answers=self.answers.counted(games))
        found, answers, rows = self.found, self.answers, games.rows
        measured = games.separation.clip(0, LARGEST)
        measured_error = np.sqrt((4 + measured**2 / 2) / games.count)
        estimate, error = _joined(found.estimate[rows], found.error[rows], measured, measured_error)
        found = replace(
            found,
            estimate=_with(found.estimate, rows, estimate),
            doubt=_with(found.doubt, rows, error),
            error=_with(found.error, rows, error),
        )
        margins = answers.margins
        ends = (answers.gain_at(margins.estimate + side * margins.error) for side in (1, -1))
        gain_error = np.subtract(*ends)[rows] / 2
        gain, _ = _joined(answers.gain[rows], gain_error, games.gain, games.gain_error)
        answers = replace(answers, gain=_with(answers.gain, rows, gain))
        return replace(self, found=found, answers=answers)

    def figures(self) -> dict[str, Floats]:
        """Return each row's separation with its interval, its risk and its gain."""
        bounds, found = self.bounds, self._attacked
        values = [found.estimate, *found.interval(bounds.confidence)]
        if self.defense.answers:
            risk = self._risk(found.estimate)
            mid, low, high = (ndtri(self._right(v)) - ndtri(self._right_outside) for v in values)
            # Where a chance is cut off near 0 or 1, its ends would claim to be exact.
            reach = np.where(low == high, np.minimum(values[2] - values[0], np.abs(mid)), 0)
            values = [mid, low - reach, high + reach]
        else:
            if self.nearest:
                left = [self._left(each) for each in values]
                values = [left[0], np.min(left, axis=0), np.max(left, axis=0)]
            risk = risk_at(values[0], bounds.delta, bounds.alpha)
        return {
            "separation": values[0],
            "separation_low": values[1],
            "separation_high": values[2],
            "risk_estimate": risk,
            "gain_estimate": self._served(self.answers.gain),
        }

    def chances_of_risk(self, risk: float, factors: list[float]) -> list[Floats]:
        """Return each row's chance of a higher risk, if all separations were `factors` too high."""
        needed = np.full(len(self.answers.gain), risk)
        needed = separation_at(needed, self.bounds.delta, self.bounds.alpha)
        if self.defense.answers or self.nearest:
            needed = _crossing(self._risk, risk, needed)
        return [self._attacked.chance_if_off(needed, factor) for factor in factors]

    def chance_of_gain(self, gain: float) -> Floats:
        """Return each row's chance of a higher gain."""
        least = np.full(len(self.answers.gain), 0.01)
        needed = _crossing(lambda each: self._served(self.answers.gain_at(each)), gain, least)
        return self.answers.margins.chance_above(needed)

    @property
    def _attacked(self) -> Separations:
        """Classes alone are far from bell-shaped, so then all follows from the margins."""
        return self.answers.margins if self.defense.answers else self.found

    def _risk(self, separation: Floats) -> Floats:
        delta, alpha = self.bounds.delta, self.bounds.alpha
        if self.defense.answers:
            return risk_of_answers(self._right(separation), self._right_outside, delta, alpha)
        return risk_at(self._left(separation), delta, alpha)

    def _left(self, separation: Floats) -> Floats:
        assert self.nearest
        return separation_left(separation, self.nearest, self.bounds.delta, self.bounds.alpha)

    def _served(self, gain: Floats) -> Floats:
        right = self.defense.chance_right
        return right(gain, self.classes) - right(np.zeros(1), self.classes)

    def _right(self, separation: Floats) -> Floats:
        return self._served_right(self.answers.outside + self.answers.gain_at(separation))

    @property
    def _right_outside(self) -> Floats:
        return self._served_right(self.answers.outside)

    def _served_right(self, chance: Floats) -> Floats:
        return self.defense.chance_right(chance.clip(0, 1), self.classes).clip(1e-4, 1 - 1e-4)


def _with(values: Floats, rows: NDArray[np.int64], new: Floats) -> Floats:
    changed = values.copy()
    changed[rows] = new
    return changed


def _joined(
    screened: Floats, screened_error: Floats, played: Floats, played_error: Floats
) -> tuple[Floats, Floats]:
    """Return the mean of two measurements, weighted by their precision, and its error.

    Where they differ by more than chance explains, the screening is taken to be the one at fault.
    So the mean is never more than one of the games' errors from what they found.
    """
    difference = np.nan_to_num(played - screened)
    variance = np.fmax(screened_error**2, difference**2 - played_error**2)
    trust = np.nan_to_num(variance / (variance + played_error**2 + 1e-30))
    return screened + trust * difference, np.sqrt((1 - trust) * variance)


def _crossing(rising: Callable[[Floats], Floats], level: float, least: Floats) -> Floats:
    """Return the separation, from `least` on, at which `rising` passes the level, or infinity."""
    low, high = least, np.full(len(least), LARGEST)
    for _ in range(_HALVINGS):
        middle = np.sqrt(low * high)
        above = rising(middle) > level
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return np.where(high < LARGEST, np.sqrt(low * high), np.inf)
