"""How good a setting's models are, on rows that they left out."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fairgain.audit.defenses import Defense
from fairgain.data.schema import Target
from fairgain.learners.tasks import Task, tolerance_of
from fairgain.summaries import if_known, inline


@dataclass(frozen=True)
class Errors:
    """A regression's figures, in the label's own units."""

    tolerance: float | None
    rmse: float | None


@dataclass(frozen=True)
class Utility:
    """Means and deviations over models. One is None if no records, or none of some class, were
    held out."""

    accuracy: float | None = None
    sd_accuracy: float | None = None
    auc: float | None = None
    sd_auc: float | None = None
    errors: Errors | None = inline(default=None)
    perplexity: float | None = if_known()

    @classmethod
    def of(cls, accuracy: ArrayLike, auc: ArrayLike) -> "Utility":
        accuracy, auc = np.asarray(accuracy), np.asarray(auc)
        return cls(
            accuracy=_known(accuracy.mean()),
            sd_accuracy=_known(accuracy.std()),
            auc=_known(auc.mean()),
            sd_auc=_known(auc.std()),
        )

    def of_regression(self, target: Target, task: Task, rmse: ArrayLike) -> "Utility":
        """Return it with the tolerance and the mean of the models' scaled errors."""
        mean = _known(target.unit * np.asarray(rmse).mean())
        return replace(self, errors=Errors(tolerance_of(task, target), mean))

    def of_texts(self, perplexity: ArrayLike) -> "Utility":
        return replace(self, perplexity=_known(np.asarray(perplexity).mean()))

    def served(self, defense: Defense, classes: int) -> "Utility":
        """Return it under that defense. Classes alone rank nothing, so they have no AUC."""
        if not defense.answers or self.accuracy is None:
            return self
        ends = self.accuracy + np.array([0, self.sd_accuracy])
        mean, above = defense.chance_right(ends, classes).tolist()
        return replace(self, accuracy=mean, sd_accuracy=above - mean, auc=None, sd_auc=None)


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
