"""Fitting an estimator, with validation rows if it ends in a booster that stops early."""

from typing import Any

import numpy as np
import pandas as pd

from fairgain.learners.boosters import library_of
from fairgain.learners.retraining import parts_of

_ONE_IN = 10
"""One row in so many validates, as in scikit-learn's own early stopping."""


def obstacle_to_stopping(model: Any) -> str | None:
    """Return why a booster inside the model cannot be given validation rows, if so."""
    for part in parts_of(model):
        if part is not _last(model) and library_of(part).stops_early(part):
            return (
                f"its {type(part).__name__} stops early, and gets no validation rows inside a "
                f"{type(model).__name__}; give a --learner with a fixed number of rounds"
            )
    return None


def fit_estimator(model: Any, features: Any, labels: Any, *, has_classes: bool) -> None:
    """Fit the model on shuffled rows. Each class's first row always trains."""
    last = _last(model)
    library = library_of(last)
    if not library.stops_early(last):
        model.fit(features, labels)
        return
    strata = pd.Series(np.asarray(labels) if has_classes else np.zeros(len(labels)))
    aside = (strata.groupby(strata).cumcount() % _ONE_IN == 1).to_numpy()
    training, validation = features[~aside], features[aside]
    if last is not model and len(model) > 1:
        front = model[:-1]
        training = front.fit_transform(training, labels[~aside])
        validation = front.transform(validation)
        model.steps[:-1] = front.steps  # A pipeline with a cache fits clones of its steps.
    library.fit_validated(last, (training, labels[~aside]), (validation, labels[aside]))


def _last(model: Any) -> Any:
    return model[-1] if hasattr(model, "named_steps") else model
