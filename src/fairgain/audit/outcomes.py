"""What the statistics need to know about a series of games."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Outcomes:
    """Arrays of shape (games, users). Games are independent of each other.

    `score` is what the attacker goes by: log-odds, or a fitted attack's score. A higher one
    points to membership.
    """

    member: NDArray[np.bool_]
    score: NDArray[np.float64]
    correct: NDArray[np.bool_]
    played: NDArray[np.bool_] | None = None
    """Where a user took part in a game, if not everywhere. Elsewhere `member` is false."""
    certifiable: NDArray[np.bool_] | None = None
    """The games whose scores depend on no other such game, if not all. Of shape (games,)."""

    def of_games(self, games: NDArray[np.bool_]) -> "Outcomes":
        played = None if self.played is None else self.played[games]
        return Outcomes(self.member[games], self.score[games], self.correct[games], played)

    @property
    def outside(self) -> NDArray[np.bool_]:
        """Where a user took part and was no member."""
        return ~self.member if self.played is None else self.played & ~self.member

    def __post_init__(self) -> None:
        if not self.member.shape == self.score.shape == self.correct.shape:
            raise ValueError("member, score and correct must have the same shape")
        if np.isnan(self.score).any():
            raise ValueError("scores must not be NaN")
