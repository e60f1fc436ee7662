"""Holding each audited user to the ε for their own number of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.audit.config import Accounting
from fairgain.data.dataset import Rows
from fairgain.studies.audit.manifest import PlayedSetting


@dataclass(frozen=True)
class Nearest:
    """This user's risk comes nearest to their ε, or passes it furthest."""

    user: str
    rows: int
    risk_overall: float
    epsilon: float


@dataclass(frozen=True)
class Copies:
    """These users stand for more rows than the setting's own ε covers."""

    users: int
    most_rows: int
    unjudged: int
    least_epsilon: float | None
    nearest: Nearest | None


@dataclass(frozen=True)
class UserClaims:
    """What each user of one setting stands for. NaN means unknown, or that nothing is claimed."""

    rows: NDArray[Any]
    """How many rows enter and leave with the user."""
    epsilon: Floats
    """The claimed ε that covers so many rows."""
    covered: Rows
    """The positions of the users for whom the setting's own ε is claimed, if it has one."""

    @classmethod
    def alike(cls, users: int, epsilon: float | None) -> "UserClaims":
        """Return one claim for all users, whose rows are unknown."""
        claimed = np.full(users, np.nan if epsilon is None else epsilon)
        return cls(np.full(users, np.nan), claimed, np.arange(users))

    @classmethod
    def of(cls, setting: PlayedSetting, terms: Accounting) -> "UserClaims":
        data = setting.data
        # Earlier releases stored no counts, and in their games a record left alone.
        unstated = 1 if data.rows_per_unit == 1 else np.nan
        rows = np.array(setting.rows) if setting.rows else np.full(len(setting.users), unstated)
        claimed_for = np.fmax(rows, data.rows_per_unit).astype(np.int64)
        epsilon = np.full(len(rows), np.nan)
        for count in np.unique(claimed_for).tolist():
            if claim := data.claim_for_rows(setting.learner, terms, count):
                epsilon[claimed_for == count] = claim.epsilon
        return cls(rows, epsilon, np.flatnonzero(claimed_for == data.rows_per_unit))

    def exceeded_by(self, risk: Floats) -> bool:
        return bool((risk > self.epsilon).any())

    def about_copies(self, users: Sequence[str], risk: Floats) -> Copies | None:
        """Return how the users were judged, or None if the setting's own ε covers them all."""
        if len(self.covered) == len(users):
            return None
        unjudged, least, nearest = np.isnan(self.epsilon), None, None
        if not unjudged.all():
            place, least = int(np.nanargmax(risk - self.epsilon)), float(np.nanmin(self.epsilon))
            nearest = Nearest(
                users[place], int(self.rows[place]), float(risk[place]), float(self.epsilon[place])
            )
        return Copies(
            users=len(users) - len(self.covered),
            most_rows=int(self.rows.max()),
            unjudged=int(unjudged.sum()),
            least_epsilon=least,
            nearest=nearest,
        )
