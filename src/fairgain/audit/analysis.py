"""The whole analysis of one series of games."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fairgain.arrays import Floats
from fairgain.audit.band import largest_certified_risk
from fairgain.audit.config import Bounds
from fairgain.audit.fairness import mismatch
from fairgain.audit.gain import gain, gain_interval
from fairgain.audit.guesses import risk_of_guesses, wrong_guesses
from fairgain.audit.outcomes import Outcomes
from fairgain.audit.resampling import Chance, Deviations, interval_around, jackknife, shuffle
from fairgain.audit.risk import ThresholdAttack, as_sides
from fairgain.errors import InputError

Interval = tuple[float, float]


@dataclass(frozen=True)
class Audit:
    """Arrays have one value for each user."""

    risk: Floats
    risk_certified: Floats
    risk_simultaneous: Floats
    risk_overall: Floats
    """Holds for all users of all the analyses that are compared."""
    certified_ceiling: float
    """The `risk_overall` of a perfect attack."""
    gain: Floats
    gain_low: Floats
    gain_high: Floats
    d: Floats
    undefined: str | None
    """Why d is NaN, if it is."""
    deviations: Deviations
    chance: Chance
    alpha: float

    @property
    def leak_detected(self) -> bool:
        return self.chance.p_value <= self.alpha

    @property
    def unfairness(self) -> float | None:
        return None if self.undefined else float(np.abs(self.d).max())

    @property
    def unfairness_interval(self) -> Interval | None:
        if self.unfairness is None:
            return None
        interval = interval_around(self.unfairness, self.deviations.unfairness, self.alpha)
        largest = 2 * (len(self.d) - 1) ** 0.5  # No standardised value exceeds √(n − 1).
        return interval and (max(interval[0], 0.0), min(interval[1], largest))

    @property
    def mean_risk_interval(self) -> Interval | None:
        interval = interval_around(float(self.risk.mean()), self.deviations.mean_risk, self.alpha)
        return interval and (max(interval[0], 0.0), interval[1])

    @property
    def mean_gain_interval(self) -> Interval | None:
        return interval_around(float(self.gain.mean()), self.deviations.mean_gain, self.alpha)

    def unfairness_change(self, baseline: "Audit") -> tuple[float | None, Interval | None]:
        """δ̂ less that of an audit of the same games with the same seed, and a paired interval."""
        if self.unfairness is None or baseline.unfairness is None:
            return None, None
        change = self.unfairness - baseline.unfairness
        paired = self.deviations.unfairness - baseline.deviations.unfairness
        return change, interval_around(change, paired, self.alpha)


def ceiling(games: int, settings: Bounds, bounds: int, *, guessing: bool = False) -> float:
    """What a perfect attack certifies, when so many `bounds` must hold at once."""
    if not guessing:
        return largest_certified_risk(games, settings.delta, settings.confidence, bounds)
    # Even a perfect attacker errs about once, before both sides have been seen.
    alpha = settings.alpha / bounds / 2
    return float(risk_of_guesses(np.array([1]), games, settings.delta, alpha)[0])


def analyze(
    outcomes: Outcomes, settings: Bounds, *, seed: int, analyses: int = 1, guessing: bool = False
) -> Audit:
    """`seed` fixes the subsamples and the permutations. This is one of so many `analyses`.

    With `guessing`, which needs fair coins, half of α goes to a second bound on each risk.
    """
    if not outcomes.independent:
        raise ValueError("these games share their randomness, so they bound nothing")
    alpha = settings.alpha
    attack = ThresholdAttack(outcomes.score, delta=settings.delta)
    sides = as_sides(outcomes.member, outcomes.played)
    risk = attack.risk(sides, alpha)
    gains = gain(outcomes.member, outcomes.outside, outcomes.correct)
    low, high = gain_interval(
        outcomes.member, outcomes.outside, outcomes.correct, settings.confidence
    )
    try:
        d, undefined = mismatch(risk, gains), None
    except InputError as error:
        d, undefined = np.full(len(risk), np.nan), str(error)
    counted, counting = outcomes, attack
    if outcomes.certifiable is not None:
        counted = outcomes.of_games(outcomes.certifiable)
        counting = ThresholdAttack(counted.score, delta=settings.delta)
    games = int((counted.member | counted.outside).sum(axis=0).max())
    by_band = partial(counting.risk_certified, as_sides(counted.member, counted.played))
    wrong = wrong_guesses(counted.member, counted.score) if guessing else None

    def certified(level: float) -> Floats:
        if wrong is None:
            return by_band(level)
        return np.maximum(
            by_band(level / 2), risk_of_guesses(wrong, games, settings.delta, level / 2)
        )

    subsampling, permuting = np.random.default_rng(seed).spawn(2)
    return Audit(
        risk=risk,
        risk_certified=certified(alpha),
        risk_simultaneous=certified(alpha / len(risk)),
        risk_overall=certified(alpha / len(risk) / analyses),
        certified_ceiling=ceiling(games, settings, len(risk) * analyses, guessing=guessing),
        gain=gains,
        gain_low=low,
        gain_high=high,
        d=d,
        undefined=undefined,
        deviations=jackknife(outcomes, attack, alpha, subsampling),
        chance=shuffle(counted, counting, alpha, permuting),
        alpha=alpha,
    )
