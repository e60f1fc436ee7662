"""From contrasts to each row's separation and risk."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.interpolate import RegularGridInterpolator
from scipy.special import gammaincc, ndtr, ndtri

from fairgain.arrays import Floats
from fairgain.audit.bounds import pointwise_bounds
from fairgain.audit.census.contrasts import BLOCK, Contrasts, contrast, without_tilts
from fairgain.audit.census.shrinkage import LARGEST, at_level, moderated, posterior
from fairgain.audit.census.similar import predicted, smoothed
from fairgain.audit.risk import ThresholdAttack, as_sides

_GAMES, _REPLICATES = 1000, 100
_GRID = np.array([0, 0.125, *np.arange(0.25, 3, 0.25), *np.arange(3, LARGEST + 0.5, 0.5)])
_PROBITS = np.linspace(-4, 4, 161)
_FITTED_PRIOR = 1.1
"""Intervals are wider by this factor, as the posterior takes its fitted prior for the truth."""
_LEAST_ERROR = 0.2
"""With one block, no interval would be narrower than this deviation, however alike the rows."""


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

    def __getitem__(self, rows: slice) -> "Separations":
        arrays = {name: each[rows] for name, each in vars(self).items() if name != "blocks"}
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

    def chance_right(self, shift: Floats | float) -> Floats:
        """If a positive score means a right answer, and lies that far above `outside`."""
        return ndtr((self.outside + shift) / self.outside_doubt)

    @property
    def outside_doubt(self) -> float:
        """The deviation of a new score around `outside`, which is itself an estimate."""
        return (1 + 1 / self.blocks) ** 0.5

    @property
    def gain(self) -> Floats:
        """The gain, if the scores are bell-shaped."""
        return self.chance_right(self.estimate) - self.chance_right(0)


def separations(
    score: NDArray[np.float32], member: NDArray[np.bool_], traits: Floats, person: NDArray[np.int64]
) -> Separations:
    """`score` and `member` are as `contrasts` takes them, and `traits` (rows, traits) say which
    rows are alike. `person` numbers the rows that enter and leave together."""
    found, blocks = contrast(score, member), len(score) // BLOCK
    least = np.maximum(np.abs(found.shift) / LARGEST, 1e-3 * found.variance.mean() ** 0.5 + 1e-30)
    spread, doubt = least.copy(), np.zeros(len(least))
    estimate = np.maximum(found.shift / spread, 0)
    # The other rows' scores do not move at all, or with nothing but their own membership.
    noisy = found.variance > 1e-6 * found.variance.mean() + 1e-60
    if noisy.any():
        calm = contrast(without_tilts(score), member)
        estimate[noisy], doubt[noisy], spread[noisy] = _with_similar_rows(
            found[noisy], calm[noisy], blocks, traits[noisy], person[noisy]
        )
    shared = estimate**2 / (2 * _spread_freedom(blocks)) + _LEAST_ERROR**2 / blocks
    outside = found.centre / spread - estimate * (BLOCK - 1) / BLOCK
    error = np.sqrt((_FITTED_PRIOR * doubt) ** 2 + shared)
    return Separations(estimate, doubt, error, outside, spread, blocks)


def _spread_freedom(blocks: int) -> int:
    """Each block has one score out, and scores in that are worth little more than one."""
    return 2 * (blocks - 1)


def _with_similar_rows(
    found: Contrasts, calm: Contrasts, blocks: int, traits: Floats, person: NDArray[np.int64]
) -> tuple[Floats, Floats, Floats]:
    """Return each row's separation, its posterior deviation, and the spread of its score.

    `found` are the contrasts of the plain scores, and `calm` those of the scores without tilts.
    """

    def steadied(variance: Floats, freedom: int, known: Floats) -> tuple[Floats, float]:
        return moderated(variance, freedom, smoothed(known, np.log(variance), person))

    traits = np.column_stack([traits, found.centre])
    variance, of_spread = steadied(found.variance, _spread_freedom(blocks), traits)
    spread, tiny = np.sqrt(variance), 1e-3 * found.variance
    traits = np.column_stack([traits, np.log(np.maximum(found.block_variance, tiny))])
    noise, of_noise = steadied(np.maximum(calm.shift_variance, tiny / blocks), blocks - 1, traits)
    noise = noise / variance

    traits = np.column_stack([traits, np.log(spread), found.centre / spread])
    lost_signal = smoothed(traits, (found.shift - calm.shift) / spread, person)
    seen = (calm.shift / spread + lost_signal).clip(-LARGEST, LARGEST)
    # High separations stray further from any prediction, so they must weigh less in it.
    weights = 1 / (np.median(noise) + 0.05 * smoothed(traits, seen, person) ** 2)
    expected = at_level(predicted(traits, seen, person, weights), float(seen.mean()))
    return *posterior(seen, noise, expected, (of_noise, of_spread)), spread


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
