"""The bias of each entity's share of a budget, when the shares come from noisy counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairgain.arrays import Floats
from fairgain.decisions import ShareRule
from fairgain.decisions.sampling import Estimate, Sampler
from fairgain.decisions.shares import cool, project, proportional, tune_temperature
from fairgain.privacy.counts import CountRelease

_STABLE_DEVIATIONS = 10


@dataclass(frozen=True)
class Allotment:
    """Entity i is due weight × count, over the sum of all those. Arrays are (entities,)."""

    counts: Floats
    weights: Floats
    release: CountRelease

    @cached_property
    def total(self) -> float:
        return float(self.weights @ self.counts)

    @cached_property
    def true_shares(self) -> Floats:
        return proportional(self.weights * self.counts)

    @cached_property
    def temperature(self) -> float:
        return tune_temperature(self.release.noise)

    @cached_property
    def non_negativity_bias(self) -> Floats:
        """E[max(noisy count, 0)] − count, exactly."""
        return self.release.noise.excess(self.counts)

    def release_of(self, method: ShareRule) -> CountRelease:
        """The other methods only post-process the noisy counts."""
        return self._proxy if method == "linear-proxy" else self.release

    def taylor_bias(self, method: ShareRule) -> Floats:
        """Half the noise's variance times the trace of the Hessian, with nothing clamped."""
        curvature = self.true_shares * self._total_variance(method)
        if method != "linear-proxy":
            curvature -= self.release.noise.variance * self.weights**2
        return curvature / self.total**2

    def predicted_bias(self, method: ShareRule) -> Floats | None:
        """Taylor's, with what clamping adds. Projection and temperature have no closed form."""
        if method == "clamp":
            return self.taylor_bias(method) + self._lifted(method, self.non_negativity_bias)
        return self.taylor_bias(method) if method in ("raw", "linear-proxy") else None

    def is_stable(self, method: ShareRule) -> bool:
        """Whether the noisy total stays far from 0, as the Taylor expansion needs."""
        return self.total**2 > _STABLE_DEVIATIONS**2 * self._total_variance(method)

    def sample_bias(self, methods: Sequence[ShareRule], sampler: Sampler) -> list[Estimate]:
        """All methods see the same noise, of which the last column is the total's.

        A count far above 0 turns negative so rarely that the draws can miss it, and yet that can
        outweigh all other bias. So its first-order effect is a control variate: it is taken out
        of each pair, and its exact mean is put back.
        """

        def pair_means(noise: Floats) -> list[Floats]:
            own, of_total = noise[:, :-1], noise[:, -1:]
            up, down = self.counts + own, self.counts - own
            surprise = np.maximum(np.abs(own) - self.counts, 0) / 2 - self.non_negativity_bias
            found = []
            for method in methods:
                mean = self._shares(method, up, of_total)
                mean += self._shares(method, down, -of_total)
                mean /= 2
                mean -= self.true_shares
                if method not in ("raw", "linear-proxy"):
                    mean -= self._lifted(method, surprise)
                found.append(mean)
            return found

        found = sampler.estimate(pair_means, self.release.noise, (len(self.counts) + 1,))
        # A bias can be smaller than the last digit of its share.
        rounding = 2 * np.finfo(np.float64).eps * self.true_shares
        return [Estimate(each.mean, np.hypot(each.se, rounding)) for each in found]

    def _shares(self, method: ShareRule, noisy: Floats, of_total: Floats) -> Floats:
        match method:
            case "raw":
                return proportional(self.weights * noisy)
            case "clamp":
                return proportional(self.weights * np.maximum(noisy, 0))
            case "linear-proxy":
                ratio = (self._total_variance(method) / self.release.noise.variance) ** 0.5
                return proportional(self.weights * noisy, self.total + ratio * of_total)
            case "projection":
                return project(proportional(self.weights * noisy))
            case "temperature":
                return proportional(self.weights * cool(noisy, self.temperature))

    def _lifted(self, method: ShareRule, lift: Floats) -> Floats:
        """How the shares move when counts rise by `lift`. It is linear in that."""
        gains = lift * self._gain_per_count
        payers = 1 / len(self.counts) if method == "projection" else self.true_shares
        return gains - payers * gains.sum(axis=-1, keepdims=True)

    def _total_variance(self, method: ShareRule) -> float:
        if noise := self.release_of(method).total_noise:
            return noise.variance
        return self.release.noise.variance * float(self.weights @ self.weights)

    @cached_property
    def _gain_per_count(self) -> Floats:
        return self.weights / (self.total + self.weights @ self.non_negativity_bias)

    @cached_property
    def _proxy(self) -> CountRelease:
        return self.release.with_total(float(self.weights.max()))


def shortfall(bias: Floats) -> float:
    """The share of the budget that would leave no entity short on average."""
    return float(np.maximum(-bias, 0).sum())
