"""What an audit would find for each user at each weight, simulated from games already played.

A user's score is taken to be Gaussian on either side. Their weight w moves the mean of the "in"
side by w·slope + w(1 − w)·bend, and its deviation in proportion to w. The "out" side depends on
the other users' weights, so it is read from the latest games alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.audit.config import Bounds
from fairgain.audit.gaussian import moments
from fairgain.audit.outcomes import Outcomes
from fairgain.audit.risk import ThresholdAttack, as_sides

WEIGHTS = np.arange(21) / 20
_SIMULATED_CELLS = 6_400_000
_BEND, _WIDENING = 0.4, 0.12
"""Prior deviations of the bend and of the change in deviation, as shares of the slope."""
_DRIFT = 0.1
"""How far new weights for others may move a user's scores, in that user's deviations."""


@dataclass(frozen=True)
class Played:
    """Games, and the weights that they were played with."""

    weights: Floats
    outcomes: Outcomes


@dataclass(frozen=True)
class Response:
    """Arrays of shape (`WEIGHTS`, users, replicates). A replicate is a whole simulated audit,
    so it holds both the noise of the games and the doubt about the fit."""

    risk: NDArray[np.float32]
    gain: NDArray[np.float32]


def simulate_response(
    history: Sequence[Played], settings: Bounds, rng: np.random.Generator
) -> Response:
    """`history` starts with the unweighted audit, whose number of games is simulated."""
    games, users = history[0].outcomes.score.shape
    replicates = int(np.clip(_SIMULATED_CELLS // (games * users), 8, 64))
    centre, deviation = _outside(history[-1].outcomes)
    slope, bend, widening = _effects(history, deviation, replicates, rng)
    # From here on, scores are in the user's deviations, and 0 is their mean when out.
    threshold = ((_threshold(history[-1].outcomes) - centre) / deviation)[:, None]
    threshold = threshold + _DRIFT * rng.normal(size=slope.shape)
    member = np.arange(games) < games // 2
    sides = as_sides(np.broadcast_to(member[:, None], (games, users)))
    risk, gain = np.empty((2, len(WEIGHTS), users, replicates), dtype=np.float32)
    for replicate in range(replicates):
        noise = np.sort(rng.normal(size=(2, games - games // 2, users)), axis=1)
        inside, outside = noise[0, : games // 2], noise[1]
        limit = threshold[:, replicate]
        for step in range(0, len(WEIGHTS), 2):
            w = WEIGHTS[step]
            shift = np.maximum(w * slope[:, replicate] + w * (1 - w) * bend[:, replicate], 0)
            moved = shift + inside * (1 + w * widening)
            attack = ThresholdAttack(np.vstack([moved, outside]), delta=settings.delta)
            risk[step, :, replicate] = attack.risk(sides, settings.alpha)
            gain[step, :, replicate] = (moved > limit).mean(axis=0) - (outside > limit).mean(axis=0)
    for values in (risk, gain):  # All weights share their noise, so the steps between are smooth.
        values[1::2] = (values[:-1:2] + values[2::2]) / 2
    return Response(risk, gain)


def _outside(outcomes: Outcomes) -> tuple[Floats, Floats]:
    mean, variance = moments(outcomes.score, outcomes.outside)
    return mean, np.sqrt(variance) + 1e-9


def _threshold(outcomes: Outcomes) -> Floats:
    """The log-odds above which the model is right: 0 with two classes, perhaps less with more."""
    ordered = np.sort(outcomes.score, axis=0)
    padded = np.vstack([ordered, np.zeros(ordered.shape[1])])
    return np.minimum(padded[(~outcomes.correct).sum(axis=0), np.arange(ordered.shape[1])], 0)


def _effects(
    history: Sequence[Played], deviation: Floats, replicates: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Posterior draws of slope and bend, of shape (users, replicates), and the mean widening."""
    users = len(deviation)
    precision, evidence = np.zeros((users, 2, 2)), np.zeros((users, 2))
    widening = np.zeros(users)
    for played in history:
        outcomes, w = played.outcomes, played.weights
        mean_in, variance_in = moments(outcomes.score, outcomes.member)
        mean_out, deviation_out = _outside(outcomes)
        n_in, n_out = outcomes.member.sum(axis=0), outcomes.outside.sum(axis=0)
        certainty, terms = n_in * n_out / (n_in + n_out), np.stack([w, w * (1 - w)], axis=1)
        precision += certainty[:, None, None] * terms[:, :, None] * terms[:, None, :]
        evidence += (certainty * (mean_in - mean_out) / deviation)[:, None] * terms
        widening += 2 * certainty * w * (np.sqrt(variance_in) - deviation_out) / deviation
    precision[:, 0, 0] += 1e-2
    size = np.abs(evidence[:, 0] / precision[:, 0, 0]) + 1e-3
    widening /= 2 * precision[:, 0, 0] + (_WIDENING * size) ** -2
    precision[:, 1, 1] += (_BEND * size) ** -2
    covariance = np.linalg.inv(precision)
    draws = np.linalg.cholesky(covariance) @ rng.normal(size=(users, 2, replicates))
    draws += covariance @ evidence[:, :, None]
    return draws[:, 0], draws[:, 1], np.maximum(widening, -0.9)
