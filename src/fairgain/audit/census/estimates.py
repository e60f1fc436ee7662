"""From contrasts to each row's separation and risk."""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.interpolate import RegularGridInterpolator
from scipy.special import gammaincc, ndtr, ndtri

from fairgain.arrays import Floats
from fairgain.audit.bounds import pointwise_bounds
from fairgain.audit.census.contrasts import (
    BLOCK,
    Contrasts,
    contrast,
    contrast_apart,
    without_tilts,
)
from fairgain.audit.census.insides import Insides, expected_from
from fairgain.audit.census.shrinkage import (
    BLIND_WIDTH,
    LARGEST,
    WATCHED_WIDTH,
    at_level,
    mean_root,
    moderated,
    posterior,
)
from fairgain.audit.census.similar import predicted, smoothed
from fairgain.audit.risk import ThresholdAttack, as_sides

_GAMES, _REPLICATES = 1000, 100
_GRID = np.array([0, 0.125, *np.arange(0.25, 3, 0.25), *np.arange(3, LARGEST + 0.5, 0.5)])
_PROBITS = np.linspace(-4, 4, 161)
_FITTED_PRIOR = 1.1
"""Intervals are wider by this factor, as the posterior takes its fitted prior for the truth."""
_LEAST_ERROR = 0.2
"""With one block, no interval would be narrower than this deviation, however alike the rows."""
_LEAST_ERROR_APART, _LEAST_LEVEL_ERROR = 0.05, 0.06
"""Few models also leave doubt about the prior's shape, which no fit to them can see."""


@dataclass(frozen=True)
class Separations:
    """Arrays of shape (rows,), in deviations of each row's own score."""

    estimate: Floats
    doubt: Floats
    """The posterior's deviation."""
    error: Floats
    """The same, widened for the errors that similar rows share, which no fit over rows can see."""
    outside: Floats
    """The mean score without the row."""
    spread: Floats
    """The deviation itself, in the score's units."""
    blocks: int
    level_error: float | None = None
    """If the models were apart, the relative error that all estimates share."""

    def __getitem__(self, rows: slice) -> "Separations":
        arrays = {name: each[rows] for name, each in vars(self).items() if np.ndim(each)}
        return replace(self, **arrays)

    @property
    def centre(self) -> Floats:
        """The mean score over all models."""
        return self.outside + self.estimate * (BLOCK - 1) / BLOCK

    def interval(self, confidence: float) -> tuple[Floats, Floats]:
        reach = ndtri((1 + confidence) / 2) * self.error
        return self.estimate - reach, self.estimate + reach

    def chance_above(self, threshold: Floats) -> Floats:
        """Return the chance that the true separation is higher, by a gamma distribution."""
        mean = np.maximum(self.estimate, 1e-9)
        scale = np.maximum(self.doubt**2 / mean, 1e-9)
        return gammaincc(mean / scale, threshold / scale)

    def chance_if_off(self, threshold: Floats, factor: float) -> Floats:
        """Return `chance_above`, if all separations were that factor too high.

        Models that were apart assume the prior's width. In a thin tail, a narrower prior would
        count far fewer, so the low end allows for that too. No factor raises an estimate of 0, so
        the high end also goes by each row's own error.
        """
        chance = self.chance_above(threshold * factor)
        if self.level_error is None or factor == 1:
            return chance
        if factor < 1:
            return np.maximum(chance, ndtr((self.estimate - threshold) / self.error))
        narrower = replace(self, doubt=self.doubt / 2).chance_above(threshold * factor)
        return np.minimum(chance, narrower)

    def chance_right(self, shift: Floats | float) -> Floats:
        """If a positive score means a right answer, and lies that far above `outside`."""
        return ndtr((self.outside + shift) / self.outside_doubt)

    @property
    def outside_doubt(self) -> float:
        """The deviation of a new score around `outside`, which is itself an estimate."""
        independent = self.blocks if self.level_error is None else BLOCK * self.blocks
        return (1 + 1 / independent) ** 0.5

    @property
    def gain(self) -> Floats:
        """The gain, if the scores are bell-shaped."""
        return self.chance_right(self.estimate) - self.chance_right(0)


@dataclass(frozen=True)
class Known:
    """What is known of the rows besides their scores."""

    traits: Floats
    """Of shape (rows, traits). They say which rows are alike."""
    person: NDArray[np.int64]
    """The same number for the rows that enter and leave together."""
    insides: Insides | None = None

    def __getitem__(self, rows: NDArray[np.bool_]) -> "Known":
        return Known(self.traits[rows], self.person[rows], self.insides and self.insides[rows])

    def with_traits(self, *more: Floats) -> "Known":
        return replace(self, traits=np.column_stack([self.traits, *more]))

    def smoothed(self, values: Floats) -> Floats:
        return smoothed(self.traits, values, self.person)

    def steadied(
        self, variance: Floats, freedom: int, *, apart: bool = False
    ) -> tuple[Floats, float]:
        """Return variances moved towards those of similar rows, and their degrees of freedom."""
        return moderated(variance, freedom, self.smoothed(np.log(variance)), apart=apart)


@dataclass(frozen=True)
class _Measured:
    """Each row's own reading of its separation."""

    seen: Floats
    noise: Floats
    """Its variance."""
    freedoms: tuple[float, float]
    """Those of the noise, and of the spread."""
    spread: Floats
    known: Known
    """With the traits that the scores added."""


def separations(
    score: NDArray[np.float32], member: NDArray[np.bool_], known: Known, *, apart: bool = False
) -> Separations:
    """`score`, `member` and `apart` are as `contrasts` takes them."""
    found, blocks = (contrast_apart if apart else contrast)(score, member), len(score) // BLOCK
    least = np.maximum(np.abs(found.shift) / LARGEST, 1e-3 * found.variance.mean() ** 0.5 + 1e-30)
    spread, doubt, of_fit = least.copy(), np.zeros(len(least)), np.zeros(len(least))
    estimate, level_error = np.maximum(found.shift / spread, 0), 0.0
    # The other rows' scores do not move at all, or with nothing but their own membership.
    noisy = found.variance > 1e-6 * found.variance.mean() + 1e-60
    if noisy.any():
        known = known[noisy].with_traits(found.centre[noisy])
        if known.insides:
            known = known.with_traits(known.insides.traits())
        if apart:
            measured = _measured_apart(found[noisy], blocks, known)
        else:
            calm = contrast(without_tilts(score), member)
            measured = _measured_in_blocks(found[noisy], calm[noisy], blocks, known)
        expected, of_fit[noisy] = _expected(measured, apart=apart)
        # So few models cannot tell a wide prior from noise.
        width = (WATCHED_WIDTH if known.insides else BLIND_WIDTH) if apart else None
        estimate[noisy], doubt[noisy] = posterior(
            measured.seen, measured.noise, expected, measured.freedoms, width
        )
        spread[noisy] = measured.spread
        if apart:
            left = score[:, noisy] / measured.spread - expected * member[:, noisy]
            level_error = _level_error(measured, expected, left)
    outside = found.centre / spread - estimate * (BLOCK - 1) / BLOCK
    if apart:
        shared = (estimate * level_error) ** 2 + of_fit**2 + _LEAST_ERROR_APART**2
    else:
        shared = estimate**2 / (2 * _spread_freedom(blocks)) + _LEAST_ERROR**2 / blocks
    error = np.sqrt((_FITTED_PRIOR * doubt) ** 2 + shared)
    return Separations(
        estimate, doubt, error, outside, spread, blocks, level_error if apart else None
    )


def _spread_freedom(blocks: int) -> int:
    """Each block has one score out, and scores in that are worth little more than one."""
    return 2 * (blocks - 1)


def _measured_in_blocks(found: Contrasts, calm: Contrasts, blocks: int, known: Known) -> _Measured:
    """`found` are the contrasts of the plain scores, and `calm` those without tilts."""
    variance, of_spread = known.steadied(found.variance, _spread_freedom(blocks))
    spread, tiny = np.sqrt(variance), 1e-3 * found.variance
    known = known.with_traits(np.log(np.maximum(found.block_variance, tiny)))
    noise, of_noise = known.steadied(np.maximum(calm.shift_variance, tiny / blocks), blocks - 1)
    known = known.with_traits(np.log(spread), found.centre / spread)
    lost_signal = known.smoothed((found.shift - calm.shift) / spread)
    seen = (calm.shift / spread + lost_signal).clip(-LARGEST, LARGEST)
    return _Measured(seen, noise / variance, (of_noise, of_spread), spread, known)


def _measured_apart(found: Contrasts, blocks: int, known: Known) -> _Measured:
    variance, freedom = known.steadied(found.variance, BLOCK * blocks - 2, apart=True)
    spread = mean_root(variance, freedom)
    seen = (found.shift / spread).clip(-LARGEST, LARGEST)
    known = known.with_traits(np.log(spread), found.centre / spread)
    return _Measured(seen, found.shift_variance / found.variance, (freedom, freedom), spread, known)


def _expected(measured: _Measured, *, apart: bool) -> tuple[Floats, Floats]:
    """Return the prior's mean for each row, and the error of the insides' part in it."""
    seen, known, noise = measured.seen, measured.known, float(np.median(measured.noise))
    if known.insides:
        first, error = expected_from(known.insides, seen, noise, known.person)
        if apart:  # A freer fit would only add noise.
            return at_level(first, float(first.mean())), error
        rough = first
    else:
        first, error, rough = np.zeros(len(seen)), np.zeros(len(seen)), known.smoothed(seen)
    # High separations stray further from any prediction, so they must weigh less in it.
    weights = 1 / (noise + 0.05 * rough**2)
    rest = predicted(known.traits, seen - first, known.person, weights)
    return at_level(first + rest, float(seen.mean())), error


def _level_error(measured: _Measured, expected: Floats, left: Floats) -> float:
    """Return the relative error that all estimates share, from the contrasts and the spreads.

    `left` (models, rows) are the scores in deviations, less the expected shifts. The fewer the
    directions in which whole models differ, the less all their rows say about a spread.
    """
    if not expected.any():
        return 1.0
    luck = np.bincount(measured.known.person, expected * (measured.seen - expected))
    of_contrasts = np.linalg.norm(luck) / (expected @ expected)
    moves, freedom = (left - left.mean(axis=0)) * expected, len(left) - 1
    gram = moves @ moves.T
    uneven = (gram**2).sum() / (np.trace(gram) ** 2 + 1e-300)
    directions = (freedom + 1 - 2 * uneven) / max(freedom * uneven - 1, 1e-9)
    of_spreads = (2 * freedom * directions) ** -0.5
    return min(math.hypot(of_contrasts, of_spreads, _LEAST_LEVEL_ERROR), 1.0)


def risk_at(separation: Floats, delta: float, alpha: float) -> Floats:
    """The risk that 1,000 games show on average, where scores are two Gaussians that far apart."""
    return np.interp(separation, _GRID, _mean_risks(delta, alpha))


def separation_at(risk: Floats, delta: float, alpha: float) -> Floats:
    """The inverse of `risk_at`."""
    return np.interp(risk, _mean_risks(delta, alpha), _GRID)


@cache
def _mean_risks(delta: float, alpha: float) -> Floats:
    noise = np.random.default_rng(0).normal(size=(_GAMES, _REPLICATES))
    member = np.broadcast_to(np.arange(_GAMES)[:, None] % 2 == 0, noise.shape)
    attacks = (ThresholdAttack(noise + each * member, delta=delta) for each in _GRID[1:])
    return np.array([0, *(attack.risk(as_sides(member), alpha).mean() for attack in attacks)])


def risk_of_answers(inside: Floats, outside: Floats, delta: float, alpha: float) -> Floats:
    """`risk_at` for an attacker who sees only whether the answer is right, which it is with these
    chances. Equal chances give 0."""
    table = RegularGridInterpolator((_PROBITS, _PROBITS), _answer_risks(delta, alpha))
    high, low = (ndtri(each).clip(*_PROBITS[[0, -1]]) for each in (inside, outside))
    return np.maximum(table((high, low)) - table((low, low)), 0)


@cache
def _answer_risks(delta: float, alpha: float) -> Floats:
    side = _GAMES // 2
    rate = pointwise_bounds(side, alpha / 2)
    missed, accused = rate[::-1, None], rate[None, :]  # By the right answers in, and those out.
    ratio = (1 - delta - np.maximum(missed, accused)) / np.minimum(missed, accused)
    counts = scipy.stats.binom.pmf(np.arange(side + 1), side, ndtr(_PROBITS)[:, None])
    return counts @ np.log(np.maximum(ratio, 1)) @ counts.T
