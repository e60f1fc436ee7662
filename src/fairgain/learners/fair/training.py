"""The fair classifiers' settings, and the training that each describes."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import expit, logit

from fairgain.arrays import Floats
from fairgain.config import Config
from fairgain.errors import InputError
from fairgain.learners.fair.descent import Descent, margins
from fairgain.learners.fair.exponential import draw
from fairgain.learners.fair.no_regret import Game, play_finite, play_linear
from fairgain.learners.fair.sample import COMPARED_LABELS, Bits, Criterion, Sample
from fairgain.learners.fair.thresholds import PAIRS, Performance, performance
from fairgain.privacy.fair import Budget, sigma_of_all

Score = Callable[[NDArray[np.float32], Bits], Floats]
"""From records and their groups to a number in [0, 1] for each."""
SMALLEST_USEFUL_CELL = 3
TOO_SMALL = (
    "A group has too few records of a compared label for this ε, so the choice of classifier is "
    "close to random. It is still private, but neither accurate nor fair; use more rows or a "
    "larger ε."
)
_SCORE_SHARE, _SCORE_STEPS = 0.4, 100


@dataclass(frozen=True)
class Mixture:
    chance: Score
    """Of predicting 1: the share of its classifiers that do."""
    smallest_cell: float
    """As released."""
    linear: Floats | None = None
    """Its classifiers' weights, a column each, as `margins` takes them; not with a public score."""


class FairTraining(Config):
    title: ClassVar[str]

    epsilon: float = Field(1.0, ge=1e-3, le=1e3)
    """The total, like `delta`."""
    delta: float = Field(1e-6, ge=1e-100, lt=1)
    criterion: Criterion = "equal-opportunity"
    clip: float = Field(2.0, gt=0)
    """On each record's gradient, wherever a linear model is fitted."""

    @property
    def budget(self) -> Budget:
        return Budget(self.epsilon, self.delta)

    def train(self, sample: Sample, score: Score | None, rng: np.random.Generator) -> Mixture:
        """Without a public `score`, a part of the budget buys one."""
        budget, weights = self.budget, None
        if score is None:
            for_score, budget = budget.split(_SCORE_SHARE)
            sigma = sigma_of_all(for_score) * _SCORE_STEPS**0.5
            weights = Descent(sample, self.clip, sigma, rng).run(_SCORE_STEPS, sample.labels)
            score = partial(_logistic, weights)
        scores = score(sample.features, sample.groups) if sample.scores is None else sample.scores
        known = performance(scores, sample, COMPARED_LABELS[self.criterion])
        chosen, bound = self.choose(known, budget, rng)
        linear = None
        if weights is not None:
            linear = np.repeat(weights[:, None], len(chosen), axis=1)
            linear[-2:] -= logit(PAIRS[chosen].T)
        return Mixture(partial(_share_above, score, PAIRS[chosen]), bound, linear)

    @abstractmethod
    def choose(
        self, known: Performance, budget: Budget, rng: np.random.Generator
    ) -> tuple[list[int], float]:
        """The classifiers to mix, and the released bound on the smallest cell."""


class Exponential(FairTraining):
    title: ClassVar[str] = "the exponential mechanism, with its bound on the smallest group"

    def choose(
        self, known: Performance, budget: Budget, rng: np.random.Generator
    ) -> tuple[list[int], float]:
        return draw(known, budget, rng)


class NoRegret(FairTraining, Game):
    title: ClassVar[str] = "a variant of Private-FairNR, with all its rounds and counts"

    hypotheses: Literal["thresholds", "linear"] = "thresholds"

    def choose(
        self, known: Performance, budget: Budget, rng: np.random.Generator
    ) -> tuple[list[int], float]:
        return play_finite(known, self, budget, rng)

    def train(self, sample: Sample, score: Score | None, rng: np.random.Generator) -> Mixture:
        if self.hypotheses == "thresholds":
            return super().train(sample, score, rng)
        if score:
            raise InputError("linear hypotheses take no public score; add it to the features")
        compared = COMPARED_LABELS[self.criterion]
        weights, size = play_linear(sample, compared, self, self.clip, self.budget, rng)
        return Mixture(partial(_share_positive, weights), size, weights)


def _logistic(weights: Floats, features: NDArray[np.float32], groups: Bits) -> Floats:
    return expit(margins(weights, features, groups))


def _share_above(
    score: Score, pairs: Floats, features: NDArray[np.float32], groups: Bits
) -> Floats:
    return (score(features, groups) > pairs[:, groups]).mean(axis=0)


def _share_positive(weights: Floats, features: NDArray[np.float32], groups: Bits) -> Floats:
    return (margins(weights, features, groups) > 0).mean(axis=1)
