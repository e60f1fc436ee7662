"""A user's own scikit-learn style classifier. No ε is claimed for it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.data.dataset import Features
from fairgain.errors import InputError
from fairgain.learners.factories import FromFactory
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.tabular import Tabular, generator_for

_IMPOSSIBLE = float(np.log(np.finfo(np.float64).tiny))
"""The logit of a class with probability 0."""


class Estimator(FromFactory, Tabular):
    def obstacle(self, shape: tuple[int, ...], classes: int) -> str | None:
        if reason := super().obstacle(shape, classes):
            return reason
        with _users_code(self.factory):
            made = self.make(shape, classes)
        if hasattr(made, "predict_proba") or hasattr(made, "decision_function"):
            return None
        return "it has neither predict_proba nor decision_function"

    def fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> "Estimators":
        fitted = []
        for included, seed in zip(data.included(members), seeds, strict=True):
            rng = generator_for(seed)
            # Unshuffled, the members would always come last.
            rows = rng.permutation(np.flatnonzero(included))
            with _users_code(self.factory):
                model = _reseeded(self.make(data.shape, data.classes), rng)
                model.fit(data.records.features[rows], data.records.labels[rows])
            fitted.append((model, np.unique(data.records.labels[rows])))
        return Estimators(self.factory, fitted, data.classes)


@dataclass(frozen=True)
class Estimators:
    factory: str
    fitted: list[tuple[Any, NDArray[np.int64]]]
    """Each model, with the classes that it has seen."""
    classes: int

    def scores(self, features: Features) -> NDArray[np.float32]:
        shape = (len(self.fitted), len(features), self.classes)
        logits = np.full(shape, _IMPOSSIBLE, dtype=np.float32)
        if len(features):
            with _users_code(self.factory):
                for own, (model, seen) in zip(logits, self.fitted, strict=True):
                    own[:, seen] = _logits(model, features)
        return logits


def _logits(model: Any, features: Features) -> NDArray[np.float64]:
    if hasattr(model, "predict_proba"):
        probabilities = np.asarray(model.predict_proba(features), dtype=np.float64)
        return np.log(np.maximum(probabilities, np.exp(_IMPOSSIBLE)))
    margins = np.asarray(model.decision_function(features))
    return margins if margins.ndim == 2 else np.stack([np.zeros_like(margins), margins], axis=1)


def _reseeded(model: Any, rng: np.random.Generator) -> Any:
    """Shadow models that shared a `random_state` would share their randomness."""
    names = sorted(model.get_params()) if hasattr(model, "get_params") else []
    if seeds := {name: int(rng.integers(2**31)) for name in names if name.endswith("random_state")}:
        model.set_params(**seeds)
    return model


@contextmanager
def _users_code(factory: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        raise InputError(f"{factory} raised {type(error).__name__}: {first_line}") from error
