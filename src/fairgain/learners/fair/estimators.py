"""The fair classifiers as scikit-learn estimators."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fairgain.errors import InputError
from fairgain.learners.fair.sample import Bits, Floats, Sample, two_values
from fairgain.learners.fair.training import (
    SMALLEST_USEFUL_CELL,
    TOO_SMALL,
    Exponential,
    FairTraining,
    NoRegret,
)
from fairgain.privacy.fair import guarantee_fair

PublicScore = Callable[[NDArray[np.float32]], ArrayLike]


class _FairClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    _training: ClassVar[type[FairTraining]]
    public_score: PublicScore | None
    random_state: int | None

    def fit(self, X: ArrayLike, y: ArrayLike, *, sensitive_features: ArrayLike) -> Self:
        """`y` and `sensitive_features` have two values each; the larger label is the positive."""
        training = self._training.parse(
            {key: getattr(self, key) for key in self._training.model_fields}
        )
        features = self._features(X, reset=True)
        self.classes_, labels = two_values(y, "y", len(features))
        self.groups_, groups = two_values(sensitive_features, "sensitive_features", len(features))
        score = self.public_score and partial(_scored, self.public_score)
        sample = Sample(features, labels, groups, len(features))
        self._mixture = training.train(sample, score, np.random.default_rng(self.random_state))
        if self._mixture.smallest_cell <= SMALLEST_USEFUL_CELL:
            warnings.warn(TOO_SMALL, UserWarning, stacklevel=2)
        self.epsilon_: float | None = None
        self.epsilon_scope_ = "No ε is claimed: random_state makes the noise known."
        if self.random_state is None:
            claim = guarantee_fair(training.budget, training.title, training.delta)
            given = " It holds if public_score was made without these records." * bool(score)
            self.epsilon_ = claim.epsilon
            self.epsilon_scope_ = f"{claim.scope_of_release()} The row count is public.{given}"
        return self

    def predict_proba(self, X: ArrayLike, *, sensitive_features: ArrayLike) -> Floats:
        """The chance with which `predict` gives each class. It is no estimate of the label."""
        check_is_fitted(self)
        features = self._features(X, reset=False)
        _, groups = two_values(
            sensitive_features, "sensitive_features", len(features), self.groups_
        )
        chances = self._mixture.chance(features, groups)
        return np.column_stack([1 - chances, chances])

    def predict(self, X: ArrayLike, *, sensitive_features: ArrayLike) -> NDArray[Any]:
        """Drawn by `predict_proba`: it is the draws that are fair, not the likelier class."""
        chances = self.predict_proba(X, sensitive_features=sensitive_features)[:, 1]
        draws = np.random.default_rng(self.random_state).spawn(1)[0].random(len(chances))
        return self.classes_[(draws < chances).astype(int)]

    def score(self, X: ArrayLike, y: ArrayLike, *, sensitive_features: ArrayLike) -> float:
        """The expected accuracy."""
        chances = self.predict_proba(X, sensitive_features=sensitive_features)
        _, labels = two_values(y, "y", len(chances), self.classes_)
        return float(chances[np.arange(len(labels)), labels].mean())

    def _features(self, X: ArrayLike, *, reset: bool) -> NDArray[np.float32]:
        try:
            return validate_data(self, X, dtype=np.float32, reset=reset)
        except ValueError as error:
            raise InputError(f"X: {str(error).splitlines()[0]}") from None


class ExponentialFairClassifier(_FairClassifier):
    """One threshold for each group, drawn by the exponential mechanism on error plus gap.

    `epsilon` and `delta` are totals. `public_score` maps X to the positive class's probability,
    and must be made without the private records; without it, a part of the budget fits one.
    After `fit`, `epsilon_` is the guarantee and `epsilon_scope_` says what it covers. With a
    `random_state` the noise is known, and `epsilon_` is None.
    """

    _training = Exponential

    def __init__(
        self,
        *,
        epsilon: float = 1.0,
        delta: float = 1e-6,
        criterion: str = "equal-opportunity",
        public_score: PublicScore | None = None,
        clip: float = 2.0,
        random_state: int | None = None,
    ) -> None:
        self.epsilon, self.delta, self.criterion, self.clip = epsilon, delta, criterion, clip
        self.public_score, self.random_state = public_score, random_state


class NoRegretFairClassifier(_FairClassifier):
    """A variant of Private-FairNR: a random mixture of a learner's plays against an auditor.

    The auditor lets a gap of `alpha` pass, and puts the weight `penalty` on a larger one.
    `hypotheses` is "thresholds" or "linear". The rest is as in `ExponentialFairClassifier`.
    """

    _training = NoRegret

    def __init__(
        self,
        *,
        epsilon: float = 1.0,
        delta: float = 1e-6,
        criterion: str = "equal-opportunity",
        hypotheses: str = "thresholds",
        public_score: PublicScore | None = None,
        alpha: float = 0.02,
        penalty: float = 0.2,
        rounds: int = 50,
        clip: float = 2.0,
        random_state: int | None = None,
    ) -> None:
        self.epsilon, self.delta, self.criterion, self.clip = epsilon, delta, criterion, clip
        self.public_score, self.random_state = public_score, random_state
        self.hypotheses, self.alpha, self.penalty, self.rounds = hypotheses, alpha, penalty, rounds


def _scored(score: PublicScore, features: NDArray[np.float32], groups: Bits) -> Floats:
    scores = np.asarray(score(features), dtype=np.float64)
    if scores.shape != groups.shape or not ((scores >= 0) & (scores <= 1)).all():
        raise InputError("public_score must give one probability, from 0 to 1, for each row of X")
    return scores
