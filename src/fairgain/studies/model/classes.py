"""Which of the data's classes each of a trained model's columns stands for.

Suppose that the label is bad or good, and the model learnt 1 for bad. Read in sorted order, its
leak would vanish. So the order is checked against the model's answers on its own training rows:

- If another order fits clearly better and beats a constant answer, it is used, with a warning. The
  run stops if the references would copy a setting that goes by class number, such as class_weight.
- If the model is too weak to tell, as a very noisy private one may be, the order is kept, with a
  warning. The run stops if the model's classes are words that the label lacks.
- The run also stops if training rows have a class that the model lacks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from fairgain.arrays import Floats
from fairgain.data.dataset import Dataset
from fairgain.data.tables.categories import keys_of
from fairgain.data.tables.cells import TEXT
from fairgain.errors import InputError
from fairgain.learners import inputs
from fairgain.release.model import Model

Numbers = NDArray[np.int64]
_CLEARLY_BETTER = 5
"""A class leaves its column only for one that fits it better by so many standard errors."""
_EVIDENT = 2.5
"""The standard errors by which the columns must follow their classes to confirm an order."""
_MOST_NAMED = 6


@dataclass(frozen=True)
class Matching:
    columns: Numbers
    """The class number of each of the model's columns; −1 for one that the data lacks."""
    note: str | None = None
    reordered: bool = False
    """Whether the answers overruled the order that the names, or else sorting, gave."""

    def applied(self, outputs: Floats, classes: int) -> Floats:
        """Return the logits with a column for each of the data's classes."""
        logits = np.full((len(outputs), classes + 1), inputs.IMPOSSIBLE)
        logits[:, self.columns] = outputs
        return logits[:, :-1]


def match_classes(model: Any, dataset: Dataset, outputs: Floats, labels: Numbers) -> Matching:
    """Match by name, or else in sorted order, and check that against the model's own members.

    `outputs` are its logits for them, of shape (members, columns), and `labels` their classes.
    """
    if isinstance(model, Model):  # fairgain wrote its names, so they are right however weak it is.
        return _of_saved_model(model, dataset)
    width = outputs.shape[1]
    names = _names(model, width)
    by_name = _by_name(names, dataset.classes) if names else None
    stated = _in_sorted_order(dataset, width) if by_name is None else by_name
    for missing in np.setdiff1d(labels, stated):
        raise InputError(
            f"the model has the classes {_listed(names)}, but {(labels == missing).sum():,} "
            f"training rows have the label {dataset.classes[missing]!r}; give the label as the "
            "model learnt it"
        )
    chances = softmax(outputs, axis=1)
    fits = _fits(chances, labels, stated)
    best = stated[linear_sum_assignment(fits + _CLEARLY_BETTER * np.eye(width), maximize=True)[1]]
    called = names or [f"column {place}" for place in range(width)]
    renamed = by_name is None and not all(map(_is_code, names))
    reordered = bool((best != stated).any())
    evident = reordered or np.trace(fits) / np.sqrt(width) >= _EVIDENT
    if evident and not (reordered or renamed):
        return Matching(stated)
    # Noise can turn a model against its labels, but hardly makes it a good one in reverse.
    if evident and _beats_guessing(chances, labels, best):
        meanings = _meanings(called, dataset.classes, best, (best != stated) | renamed)
        note = f"the model's answers show that {meanings}, so its classes are read that way"
        return Matching(best, note, reordered)
    if renamed:
        raise InputError(
            f"the model's classes ({_listed(names)}) are not the label's "
            f"({_listed(dataset.classes)}), and its answers do not show which is which; give the "
            "label as the model learnt it"
        )
    return Matching(
        stated,
        "the model's answers are too poor on its own training rows to confirm that "
        f"{_meanings(called, dataset.classes, stated, stated >= 0)}. Unless it is that weak, check "
        "how the label is coded, and the columns that it gets",
    )


def _of_saved_model(model: Model, dataset: Dataset) -> Matching:
    if (columns := _by_name(model.classes, dataset.classes)) is None:
        raise InputError(
            f"the model's classes ({_listed(model.classes)}) are not the label's "
            f"({_listed(dataset.classes)}); give the label as the model learnt it"
        )
    return Matching(columns)


def _names(model: Any, width: int) -> list[str]:
    own = getattr(model, "classes_", None)
    return [] if own is None or len(own) != width else [str(each) for each in own]


def _by_name(names: Sequence[str], classes: Sequence[str]) -> Numbers | None:
    known = pd.Index(keys_of(pa.array(classes, TEXT)))
    found = known.get_indexer(keys_of(pa.array(names, TEXT)))
    return found if (found >= 0).sum() == min(len(names), len(classes)) else None


def _in_sorted_order(dataset: Dataset, width: int) -> Numbers:
    frame, labels = dataset.frame, dataset.labels
    order = np.unique(labels) if frame is None else inputs.sorted_classes(frame, labels)
    if width != len(order):
        raise InputError(f"the model gives {width} columns, but the data has {len(order)} classes")
    return order


def _fits(chances: Floats, labels: Numbers, classes: Numbers) -> Floats:
    """Return each column's correlation with each class, in standard errors: (columns, classes).

    Unlike accuracy, it does not favour the commonest class, or punish a shifted threshold.
    """
    truth = (labels[:, None] == classes).astype(np.float64)
    return _standardised(chances).T @ _standardised(truth) / np.sqrt(len(labels))


def _standardised(values: Floats) -> Floats:
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-9)


def _beats_guessing(chances: Floats, labels: Numbers, columns: Numbers) -> bool:
    """Return whether the Brier score is better than that of any constant answer.

    Either rows or classes may count alike, since the model may have trained with class weights.
    """
    truth = (labels[:, None] == columns).astype(np.float64)
    for weights in (None, 1 / np.bincount(labels)[labels]):
        constant = np.average(truth, axis=0, weights=weights)
        lead = np.square(constant - truth) - np.square(chances - truth)
        if np.average(lead.sum(axis=1), weights=weights) > 0:
            return True
    return False


def _is_code(name: str) -> bool:
    return name in ("False", "True") or name.removeprefix("-").replace(".", "", 1).isdigit()


def _meanings(
    names: Sequence[str], classes: Sequence[str], columns: Numbers, shown: NDArray[np.bool_]
) -> str:
    places = np.flatnonzero(shown & (columns >= 0)).tolist()
    return _listed([f"its {names[place]} means {classes[columns[place]]!r}" for place in places])


def _listed(names: Sequence[str]) -> str:
    listed = ", ".join(names[:_MOST_NAMED])
    return f"{listed} and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else listed
