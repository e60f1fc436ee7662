"""How good a model is, from its logits of shape (records, classes)."""

import numpy as np
from numpy.typing import NDArray

from fairgain.audit.defenses import log_odds


def auc(logits: NDArray[np.floating], labels: NDArray[np.int64]) -> float:
    """The area under the ROC curve, averaged over each class against the rest.

    NaN when the records hold a single class.
    """
    present = np.unique(labels)
    if len(present) < 2:
        return float("nan")
    areas = []
    for label in present[1:] if logits.shape[1] == 2 else present:
        score = log_odds(logits[None], np.full(len(labels), label))[0]
        ours, rest = np.sort(score[labels == label]), np.sort(score[labels != label])
        beaten = np.searchsorted(rest, ours, "left") + np.searchsorted(rest, ours, "right")
        areas.append(beaten.mean() / 2 / len(rest))
    return float(np.mean(areas))
