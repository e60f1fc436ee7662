"""How far gain is from following exposure, without the drift of δ̂.

δ̂ is computed from noisy risks, and the noise weighs more as the risks shrink. Here the noise is
left out instead. Each block of a census gives an unbiased reading of every row's separation and
gain. Blocks are independent, so the covariance of readings from *different* blocks is that of the
true values. From those covariances comes the correlation ρ, and the root mean square of
d = gain′ − separation′ is √(2(1 − ρ)).
"""

import numpy as np
from scipy.special import stdtrit

from fairgain.audit.census.contrasts import BLOCK

FEWEST_BLOCKS = 15


def readings(values, member):
    """Each block's mean in, less its value out: from (models, rows) to (blocks, rows)."""
    weights = np.where(member, 1 / (BLOCK - 1), -1)
    return (weights * values).reshape(-1, BLOCK, values.shape[1]).sum(axis=1)


def _correlation(margin, member):
    shift = readings(margin, member)
    spread = (margin - shift.mean(axis=0) * member).std(axis=0)
    both = [shift / spread, readings(margin > 0, member)]
    separation, gain = (each - each.mean(axis=1, keepdims=True) for each in both)

    def covariance(first, second):
        return first.sum(axis=0) @ second.sum(axis=0) - (first * second).sum()

    variances = covariance(separation, separation), covariance(gain, gain)
    if min(variances) <= 0:  # The noise swamps the differences between people.
        return np.nan
    return covariance(separation, gain) / np.sqrt(np.prod(variances))


def correlations(margin, member):
    """ρ from all blocks, and then without each in turn. A positive margin is a right answer."""
    block = np.arange(len(margin)) // BLOCK
    kept = (block != each for each in range(-1, block[-1] + 1))
    return np.array([_correlation(margin[own], member[own]) for own in kept])


def with_interval(replicates, confidence=0.95):
    """A value and its jackknife interval, from what `correlations` gives or a function of that.

    All blocks share the error of a row's spread, which lowers ρ. The jackknife corrects that bias,
    but needs many blocks to do so: see `FEWEST_BLOCKS`.
    """
    without, freedom = replicates[1:], len(replicates) - 2
    value = replicates[0] + freedom * (replicates[0] - without.mean())
    reach = stdtrit(freedom, (1 + confidence) / 2) * without.std() * freedom**0.5
    return value, [value - reach, value + reach]
