"""Copies of a user's estimator that learn everything from the rows that they are given."""

import copy
from collections.abc import Callable
from typing import Any

from fairgain.learners.boosters import library_of
from fairgain.learners.inputs import users_code


def parts_of(model: Any) -> list[Any]:
    """Return the model and the estimators among its settings, each after those that it holds."""
    inner = [part for held in _estimators_in(_settings(model)) for part in parts_of(held)]
    return list({id(part): part for part in [*inner, model]}.values())


def can_retrain(model: Any) -> bool:
    """Return whether a trained model has the settings with which to train others like it."""
    with users_code("the model"):
        return _has_settings(library_of(model).settled(model))


def settled(model: Any) -> Any:
    """Return the model with what its boosters' fitted state says of their training as settings."""

    def rule(part: Any) -> Any:
        library = library_of(part)
        return library.settled(part) if part is model else library.cloneable(library.settled(part))

    return _replaced(model, rule)


def retrainable(model: Any) -> Any:
    """Return the model in a form whose `fit` trains every part anew. The original is untouched."""
    return _replaced(_replaced(settled(model), _thawed), _unfitted)


def quiet(model: Any) -> Any:
    """Return the model with the settings that suit a worker."""
    return _replaced(model, lambda part: library_of(part).quiet(part))


def frozen_parts(model: Any) -> list[str]:
    """Return the class names of the parts that the model's `fit` would leave as they are."""
    frozen = (part for part in parts_of(model) if _is_frozen(part) or _is_prefit(part))
    held = (each for part in frozen for each in _estimators_in(part.get_params(deep=False)))
    return list(dict.fromkeys(type(each).__name__ for each in held))


def _replaced(model: Any, rule: Callable[[Any], Any]) -> Any:
    """Return a copy with `rule(part)` in place of each part, or the model if none changes."""
    copies: dict[int, Any] = {}  # `deepcopy` looks here first, wherever it meets a part.
    for part in parts_of(model):
        if (other := rule(part)) is not part:
            copies[id(part)] = copy.deepcopy(other, copies)
        elif _is_frozen(part) and id(part.estimator) in copies:
            # It would hand the copying to its estimator, and CatBoost ignores `copies`.
            copies[id(part)] = type(part)(copies[id(part.estimator)])
    return copy.deepcopy(model, copies) if copies else model


def _thawed(part: Any) -> Any:
    if _is_frozen(part):
        return part.estimator
    settings = _settings(part)
    changes: dict[str, Any] = {}
    if _is_prefit(part):
        changes = {"prefit": False} if "prefit" in settings else {"cv": None, "refit": True}
    if changes or _is_frozen(settings.get("estimator")):
        changes["ensemble"] = False  # A calibrated model stays one model, and not one a fold.
    changes = {name: value for name, value in changes.items() if name in settings}
    return copy.copy(part).set_params(**changes) if changes else part


def _unfitted(part: Any) -> Any:
    """A wrapper that scikit-learn did not clone may keep its fit, or lock its settings after it."""
    if hasattr(part, "__sklearn_clone__") or not _has_settings(part):
        return part
    state = getattr(part, "__dict__", {})
    fitted = any(name.endswith("_") and value is not None for name, value in state.items())
    if fitted and hasattr(part, "set_params"):
        return type(part)(**part.get_params(deep=False))
    return part


def _is_frozen(part: Any) -> bool:
    return any(kind.__name__ == "FrozenEstimator" for kind in type(part).__mro__)


def _is_prefit(part: Any) -> bool:
    settings = _settings(part)
    folds = settings.get("cv")
    return settings.get("prefit") is True or (isinstance(folds, str) and folds == "prefit")


def _estimators_in(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [found for each in value for found in _estimators_in(each)]
    return [value] if _has_settings(value) else []


def _has_settings(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _settings(model: Any) -> dict[str, Any]:
    """Return the model's own settings, without those of its parts."""
    every = model.get_params() if _has_settings(model) else {}
    return {name: value for name, value in every.items() if "__" not in name}
