"""What the statistics need to know about a series of games."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Outcomes:
    """Arrays of shape (games, users).

    `score` is what the attacker goes by: log-odds, or a fitted attack's score. A higher one
    points to membership.
    """

    member: NDArray[np.bool_]
    score: NDArray[np.float64]
    correct: NDArray[Any]
    """Whether the answer is right, or for a text the share of its tokens that are."""
    played: NDArray[np.bool_] | None = None
    """Where a user took part in a game, if not everywhere. Elsewhere `member` is false."""
    certifiable: NDArray[np.bool_] | None = None
    """The games whose scores depend on no other such game, if not all. Of shape (games,)."""
    block: NDArray[np.int64] | None = None
    """Games of one block share their randomness. By default, each is a block of its own."""

    @property
    def independent(self) -> bool:
        """Whether no user has two games of one block, as every bound requires."""
        return self.block is None or bool(np.diff(np.sort(self.block, axis=0), axis=0).all())

    def of_games(self, games: NDArray[np.bool_]) -> "Outcomes":
        played = None if self.played is None else self.played[games]
        block = None if self.block is None else self.block[games]
        own = self.member[games], self.score[games], self.correct[games]
        return Outcomes(*own, played, block=block)

    @property
    def outside(self) -> NDArray[np.bool_]:
        """Where a user took part and was no member."""
        return ~self.member if self.played is None else self.played & ~self.member

    def __post_init__(self) -> None:
        if not self.member.shape == self.score.shape == self.correct.shape:
            raise ValueError("member, score and correct must have the same shape")
        if np.isnan(self.score).any():
            raise ValueError("scores must not be NaN")
