"""The fair classifiers as scikit-learn estimators."""

import warnings
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fairgain.arrays import Floats
from fairgain.errors import InputError
from fairgain.learners.fair.sample import Bits, Sample, two_values
from fairgain.learners.fair.training import (
    SMALLEST_USEFUL_CELL,
    TOO_SMALL,
    Exponential,
    FairTraining,
    NoRegret,
    Score,
)
from fairgain.privacy.fair import COUNT_SHARE, guarantee_fair
from fairgain.release.ledger import Ledger

PublicScore = Callable[[NDArray[np.float32]], ArrayLike]
_GIVEN_SCORE = "It holds if public_score was made without these records, and keeps none."
_ROUTED = {"sensitive_features": True}


class _FairClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    _training: ClassVar[type[FairTraining]]
    # What scikit-learn's metadata routing passes on.
    __metadata_request__fit = __metadata_request__score = _ROUTED
    __metadata_request__predict = __metadata_request__predict_proba = _ROUTED
    public_score: PublicScore | None
    random_state: int | None

    def fit(self, X: ArrayLike, y: ArrayLike, *, sensitive_features: ArrayLike) -> Self:
        """`y` and `sensitive_features` have two values each; the larger label is the positive."""
        training = self._training.parse(
            {key: getattr(self, key) for key in self._training.model_fields}
        )
        if not (self.public_score is None or callable(self.public_score)):
            raise InputError("public_score must be a function from X to probabilities")
        if not ((seed := self.random_state) is None or (isinstance(seed, Integral) and seed >= 0)):
            raise InputError(f"random_state must be None or a whole number from 0, but is {seed!r}")
        classes, labels = two_values(y, "y", np.size(y))
        names, groups = two_values(sensitive_features, "sensitive_features", len(labels))
        self.__dict__.pop("_mixture", None)  # From here on, a failure leaves it unfitted.
        if len(features := self._features(X, reset=True)) != len(labels):
            raise InputError(f"X has {len(features):,} rows, but y has {len(labels):,}")
        noise, self._draws = np.random.default_rng(seed), np.random.default_rng(_apart(seed))
        ledger = Ledger(training.delta)
        divisor = max(ledger.count(len(labels), COUNT_SHARE * training.epsilon, noise), 1)
        training = training.model_copy(update={"epsilon": training.epsilon - ledger.sizing_epsilon})
        ledger.train(guarantee_fair(training.budget, training.title, training.delta))
        ledger.uncovered("any scaling of X, the names of the two classes and the two groups")
        if self.public_score:
            ledger.condition = _GIVEN_SCORE
        score = self.public_score and partial(_scored, self.public_score)
        scores = _one_by_one(score, features, groups) if score else None
        self._mixture = training.train(
            Sample(features, labels, groups, divisor, scores), score, noise
        )
        self.classes_, self.groups_ = classes, names
        if self._mixture.smallest_cell <= SMALLEST_USEFUL_CELL:
            warnings.warn(TOO_SMALL, UserWarning, stacklevel=2)
        self.epsilon_upper_: float | None = None
        self.epsilon_scope_ = "No ε is claimed: random_state makes the noise known."
        if self.random_state is None:
            self.epsilon_upper_, self.epsilon_scope_ = ledger.claim.epsilon, ledger.scope
        return self

    def predict_proba(self, X: ArrayLike, *, sensitive_features: ArrayLike) -> Floats:
        """The chance with which `predict` gives each class. It is no estimate of the label."""
        check_is_fitted(self, "_mixture")
        features = self._features(X, reset=False)
        _, groups = two_values(
            sensitive_features, "sensitive_features", len(features), self.groups_
        )
        chances = self._mixture.chance(features, groups)
        return np.column_stack([1 - chances, chances])

    def predict(self, X: ArrayLike, *, sensitive_features: ArrayLike) -> NDArray[Any]:
        """Drawn by `predict_proba`: it is the draws that are fair, not the likelier class."""
        chances = self.predict_proba(X, sensitive_features=sensitive_features)[:, 1]
        return self.classes_[(self._draws.random(len(chances)) < chances).astype(int)]

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        sensitive_features: ArrayLike,
    ) -> float:
        """The expected accuracy."""
        chances = self.predict_proba(X, sensitive_features=sensitive_features)
        _, labels = two_values(y, "y", len(chances), self.classes_)
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        return float(np.average(chances[np.arange(len(labels)), labels], weights=weights))

    def _features(self, X: ArrayLike, *, reset: bool) -> NDArray[np.float32]:
        try:
            return validate_data(self, X, dtype=np.float32, reset=reset)
        except ValueError as error:
            raise InputError(f"X: {str(error).splitlines()[0]}") from None


class ExponentialFairClassifier(_FairClassifier):
    """One threshold for each group, drawn by the exponential mechanism on error plus gap.

    `epsilon` and `delta` are totals. `public_score` maps X, as an array, to the positive class's
    probability, and must be made without the private records; without it, the budget buys one.
    After `fit`, `epsilon_upper_` is the guarantee and `epsilon_scope_` says what it covers. With a
    `random_state` the noise is known, and `epsilon_upper_` is None.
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


def _apart(seed: int | None) -> list[int] | None:
    """The predictions' generator is kept with the model, so it must not tell the noise's."""
    return None if seed is None else [seed, 1]


def _scored(score: PublicScore, features: NDArray[np.float32], groups: Bits) -> Floats:
    scores = np.asarray(score(features.copy()), dtype=np.float64)
    if scores.shape != groups.shape or not ((scores >= 0) & (scores <= 1)).all():
        raise InputError("public_score must give one probability, from 0 to 1, for each row of X")
    return scores


def _one_by_one(score: Score, features: NDArray[np.float32], groups: Bits) -> Floats:
    """A score that looked across rows would let one record move everyone's, which ε does not
    allow for. So the training sees only what it gives for each row alone."""
    alone = np.concatenate([score(features[[n]], groups[[n]]) for n in range(len(groups))])
    if not np.allclose(alone, score(features, groups), atol=1e-3):
        raise InputError(
            "public_score must treat each row alone, but gives a row another score among others"
        )
    return alone
