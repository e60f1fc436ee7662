"""The options of the game."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from fairgain.config import EMPTY, Several
from fairgain.options import Flag, Options

GameKind = Literal["multi-sample", "one-sample"]


class GameConfig(Options):
    panel = "Game"

    kind: GameKind = Field(default="multi-sample", alias="game")
    """Whether all users vary in each game, or only one."""
    games: int = Field(default=1000, ge=2)
    """Games for each setting."""


class UserConfig(Options):
    panel = "Game"

    ids: Several[Annotated[str, Flag("ID")]] = Field(default=EMPTY, alias="user_id")
    """The users to audit, in place of a number of them."""
    count: int = Field(default=100, ge=2, alias="users", validate_default=True)
    """How many users to audit."""
    select: Literal["spread", "random"] = "spread"
    """The paper's choice is spread: from ordinary users to outliers."""
    unit: Literal["record", "person"] = "record"
    """What is in or out of a game: one record of a user, or all their rows."""

    @field_validator("ids")
    @classmethod
    def _named_differ(cls, ids: tuple[str, ...]) -> tuple[str, ...]:
        if ids and len(set(ids)) < max(len(ids), 2):
            raise ValueError("name at least two users, each once: unfairness compares them")
        return ids

    @field_validator("count", mode="before")
    @classmethod
    def _count_the_named(cls, count: Any, info: ValidationInfo) -> Any:
        return len(info.data.get("ids", ())) or count
