"""A training of the user's own."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Literal

from fairgain.errors import InputError


@dataclass(frozen=True)
class Procedure:
    """Any training function, with the ε that it is said to have.

    Args:
        fit: `fit(features, labels, seed)` gets a DataFrame, a Series and a whole number. It returns
            an object with `predict_proba`, whose columns are the classes in sorted order, or with
            `predict` for a regression. All its randomness should come from the seed.
        epsilon: The claim that the games test. A certified risk above it fails the audit.
        delta: The claim's δ.
        unit: What the claim covers the adding or removing of.

    Raises:
        InputError: If `fit` is no function, or the claim is out of range.

    Example:
        >>> import fairgain
        >>> from sklearn.dummy import DummyClassifier
        >>> def fit(features, labels, seed):
        ...     return DummyClassifier(strategy="uniform").fit(features, labels)
        >>> learner = fairgain.Procedure(fit, epsilon=1)
        >>> fairgain.run_audit("table.csv", label="income", learner=learner).passed
        True
    """

    fit: Callable[[Any, Any, int], Any]
    _: KW_ONLY
    epsilon: float | None = None
    delta: float = 1e-5
    unit: Literal["record", "person"] = "record"

    def __post_init__(self) -> None:
        if not callable(self.fit):
            raise InputError("a Procedure takes a function: fit(features, labels, seed)")
        epsilon = 1 if self.epsilon is None else self.epsilon
        numbers = isinstance(epsilon, Real) and isinstance(self.delta, Real)
        if not (numbers and epsilon > 0 and 0 <= self.delta < 1):
            raise InputError(
                f"ε must be above 0 and δ from 0 to 1, not {self.epsilon!r} and {self.delta!r}"
            )
