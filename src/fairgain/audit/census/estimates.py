"""From contrasts to each row's separation, risk and gain."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.interpolate import RegularGridInterpolator
from scipy.special import ndtr, ndtri
from threadpoolctl import threadpool_limits

from fairgain.arrays import Floats
from fairgain.audit.bounds import pointwise_bounds
from fairgain.audit.census.contrasts import BLOCK, contrast
from fairgain.audit.census.shrinkage import predicted, shrink
from fairgain.audit.risk import ThresholdAttack, as_sides

LARGEST = 8.0
"""Beyond this separation, 1,000 games tell the sides apart without an error."""
_GAMES, _REPLICATES = 1000, 100
_GRID = np.array([0, 0.125, *np.arange(0.25, 3, 0.25), *np.arange(3, LARGEST + 0.5, 0.5)])
_PROBITS = np.linspace(-4, 4, 161)
_COMMON_ERROR, _COMMON_SHARE = 0.07, 0.12
"""All rows are scored by the same few models, so a part of their errors is common to them, and no
fit over rows can see it. Intervals are widened by this deviation, and this share of the value,
with `_USUAL_BLOCKS` blocks."""
_USUAL_BLOCKS = 15


@dataclass(frozen=True)
class Separations:
    """Arrays of shape (rows,), in deviations of each row's own score."""

    estimate: Floats
    error: Floats
    centre: Floats
    """The mean score over the models."""
    blocks: int
    spread: Floats | float = 1.0
    """The deviation itself, in the score's units."""

    def interval(self, confidence: float) -> tuple[Floats, Floats]:
        reach = ndtri((1 + confidence) / 2) * self.error
        return self.estimate - reach, self.estimate + reach

    @property
    def outside(self) -> Floats:
        """The mean score without the row."""
        return self.centre - self.estimate * (BLOCK - 1) / BLOCK

    def chance_right(self, shift: Floats | float) -> Floats:
        """If a positive score means a right answer, and lies that far above `outside`."""
        doubt = (1 + 1 / self.blocks) ** 0.5  # The centre is itself an estimate.
        return ndtr((self.outside + shift) / doubt)

    @property
    def gain(self) -> Floats:
        return self.chance_right(self.estimate) - self.chance_right(0)


def separations(
    score: NDArray[np.float32], member: NDArray[np.bool_], traits: Floats, person: NDArray[np.int64]
) -> Separations:
    """`score` and `member` are as `contrasts` takes them, and `traits` (rows, traits) say which
    rows are alike. `person` numbers the rows that enter and leave together."""
    found = contrast(score, member)
    least = np.maximum(np.abs(found.shift) / LARGEST, 1e-3 * found.spread.mean() + 1e-30)
    spread, traits = np.maximum(found.spread, least), np.column_stack([traits, found.centre])
    # The trees' spare threads would only spin, and much slower still on a busy machine.
    with threadpool_limits(1):
        usual = np.exp(predicted(traits, np.log(spread), person))
        spread = np.maximum(spread * np.sqrt(usual / spread).clip(2 / 3, 3 / 2), least)
        seen = found.shift / spread
        expected = predicted(np.column_stack([traits, spread]), seen, person).clip(0, LARGEST)
    # The second term is the noise of the spread, by which the shift was divided.
    variance = found.shift_variance / spread**2 + expected**2 / len(score) * (found.spread > least)
    mean, doubt = shrink(seen, variance + 1e-9, expected)
    mean = mean.clip(0, LARGEST)
    blocks = len(score) // BLOCK
    common = (_COMMON_ERROR**2 + (_COMMON_SHARE * mean) ** 2) * _USUAL_BLOCKS / blocks
    return Separations(mean, np.sqrt(doubt + common), found.centre / spread, blocks, spread)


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
