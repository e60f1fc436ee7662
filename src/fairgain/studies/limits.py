"""No limit that cannot fail: a gate gets the games that it needs, or is refused."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass

from fairgain.audit.analysis import ceiling
from fairgain.audit.attacks import ATTACKS
from fairgain.audit.bounds import rate_upper_bound
from fairgain.audit.config import Attacking
from fairgain.errors import InputError
from fairgain.game.config import MOST_GAMES, MOST_OUTCOMES
from fairgain.studies.gates import largest_unfairness

MARGIN = 0.25
"""A perfect attack must certify this much more than a limit, as its coins can fall badly."""
_MOST_UNASKED, _STEP = 5000, 20
"""So many games at most are played without being asked for, in twenties, which fill shards."""


@dataclass(frozen=True)
class Limit:
    """A limit that only a certified risk above `risk` can be relied on to cross."""

    risk: float
    name: str
    remedy: str
    """What to do in place of playing more games."""


def hardest_limit(settings: Attacking, declared: Iterable[float] = ()) -> Limit | None:
    """Return the limit that needs the most games. `declared` has the ε that Procedures claim."""
    limits = [
        Limit(each, f"the test of the declared ε = {each:g}", "declare no ε") for each in declared
    ]
    if (risk := settings.fail_above_risk) is not None:
        limits.append(Limit(risk, f"the risk gate at {risk:g}", "lower the limit"))
    if settings.fail_above_unfairness is not None:  # It counts only where a leak is seen.
        limits.append(Limit(0, "the unfairness gate", "leave it out"))
    return max(limits, key=lambda each: each.risk, default=None)


def refuse_unreachable_unfairness(settings: Attacking, users: int) -> None:
    limit, largest = settings.fail_above_unfairness, largest_unfairness(users)
    if limit is not None and limit >= largest:
        raise InputError(
            f"the unfairness gate at {limit:g} cannot fail: among {users:,} users, "
            f"unfairness is {largest:.2f} at most; lower the limit, or audit more users"
        )


@dataclass(frozen=True)
class Evidence:
    """What an audit will analyse, which decides how much its games can certify."""

    settings: Attacking
    users: int
    analyses: int
    """Of all settings, defenses and attacks, whose bounds must hold at once."""
    guessing: bool = False
    """Whether right guesses certify too, as in a census."""

    def games_needed(self, limit: Limit) -> int:
        """Return the games with which a perfect attack clears it, or one more than are allowed."""
        enough = limit.risk + MARGIN
        return bisect_left(range(MOST_GAMES + 1), enough, key=self._least_ceiling)

    def enough_games(self, limit: Limit, games: int, *, fixed: bool) -> int:
        """Return `games`, or more if the limit needs them and the user has not `fixed` them."""
        if games >= (needed := self.games_needed(limit)):
            return games
        if fixed or needed > min(_MOST_UNASKED, self._most_games):
            raise InputError(
                f"in {games:,} games, even a complete leak could pass {limit.name}; "
                f"{self.way_out(limit)}"
            )
        return math.ceil(needed / _STEP) * _STEP

    def way_out(self, limit: Limit) -> str:
        """Return what to do about games that are too few for the limit."""
        if (needed := self.games_needed(limit)) > self._most_games:
            return f"it needs more than the {self._most_games:,} games allowed, so {limit.remedy}"
        return f"play {needed:,} games or more, or {limit.remedy}"

    @property
    def _most_games(self) -> int:
        return min(MOST_GAMES, MOST_OUTCOMES // self.users)

    def _least_ceiling(self, games: int) -> float:
        """Return a floor on what a perfect attack certifies. The exact band is slow for many
        games, so this takes the union bound over thresholds, which is a little wider."""
        settings, bounds = self.settings, self.users * self.analyses
        if all(ATTACKS[name].fitted for name in settings.attacks):
            games //= 2
        if (side := games // 2) == 0:
            return 0.0
        if self.guessing:
            return ceiling(games, settings, bounds, guessing=True)
        rate = float(rate_upper_bound(0, side, settings.alpha / 2 / bounds / side))
        return math.log(max((1 - settings.delta - rate) / rate, 1))
