"""A setting: one learner at one level, under one method."""

from dataclasses import dataclass

from fairgain.learners.methods import PLAIN
from fairgain.learners.protocol import Learner


@dataclass(frozen=True)
class Setting:
    """One learner, level and method."""

    name: str
    learner: Learner
    weights: tuple[float, ...] = ()
    """For each screened row, if it trains with weights."""

    @property
    def method(self) -> str | None:
        return "weights" if self.weights else self.learner.method_name

    @property
    def level(self) -> float | None:
        """The level, or None without noise, where all levels are one."""
        return self.learner.level if getattr(self.learner, "adds_noise", True) else None

    @property
    def title(self) -> str:
        """Its name where there is no column for the method."""
        return self.name if self.method in (None, PLAIN.name) else f"{self.name} ({self.method})"
