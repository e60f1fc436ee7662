"""What a learner saw of each row while it trained, and the separations that this predicts.

The insides say who is more exposed than whom. Only the contrasts say how exposed anyone is, so a
model that ignores its data exposes nobody, whatever its gradients look like.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats

INSIDES = "insides"
"""The name under which a model's `Insides` are stored."""
_PRIOR_SIZES = np.geomspace(0.02, 1, 8)
"""The deviations that are weighed for each further slope, as shares of the mean separation."""


@dataclass(frozen=True)
class Insides:
    """Means over a training's checkpoints. The first axis is the row."""

    lead: Floats
    """The log-odds of the row's label, or in a regression the negative size of its error."""
    sway: Floats
    """The logarithm of how far a change of the model moves that lead."""
    pull: Floats
    """The norm of the row's clipped gradient."""
    reach: Floats
    """Of shape (rows, kinds): that norm in units of all rows' gradients, which is the root
    of the row's leverage. The first kind is of the whole model, and the others of its parts."""

    def as_array(self) -> NDArray[np.float32]:
        return np.column_stack([self.lead, self.sway, self.pull, self.reach]).astype(np.float32)

    @classmethod
    def from_array(cls, array: NDArray[Any]) -> "Insides":
        array = np.nan_to_num(array.astype(np.float64), posinf=0, neginf=0)
        return cls(array[:, 0], array[:, 1], array[:, 2], array[:, 3:])

    def __getitem__(self, rows: NDArray[np.bool_]) -> "Insides":
        return Insides(*(each[rows] for each in vars(self).values()))

    def traits(self) -> Floats:
        """Return what makes rows alike, of shape (rows, traits)."""
        return np.column_stack([self.lead, self.sway, self.pull, np.sqrt(self.reach[:, 0])])


def expected_from(
    insides: Insides, seen: Floats, noise: float, person: NDArray[np.int64]
) -> tuple[Floats, Floats]:
    """Return each row's expected separation, and the error of that fit.

    `seen` are the measured separations, and `noise` their variance. They are fitted as a multiple
    of the whole model's reach. The other insides correct that as far as the evidence bears out.
    No row's fit uses its own measurement.
    """
    design = _design(insides, person)
    level = design[:, 0] @ seen / len(seen)
    # High separations stray further from any prediction, so they weigh less.
    weights = 1 / (noise + 0.05 * (level * design[:, 0]) ** 2)
    weights /= np.bincount(person)[person] ** 0.5  # A person's rows share a part of their noise.
    moment, products = (design.T * weights) @ design, design.T @ (weights * seen)
    size = max(abs(level), abs(seen.mean()), (noise / len(seen)) ** 0.5)
    covariances, evidence = [], []
    for share in _PRIOR_SIZES:
        precision = np.full(len(moment), (share * size) ** -2)
        precision[0] = 1e-6
        covariance = np.linalg.inv(moment + np.diag(precision))
        covariances.append(covariance)
        fit = products @ covariance @ products
        evidence.append((fit + np.linalg.slogdet(covariance)[1] + np.log(precision).sum()) / 2)
    chances = np.exp(evidence - np.max(evidence))
    covariance = np.tensordot(chances / chances.sum(), covariances, 1)
    variance = ((design @ covariance) * design).sum(axis=1)
    own = variance * weights
    return (design @ covariance @ products - own * seen) / (1 - own + 1e-9), np.sqrt(variance)


def _design(insides: Insides, person: NDArray[np.int64]) -> Floats:
    """Return the whole model's reach, and then what each other figure adds to it."""
    reach = insides.reach[:, 0]
    if not reach.any():
        reach = np.ones(len(reach))
    of_person = np.bincount(person, reach)[person]
    others = [np.ones(len(reach)), np.sqrt(reach), reach**1.5, of_person, insides.pull]
    design = np.column_stack([reach, *others, insides.reach[:, 1:]])
    design /= np.sqrt(np.mean(design**2, axis=0)) + 1e-30
    design[:, 1:] -= np.outer(design[:, 0], design[:, 0] @ design[:, 1:] / len(design))
    return design
