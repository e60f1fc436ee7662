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


def readings(values, member):
    """Each block's mean in, less its value out: from (models, rows) to (blocks, rows)."""
    weights = np.where(member, 1 / (BLOCK - 1), -1)
    return (weights * values).reshape(-1, BLOCK, values.shape[1]).sum(axis=1)


def correlations(margin, member):
    """ρ from all blocks, and then without each in turn. A positive margin is a right answer."""
    shift = readings(margin, member)
    spread = (margin - shift.mean(axis=0) * member).std(axis=0)
    both = [shift / spread, readings(margin > 0, member)]
    separation, gain = (each - each.mean(axis=1, keepdims=True) for each in both)

    def covariance(first, second):
        products = first @ second.T
        np.fill_diagonal(products, 0)
        return products.sum() - np.append(0, products.sum(axis=0) + products.sum(axis=1))

    variances = covariance(separation, separation) * covariance(gain, gain)
    return covariance(separation, gain) / np.sqrt(variances)


def with_interval(replicates, confidence=0.95):
    """A value and its jackknife interval, from what `correlations` gives or a function of that."""
    value, without = replicates[0], replicates[1:]
    freedom = len(without) - 1
    reach = stdtrit(freedom, (1 + confidence) / 2) * without.std() * freedom**0.5
    return value, [value - reach, value + reach]
