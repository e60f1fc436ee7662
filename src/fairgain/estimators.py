"""`train` as scikit-learn estimators."""

import dataclasses
import os
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    assert_all_finite,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from fairgain.commands.train import train
from fairgain.data.tables.categories import gaps, keys_of, whole
from fairgain.data.tables.cells import TEXT, tidy
from fairgain.data.tables.schema_file import read_schema
from fairgain.data.tables.text_table import column_names
from fairgain.errors import InputError
from fairgain.release.model import Place
from fairgain.release.trees import TreeModel

_SPENDS = "Each fit spends this ε again: five folds of a cross-validation are five fits."


class _Private(BaseEstimator):  # type: ignore[misc]
    _task: str

    def __init__(
        self,
        epsilon: float = 1.0,
        *,
        schema: str | os.PathLike[str] | None = None,
        delta: float = 1e-5,
        measure: float = 0.1,
        public_values: bool = False,
    ) -> None:
        self.epsilon, self.schema, self.delta = epsilon, schema, delta
        self.measure, self.public_values = measure, public_values

    def _fit(self, X: Any, y: NDArray[Any], name: object) -> Self:
        """Train on the labels `y`. Their `name` is what a Series calls them."""
        table = self._table(X, reset=True)
        check_consistent_length(table, y)
        declared = read_schema(self.schema).label if self.schema else None
        label = declared or "label"
        while label.casefold() in map(str.casefold, table.columns):
            label += "_"
        options = self.get_params() | {"label": label, "task": self._task}
        model = train(table.assign(**{label: y}), learner="dp-gbm", progress=False, **options)
        assert isinstance(model, TreeModel)
        known = name if isinstance(name, str) else declared
        # The notes are raw, and would be pickled.
        self.model_ = dataclasses.replace(model, label=known, notes=())
        self.epsilon_upper_, self.epsilon_scope_ = model.epsilon_upper, model.epsilon_scope
        return self

    def _table(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """Return the rows with named columns. A DataFrame keeps its types, and may hold text."""
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            limits = {"ensure_all_finite": "allow-nan", "ensure_min_samples": 2 if reset else 1}
            X = validate_data(self, X, reset=reset, dtype=None, **limits)
        table = pd.DataFrame(X).set_axis(self._names, axis=1).reset_index(drop=True)
        return table.mask(table.isin([np.inf, -np.inf]))

    def _asked(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self, "model_")
        return self._table(X, reset=False)

    @property
    def _names(self) -> list[str]:
        numbered = [f"x{place}" for place in range(self.n_features_in_)]
        return column_names(list(getattr(self, "feature_names_in_", numbered)), [])

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the trees' gain. It comes from the releases, and costs no ε."""
        check_is_fitted(self, "model_")
        found = self.model_.importances
        return np.array([found.get(name, 0.0) for name in self._names])

    def save(self, folder: Place, *, replace: bool = False) -> None:
        """Write the model and its card, for `fairgain predict` and `TreeModel.load`."""
        check_is_fitted(self, "model_")
        self.model_.save(folder, replace=replace)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        spent = f"  # {_SPENDS}" if hasattr(self, "model_") else ""
        return super().__repr__(N_CHAR_MAX) + spent

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = True
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


class PrivateClassifier(ClassifierMixin, _Private):  # type: ignore[misc]
    """Differentially private boosted trees: `fairgain.train` as a scikit-learn classifier.

    **Each fit spends ε again.** A cross-validation or a search fits many times, and the scores
    that it shows have no noise. Steps before it in a `Pipeline` are outside its ε too.

    After `fit`, `epsilon_upper_` is the guarantee for one row, `epsilon_scope_` says what it
    covers, and `model_` is the `TreeModel`. `classes_` has only the classes that many rows share,
    or that the schema lists.

    Args:
        epsilon: The ε of one fit, for all that it reads.
        schema: A file of public types, ranges, categories and classes.
        delta: The δ of one fit.
        measure: The share of the rows that measure the model, for `model_.quality`.
        public_values: Whether the table's ranges, categories and classes are public.

    Raises:
        InputError: From `fit`, for bad data or too few rows. It is a ValueError.

    Example:
        >>> import fairgain, pandas
        >>> table = pandas.read_csv("table.csv")
        >>> X, y = table.drop(columns="income"), table["income"]
        >>> chances = fairgain.PrivateClassifier(epsilon=3).fit(X, y).predict_proba(X)
    """

    _task = "classification"

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Train on a DataFrame or an array, and spend ε."""
        labels = column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        _refuse_respelled([each for each in pd.unique(labels) if isinstance(each, str)])
        self._fit(X, labels, getattr(y, "name", None))
        # From the model's own list, as the labels' would show a class that one row has.
        names, kind = np.array(self.model_.classes), pd.Series(labels).infer_objects().dtype.kind
        if kind in "iuf":
            names = names.astype(np.float64 if kind == "f" else np.int64)
        elif kind == "b":
            names = np.char.lower(names) == "true"
        self._order = np.argsort(names)
        self.classes_ = names[self._order]
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return each class's probability, in the order of `classes_`."""
        table = self._asked(X)
        chances = self.model_.predict_proba(table)[:, self._order].astype(np.float64)
        return chances / chances.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class PrivateRegressor(RegressorMixin, _Private):  # type: ignore[misc]
    """`PrivateClassifier` for a label that is a quantity. **Each fit spends ε again.**

    Args:
        epsilon: The ε of one fit. The other arguments are the classifier's too.

    Raises:
        InputError: From `fit`, for bad data or too few rows. It is a ValueError.

    Example:
        >>> import fairgain, pandas
        >>> table = pandas.read_csv("table.csv")
        >>> X, y = table.drop(columns="age"), table["age"]
        >>> ages = fairgain.PrivateRegressor(epsilon=8).fit(X, y).predict(X)
    """

    _task = "regression"

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Train on a DataFrame or an array, and spend ε."""
        labels = column_or_1d(y, dtype=np.float64, warn=True)
        assert_all_finite(labels, input_name="y")
        return self._fit(X, labels, getattr(y, "name", None))

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return each row's value."""
        table = self._asked(X)
        return self.model_.predict(table)


def _refuse_respelled(classes: list[str]) -> None:
    """A model knows a class by one plain spelling, and its answers must equal the labels."""
    given = pa.array(classes, TEXT)
    plain, repeats = whole(tidy(given)), pd.Index(keys_of(given)).duplicated()
    if (odd := (np.asarray(plain) != np.asarray(given)) | gaps(plain, False) | repeats).any():
        raise InputError(
            f"the class {classes[odd.argmax()]!r} would be read as another, or as a gap; strip the "
            "labels' spaces, or number the classes"
        )
