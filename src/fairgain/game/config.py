"""The options of the game."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from fairgain.config import EMPTY, Several
from fairgain.options import Flag, Options

MOST_GAMES, MOST_OUTCOMES = 1_000_000, 50_000_000
"""An outcome is one user's in one game."""
GameKind = Literal["multi-sample", "one-sample"]
Unit = Literal["record", "person"]


class GameConfig(Options):
    panel = "Game"

    kind: GameKind = Field(default="multi-sample", alias="game")
    """Whether all users vary in each game, or only one."""
    games: int = Field(default=1000, ge=2, le=MOST_GAMES)
    """Games for each setting."""


class UnitConfig(Options):
    panel = "Game"

    unit: Unit | None = None
    """What is in or out of a game, and what ε covers: one record, or all of a person's rows. By
    default it is the person with --user, and otherwise a record, with up to four exact copies."""

    def unit_given(self, user_column: str | None) -> Unit:
        """Return the unit that applies. Whoever names a column of people means whole people."""
        return self.unit or ("record" if user_column is None else "person")

    def joins_copies(self, user_column: str | None) -> bool:
        """Return whether exact copies enter and leave together, as they do if no unit is named."""
        return self.unit is None and user_column is None


class CanaryConfig(UnitConfig):
    panel = "Game"

    canaries: int = Field(default=0, ge=0, le=1000)
    """Add this many made-up records that are easy to find, to test a claimed ε."""


class UserConfig(CanaryConfig):
    ids: Several[Annotated[str, Flag("ID")]] = Field(default=EMPTY, alias="user_id")
    """The users to audit, in place of a number of them."""
    count: int = Field(default=100, ge=2, alias="users", validate_default=True)
    """How many users to audit."""
    select: Literal["spread", "random", "exposed"] = "spread"
    """spread is the paper's choice, from ordinary users to outliers. exposed takes the top of a
    census of the training rows."""

    @property
    def from_census(self) -> bool:
        return self.select == "exposed" and not self.ids

    @field_validator("ids")
    @classmethod
    def _named_differ(cls, ids: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(ids)) < len(ids):
            raise ValueError("name each user once")
        return ids

    @field_validator("count", mode="wrap")
    @classmethod
    def _count_the_named(cls, count: Any, check: Callable[[Any], int], info: ValidationInfo) -> int:
        return len(info.data.get("ids", ())) or check(count)
