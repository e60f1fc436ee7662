"""The search for the least noise at which a census shows nobody above a risk."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from fairgain.learners.protocol import Learner
from fairgain.shards.store import Store
from fairgain.studies.audit.result import AuditResult
from fairgain.studies.calibrate.calibration import Calibration
from fairgain.studies.screening.people import People

_RUNG = 1.2
"""Neighbouring levels differ by this factor at most."""
_WEAKEST_EPSILON = 100


@dataclass
class Ladder:
    """Levels from a weak one to the one whose ε is the limit, where no risk can be higher."""

    calibration: Calibration
    learner: Learner
    limit: float
    rungs: list[Learner] = field(init=False)
    screened: dict[int, tuple[People, float]] = field(default_factory=dict)
    certified: dict[int, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        prepared, terms = self.calibration.census.prepared, self.calibration.config
        last = prepared.with_epsilon(self.learner, self.limit, terms)
        usual = map(self.learner.at_level, self.learner.default_levels)
        weak = [last, *usual, prepared.with_epsilon(self.learner, _WEAKEST_EPSILON, terms)]
        first = max(weak, key=lambda each: self.calibration.claim(each).epsilon)
        assert first.level
        assert last.level
        steps = math.ceil(abs(math.log(last.level / first.level, _RUNG)))
        levels = np.geomspace(first.level, last.level, steps + 1)[:-1]
        self.rungs = [*(self.learner.at_level(float(f"{each:.3g}")) for each in levels), last]

    def lowest(self) -> int:
        """Return the lowest rung that passes, by a bisection that takes risks to fall as noise
        grows."""
        return bisect_left(range(len(self.rungs) - 1), True, key=self._passes)

    def confirmed(self, store: Store) -> tuple[int, AuditResult]:
        """Return the lowest rung that passes, and at which fresh games certify no higher risk."""
        for rung in range(self.lowest(), len(self.rungs)):
            if self._passes(rung) or rung == len(self.rungs) - 1:
                games = self.calibration.confirm(self.rungs[rung], self.screened[rung][0], store)
                self.certified[rung] = max(e["max_risk_overall"] for e in games.summary["results"])
                if self.certified[rung] <= self.limit:
                    break
        return rung, games

    def _passes(self, rung: int) -> bool:
        if rung not in self.screened:
            self.screened[rung] = self.calibration.screen(self.rungs[rung])
        return self.screened[rung][1] < self.limit
