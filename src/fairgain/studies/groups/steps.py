"""From what was observed of DP-SGD's steps to each group's risks, drivers and theorems.

Take a step at rate η, whose batch gradient is g before clipping and ḡ after, with noise of
deviation s = σC / expected batch size. To second order it adds this to the loss of a group with
mean gradient gₐ and Hessian Hₐ (Tran et al. 2021):

    clip_risk  = E[ η ⟨gₐ, g − ḡ⟩ + η²/2 (ḡᵀHₐḡ − gᵀHₐg) ]
    noise_risk = η²/2 s² Tr Hₐ

Both are measured after up to five epochs, in up to three models of each shard, with dropout off. A
measurement uses two Poisson batches, 8 to 512 rows of each finest group, and 3 or 8 Hutchinson
probes for the trace. ‖gₐ‖ comes from a sketch of 512 numbers, is good to about 3%, and is corrected
for sampling. The reported values are means over the measurements.

Theorem 3 holds if ‖gₐ‖(pₐ − pₐ²/2) ≥ 5C/2 + ‖gᵦ‖(1 + pᵦ + pᵦ²/2) at some epoch, with two sampling
errors to spare; b is the other rows and p a share of the rows. It assumes full batches and
0 ⪯ ηH ⪯ I for both Hessians, which is not checked. Theorem 4 holds if Tr Hₐ is clearly above the
other rows', and fails if it is clearly below.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np

from fairgain.arrays import Floats
from fairgain.groups.excess import clearly_positive
from fairgain.groups.mixtures import Mixtures, finite
from fairgain.groups.theorems import clipping_hurts_more, noise_hurts_more, squared_norms
from fairgain.learners.networks.learner import Network
from fairgain.studies.groups.trials import BestRuns
from fairgain.summaries import inline

_MEANS = (
    *("clip_risk", "noise_risk", "hessian_trace"),
    *("input_norm", "boundary_distance", "uncertainty"),
)
_NORM = "mean_gradient_norm"
"""Until it is reported it is squared, as only the squares average without bias."""

Looks = dict[str, Floats]


@dataclass(frozen=True, kw_only=True)
class GroupStep:
    """A step does this to one group, and `others` to the rows outside it."""

    own: dict[str, float | None] = inline()
    others: dict[str, float | None]
    above_others: list[str]
    """These means are clearly higher for the group."""
    theorem_3: str
    theorem_3_epochs: list[int]
    theorem_4: str | None


@dataclass(frozen=True)
class Steps:
    optimizer: str
    learning_rate: float
    epochs: list[int]
    models: int
    groups: dict[str, GroupStep]


def describe_steps(plain: BestRuns, mixtures: Mixtures, confidence: float) -> Steps | None:
    """Return what clipping and noise do to each group's loss in a step.

    A look is one model at one epoch. Each has its own samples, so looks show their error.
    """
    observed, learner = plain.runs.observed, cast(Network, plain.learner)
    if "step.epochs" not in observed:
        return None
    if not (seen := np.isfinite(observed["step.input_norm"]).all(axis=2)).any():
        return None
    epochs = observed["step.epochs"][seen]

    def looks(name: str) -> Floats:
        values = observed[f"step.{name}"][seen].astype(np.float64)
        return np.where(np.isfinite(values), values, np.nan)

    def measures(weights: Floats) -> list[Looks]:
        """Return each group's values at each look."""
        found = {name: looks(name) @ weights.T for name in _MEANS}
        sketched = looks("gradient_sketch"), looks("gradient_variance")
        found[_NORM], found["variance"] = squared_norms(weights, *sketched)
        return [{key: each[:, i] for key, each in found.items()} for i in range(len(weights))]

    sides = measures(mixtures.own), measures(mixtures.others)
    groups = {}
    for name, share, own, others in zip(mixtures.names, mixtures.shares, *sides, strict=True):
        held = _theorem_3(own, others, epochs, share, learner.clip)
        groups[name] = GroupStep(
            own=_means(own),
            others=_means(others),
            above_others=_above(own, others, confidence),
            theorem_3="holds" if held else "inconclusive",
            theorem_3_epochs=held,
            theorem_4=_theorem_4(own["hessian_trace"], others["hessian_trace"], confidence),
        )
    return Steps(
        optimizer=learner.optimizer,
        learning_rate=learner.learning_rate,
        epochs=np.unique(epochs).tolist(),
        models=int(seen.any(axis=1).sum()),
        groups=groups,
    )


def _above(own: Looks, others: Looks, confidence: float) -> list[str]:
    return [key for key in (*_MEANS, _NORM) if clearly_positive(own[key] - others[key], confidence)]


def _theorem_3(own: Looks, others: Looks, epochs: Floats, share: float, clip: float) -> list[int]:
    """Return the epochs at which the theorem's condition holds.

    The condition must hold with two sampling errors to spare on both sides.
    """

    def norm(looks: Looks, epoch: int, errors: int) -> float:
        return _root(looks[_NORM][epochs == epoch]) + errors * _root(looks["variance"])

    return [
        epoch
        for epoch in np.unique(epochs).tolist()
        if clipping_hurts_more(norm(own, epoch, -2), norm(others, epoch, 2), share, clip)
    ]


def _theorem_4(own: Floats, others: Floats, confidence: float) -> str | None:
    if not np.isfinite(own - others).all():
        return None
    if not any(clearly_positive(sign * (own - others), confidence) for sign in (1, -1)):
        return "inconclusive"
    return "holds" if noise_hurts_more(own.mean(), others.mean()) else "fails"


def _means(looks: Looks) -> dict[str, float | None]:
    means = {name: finite(looks[name].mean()) for name in _MEANS}
    return means | {_NORM: finite(_root(looks[_NORM]))}


def _root(squares: Floats) -> float:
    return float(np.sqrt(np.maximum(squares.mean(), 0)))
