"""Choosing the weights under which simulated audits are the least unfair.

Each user's log-odds get a Gaussian fit, in and out, whose distance grows about in proportion to
their weight. From it come up to 64 simulated audits for each weight, in steps of 0.05. The fit aims
at the loss attack, with no defense, at 95% and δ = 1e-5, so that changing those settings trains
nothing.
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from fairgain.audit.response import WEIGHTS, Response

Steps = NDArray[np.int64]
"""For each user, a position in `WEIGHTS`."""

_SHORTFALL_COST = 20
"""Of keeping less gain than asked: 0.2 of unfairness for each hundredth."""
_MOVING_COST = 0.004
"""Of changing a weight by 1. It moves other users' scores, which the simulation cannot foresee."""
_DESCENTS, _SWEEPS = 2, 6


def choose_weights(
    response: Response, previous: NDArray[np.float64], total_gain: float
) -> NDArray[np.float64]:
    """Weights near the `previous` ones, under which the users' gains add up to `total_gain`."""
    search = _Search(response, previous, total_gain)
    starts = sorted(search.lines(), key=search.cost)[:_DESCENTS]
    starts.append(np.abs(WEIGHTS[:, None] - previous).argmin(axis=0))
    return WEIGHTS[min(map(search.descend, starts), key=search.cost)]


class _Search:
    def __init__(
        self, response: Response, previous: NDArray[np.float64], total_gain: float
    ) -> None:
        self._risk, self._gain = response.risk, response.gain
        self._mean_gain = response.gain.mean(axis=2)
        self._moving = _MOVING_COST * np.abs(WEIGHTS[:, None] - previous)
        self._wanted, self._users = max(total_gain, 1e-9), np.arange(len(previous))

    def cost(self, steps: Steps) -> float:
        return float(self._costs(steps[None])[0])

    def lines(self) -> list[Steps]:
        """Starting points: everyone comes as near as they can to one line of risk against gain."""
        risk_spread = self._risk[-1].std() + 1e-9
        gain_spread = self._gain[-1].std() + 1e-9
        found = {}
        for slope, offset in product(np.geomspace(0.15, 1.5, 16).tolist(), (0, 0.1, 0.2, 0.4)):
            away = self._risk / (slope * risk_spread) - self._gain / gain_spread - offset
            penalty = np.square(np.square(away)).mean(axis=2) + self._moving
            for price in (0, 0.3, 1, 3, 10, 30, 100):
                steps = (penalty - price * self._mean_gain / gain_spread).argmin(axis=0)
                found[steps.tobytes()] = steps
        return list(found.values())

    def descend(self, steps: Steps) -> Steps:
        """Give one user after another their best weight, until none changes."""
        for _ in range(_SWEEPS):
            before = steps
            for user in self._users:
                options = np.tile(steps, (len(WEIGHTS), 1))
                options[:, user] = np.arange(len(WEIGHTS))
                steps = options[self._costs(options).argmin()]
            if (steps == before).all():
                break
        return steps

    def _costs(self, options: Steps) -> NDArray[np.float64]:
        """The 8-norm of d stands in for its maximum, which only one user's weight would move."""
        cells = (options, self._users)
        d = _standardised(self._gain[cells]) - _standardised(self._risk[cells])
        unfairness = (np.square(np.square(np.square(d))).sum(axis=1) ** (1 / 8)).mean(axis=1)
        shortfall = np.maximum(1 - self._mean_gain[cells].sum(axis=1) / self._wanted, 0)
        return unfairness + _SHORTFALL_COST * shortfall + self._moving[cells].sum(axis=1)


def _standardised(values: NDArray[np.float32]) -> NDArray[np.float32]:
    centred = values - values.mean(axis=1, keepdims=True)
    return centred / (np.sqrt(np.square(centred).mean(axis=1, keepdims=True)) + 1e-9)
