"""Which of an unknown set of keys are common, by Gaussian noise and a threshold."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.special import ndtri

from fairgain.privacy.fair import Budget, sigma_of_all

Key = TypeVar("Key")


@dataclass(frozen=True)
class CommonKeys:
    """So many `histograms` together keep to the budget, if a row adds 1 to one key of each and a
    person has at most `rows`. Half of δ pays for the noise on keys that others have too, and half
    for the chance that a key of one person alone passes (Wilkins et al. 2024).
    """

    budget: Budget
    histograms: int
    rows: int

    @property
    def deviation(self) -> float:
        noise = Budget(self.budget.epsilon, self.budget.delta / 2)
        return sigma_of_all(noise) * self.rows * math.sqrt(self.histograms)

    @property
    def threshold(self) -> float:
        chance = self.budget.delta / 2 / (self.histograms * self.rows)
        return self.rows - float(ndtri(chance)) * self.deviation

    def of(self, counts: Mapping[Key, int], rng: np.random.Generator) -> set[Key]:
        noisy = rng.normal(list(counts.values()), self.deviation)
        return {key for key, count in zip(counts, noisy, strict=True) if count > self.threshold}
