"""From each row's fit to each person's figures, and to the counts of a population."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fairgain.arrays import Floats
from fairgain.audit.defenses import Defense
from fairgain.audit.fairness import mismatch
from fairgain.errors import InputError
from fairgain.learners.tasks import Task
from fairgain.report.census.wording import EXPOSED_RISK, LITTLE_GAIN

if TYPE_CHECKING:
    from fairgain.audit.census.estimates import Separations
    from fairgain.audit.census.fit import Fit, Games

_VISIBLE = 0.1
"""A block's shared noise cancels, so its test can see what no attacker could. A leak counts only
if somebody's estimated risk reaches this."""
_BLOCKS_FOR_CORRELATION, _BLOCKS_FOR_ITS_INTERVAL = 5, 15
"""With fewer blocks, the jackknife that corrects ρ is too unsteady."""
_CHANCES = ["chance_low", "exposed_chance", "chance_high"]
"""That a person is exposed: at the lowest, the estimated and the highest level of all risks."""


def fitted_under(defense: Defense) -> Defense:
    """Return the defense whose scores are fitted. Only a temperature leaves them bell-shaped."""
    return defense if defense.kind == "temp" else Defense()


@dataclass(frozen=True)
class People:
    """What a census shows under one defense."""

    fit: "Fit"
    roll: pd.DataFrame
    """The `row`, `user` and `cluster` of the fit's first rows. A cluster leaves as one."""
    task: Task
    leak_p_value: float
    level_factor: float
    """All separations together may be too high or too low by this factor."""
    correlations: Floats | None
    """The jackknife's replicates of ρ, which are known only without a defense."""
    played: tuple[int, ...] = ()
    """The places in the roll of the records that played confirming games."""

    @property
    def defense(self) -> Defense:
        return self.fit.defense

    @property
    def separations(self) -> "Separations":
        """The screened rows' separations, in their order, before any rounding or hiding."""
        return self.fit.found

    @property
    def leak_detected(self) -> bool:
        visible = self._records["risk_estimate"].max() >= _VISIBLE
        return self.leak_p_value <= self.fit.bounds.alpha and bool(visible)

    def with_games(self, games: "Games") -> "People":
        return replace(self, fit=self.fit.with_games(games), played=tuple(games.rows.tolist()))

    @cached_property
    def _records(self) -> pd.DataFrame:
        factors = [self.level_factor, 1, 1 / self.level_factor]
        chances = dict(zip(_CHANCES, self.fit.chances_of_risk(EXPOSED_RISK, factors), strict=True))
        exposed = chances["exposed_chance"]
        # Risk and gain rise together, so a deal is bad between the two thresholds.
        bad = (exposed - self.fit.chance_of_gain(LITTLE_GAIN)).clip(min=0)
        columns = self.fit.figures() | chances | {"bad_if_exposed": bad / (exposed + 1e-30)}
        return self.roll.join(pd.DataFrame(columns))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each person, the most exposed first.

        `row` is their most exposed record, and they are exposed if any of their records is. If one
        of them played, the gain is that one's.
        """
        by = "risk_estimate" if self.defense.answers else "separation"
        records = self._records.assign(played=self._records.index.isin(self.played))
        order = [by, "played", "separation_high"]
        records = records.sort_values(order, ascending=False, kind="stable")
        people = records.drop_duplicates("user", ignore_index=True)
        played = records[records["played"]].set_index("user")["gain_estimate"]
        people["gain_estimate"] = people["user"].map(played).fillna(people["gain_estimate"])
        if len(people) < len(records):
            distinct = records.drop_duplicates(["user", "separation"]).set_index("user")
            safe = (1 - distinct[_CHANCES]).groupby("user").prod()
            people[_CHANCES] = 1 - safe.loc[people["user"]].to_numpy()
        people.insert(2, "rank", people.index + 1)
        people["d"] = np.nan
        if self.leak_detected:
            with suppress(InputError):
                people["d"] = mismatch(people["risk_estimate"], people["gain_estimate"])
        else:  # A high estimate is then noise.
            people["chance_low"], people["exposed_chance"] = 0.0, np.nan
        return people


def population(table: pd.DataFrame, confidence: float) -> dict[str, Any]:
    """Return the counts and means over some rows of `People.table`.

    A count is the sum of everyone's chances. Counting the estimates above a threshold would be too
    low in a thin tail, as each of them is drawn towards the crowd.
    """
    from fairgain.audit.census.together import count_interval

    risk, gain = table["risk_estimate"], table["gain_estimate"]
    clusters = table.groupby("cluster", sort=False)
    chances = clusters[["chance_low", "chance_high"]].mean().to_numpy().T
    low, high = count_interval(chances, clusters.size().to_numpy(), confidence)
    return {
        "people": len(table),
        "exposed": round(table["exposed_chance"].sum()),
        "exposed_low": low,
        "exposed_high": high,
        "bad_deals": round((table["exposed_chance"] * table["bad_if_exposed"]).sum()),
        "mean_risk": float(risk.mean()),
        "max_risk_estimate": float(risk.max()),
        "mean_gain": float(gain.mean()),
        "certified": int(np.sum(table.get("risk_overall", 0) > 0)),
    }


def fairness(table: pd.DataFrame) -> dict[str, float | None]:
    """Return the unfairness and the correlation, which have no meaning without a leak."""
    if table["d"].isna().any():
        return {"unfairness_estimate": None, "correlation": None}
    correlation = table["risk_estimate"].corr(table["gain_estimate"])
    return {"unfairness_estimate": float(table["d"].abs().max()), "correlation": float(correlation)}


def true_correlation(people: People) -> dict[str, Any]:
    """Return ρ, the correlation of true separations and gains, where the models can show it."""
    from fairgain.audit.census.together import with_interval

    found: dict[str, Any] = {"true_correlation": None, "true_correlation_interval": None}
    blocks, replicates = people.separations.blocks, people.correlations
    if replicates is None or not people.leak_detected or np.isnan(replicates).any():
        return found
    value, ends = with_interval(replicates, people.fit.bounds.confidence)
    if blocks >= _BLOCKS_FOR_CORRELATION:
        found["true_correlation"] = float(np.clip(value, -1, 1))
    if blocks >= _BLOCKS_FOR_ITS_INTERVAL:
        found["true_correlation_interval"] = np.clip(ends, -1, 1).tolist()
    return found
