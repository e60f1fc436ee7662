"""Counts released with Laplace or Gaussian noise: the noise that an ε asks for, and its scope."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

from fairgain.arrays import Floats
from fairgain.privacy.gaussian import epsilon_gaussian
from fairgain.privacy.guarantee import NoiseKind, solve_level


@dataclass(frozen=True)
class Noise:
    kind: NoiseKind
    scale: float
    """Laplace's λ, or the Gaussian's standard deviation."""

    @property
    def variance(self) -> float:
        return self.scale**2 * (2 if self.kind == "laplace" else 1)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """For simulation. Floating-point noise is not fit for a real release."""
        return (rng.laplace if self.kind == "laplace" else rng.normal)(0, self.scale, shape)

    def tail(self, distance: Floats) -> Floats:
        """The chance that the noise is above `distance`."""
        z = distance / self.scale
        if self.kind == "gaussian":
            return ndtr(-z)
        beyond = np.exp(-np.abs(z)) / 2
        return np.where(z >= 0, beyond, 1 - beyond)

    def excess(self, distance: Floats) -> Floats:
        """E[max(noise − distance, 0)], for a distance of at least 0."""
        z = distance / self.scale
        if self.kind == "laplace":
            return self.scale * np.exp(-z) / 2
        return self.scale * (np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) - z * ndtr(-z))

    def quantiles(self, count: int) -> Floats:
        """The middles of `count` equally likely ranges."""
        levels = (np.arange(count) + 0.5) / count
        if self.kind == "gaussian":
            return self.scale * ndtri(levels)
        return self.scale * np.sign(0.5 - levels) * np.log1p(-2 * np.abs(levels - 0.5))


@dataclass(frozen=True)
class CountRelease:
    """(ε, δ)-DP of a table, under adding or removing a person who adds 1 to `per_person` counts."""

    noise: Noise
    epsilon: float
    delta: float
    per_person: int
    total_noise: Noise | None = None
    """That of the weighted total, if it is released too."""

    def with_total(self, largest_weight: float) -> "CountRelease":
        """Also release Σ weight × count, as privately as the counts. The two costs compose."""
        sensitivity = self.per_person * largest_weight
        if self.noise.kind == "laplace":
            scale, epsilon = sensitivity / self.epsilon, 2 * self.epsilon
        else:
            sigma = self.noise.scale / math.sqrt(self.per_person)
            # Two Gaussian releases with multiplier σ are exactly one with σ/√2.
            scale, epsilon = sensitivity * sigma, epsilon_gaussian(sigma / math.sqrt(2), self.delta)
        total = Noise(self.noise.kind, scale)
        return CountRelease(self.noise, epsilon, self.delta, self.per_person, total)

    def scope(self, *, weighted: bool = False) -> str:
        released = "the noisy counts" + (
            " and their noisy total" if self.total_noise is not None else ""
        )
        counts = "one count" if self.per_person == 1 else f"up to {self.per_person} counts"
        public = "entities and their weights count" if weighted else "entities count"
        return (
            f"One release of {released}, and all that is computed from them, per person added or "
            f"removed who is in {counts}, at δ = {self.delta:g} ({self.noise.kind.title()} "
            f"mechanism). The {public} as public. Not covered: this study's own outputs."
        )


def release_counts(kind: NoiseKind, epsilon: float, delta: float, per_person: int) -> CountRelease:
    """A person in k counts moves the table by k in the 1-norm, and by √k in the 2-norm."""
    if kind == "laplace":
        return CountRelease(Noise(kind, per_person / epsilon), epsilon, 0.0, per_person)
    epsilon_at = partial(epsilon_gaussian, delta=delta)
    sigma = solve_level(epsilon_at, epsilon, strongest=1e8, weakest=1e-3)
    return CountRelease(Noise(kind, sigma * math.sqrt(per_person)), epsilon, delta, per_person)
