"""What a user's own model is given, and how its answers are read."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.data.schema import Schema, Target
from fairgain.errors import InputError, not_found
from fairgain.learners.boosters import library_of

IMPOSSIBLE = float(np.log(np.finfo(np.float64).tiny))
"""The logit of a class with probability 0."""
_NAMING = ("monotone_constraints", "interaction_constraints", "monotonic_cst", "interaction_cst")
_CATEGORICAL = ("cat_features", "categorical_feature", "categorical_features", "text_features")


def why_raw(model: Any) -> str | None:
    """What shows that it was written for the table itself, and not for fairgain's encoding."""
    for path, value in _parameters(model).items():
        key, kind = path.rpartition("__")[2], type(value).__name__
        if kind.endswith(("ColumnTransformer", "Encoder", "Vectorizer")):
            return f"it has a {kind}"
        if key in _CATEGORICAL and value is not None and str(value) not in ("auto", "from_dtype"):
            return f"it has {key}"
        if key in _NAMING and value is not None:
            return f"it has {key}"
        if key == "enable_categorical" and value:
            return f"it has {key}"
    return None


def needs_categories(model: Any) -> bool:
    """Whether it takes text only as pandas's categories. A pipeline may select by type."""
    home = type(model).__module__.partition(".")[0]
    if home in ("lightgbm", "xgboost") or "categorical_features" in _parameters(model):
        return True
    return hasattr(model, "estimator") and needs_categories(model.estimator)


def needs_arrays(model: Any) -> bool:
    """Return whether it is a skorch network, which would take a table's columns as keywords."""
    return any(kind.__module__.startswith("skorch.") for kind in type(model).__mro__)


def reads_texts(model: Any) -> bool:
    """Return whether the model starts with a vectorizer, which takes one column and no table."""
    for name in ("steps", "transformer_list", "estimators"):
        match getattr(model, name, None):
            case [(str(), first), *_]:
                return reads_texts(first)
    if hasattr(model, "estimator"):
        return reads_texts(model.estimator)
    return hasattr(model, "build_analyzer")


def text_column(frame: pd.DataFrame, schema: Schema) -> Any:
    """Return the name of the one column that a vectorizer is given."""
    declared = {column.name for column in schema.columns if column.kind == "text"}
    words = frame.iloc[:, :-1].select_dtypes(["object", "string", "category"]).columns
    names = [name for name in words if str(name) in declared] or list(words)
    if len(names) != 1:
        raise InputError(
            f"the model's vectorizer takes one column of text, and the table has {len(names)}"
            "; name that one alone with --text"
        )
    return names[0]


def texts_of(frame: pd.DataFrame, column: Any) -> pd.Series:
    """Return that column as a vectorizer takes it, with empty texts for gaps."""
    return frame[column].astype(object).fillna("")


def category_types(frame: pd.DataFrame) -> dict[Any, pd.CategoricalDtype]:
    text = frame.select_dtypes(["object", "string"])
    return {name: text[name].astype("category").dtype for name in text}


def as_categories(frame: pd.DataFrame, types: Mapping[Any, pd.CategoricalDtype]) -> pd.DataFrame:
    """Every frame gets the same codes. A value without one becomes a gap."""
    frame = frame.copy()
    for name, kind in types.items():
        frame[name] = frame[name].where(frame[name].isin(kind.categories)).astype(kind)
    return frame


def features_of(frame: pd.DataFrame, columns: tuple[str, ...]) -> pd.DataFrame:
    """Those columns of a data set's frame, or else all but the label."""
    own = frame.columns[:-1]
    # LightGBM stores the spaces in a name as underscores.
    known = {str(name).replace(" ", "_"): name for name in own} | {str(name): name for name in own}
    for name in (name for name in columns if name not in known):
        raise not_found("the model's column", name, own)
    return frame[[known[name] for name in columns]] if columns else frame.iloc[:, :-1].copy()


def sorted_classes(frame: pd.DataFrame, labels: NDArray[np.int64]) -> NDArray[np.int64]:
    """The class numbers that occur, in the order in which Python sorts their raw values."""
    numbers, first = np.unique(labels, return_index=True)
    return numbers[np.argsort(frame.iloc[first, -1].to_numpy(), kind="stable")]


def outputs_of(model: Any, features: Any, target: Target | None) -> NDArray[np.float64]:
    """Of shape (records, outputs): logits in the model's order of classes, or scaled values."""
    if target:
        return target.scaled(predictions_of(model, features)).reshape(len(features), 1)
    if hasattr(model, "predict_proba"):
        chances = _array(model.predict_proba(features))
        if chances.ndim == 1:
            chances = np.column_stack([1 - chances, chances])
        if chances.ndim != 2 or not ((chances >= 0) & (chances <= 1 + 1e-6)).all():
            raise ValueError("predict_proba must give a probability for each row and class")
        return logarithm(chances)
    margins = _array(model.decision_function(features))
    return margins if margins.ndim == 2 else np.stack([np.zeros_like(margins), margins], axis=1)


def predictions_of(model: Any, features: Any) -> NDArray[np.float64]:
    return _array(library_of(model).predict(model, features))


def logarithm(chances: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the logits of probabilities, with `IMPOSSIBLE` for a probability of 0."""
    return np.log(np.maximum(chances, np.exp(IMPOSSIBLE)))


@contextmanager
def users_code(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        raise InputError(f"{name} raised {type(error).__name__}: {first_line}") from error


def _array(answer: Any) -> NDArray[np.float64]:
    plain = answer.detach().cpu().numpy() if hasattr(answer, "detach") else answer
    return np.asarray(plain, dtype=np.float64)


def _parameters(model: Any) -> dict[str, Any]:
    return dict(model.get_params()) if hasattr(model, "get_params") else {}
