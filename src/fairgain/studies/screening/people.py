"""From each row's fit to each person's figures, and to the counts of a population."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy

from fairgain.arrays import Floats
from fairgain.audit.defenses import Defense
from fairgain.audit.fairness import mismatch
from fairgain.errors import InputError
from fairgain.learners.tasks import Task
from fairgain.report.census.wording import EXPOSED_RISK, LITTLE_GAIN
from fairgain.studies.screening.texts import Texts, by_secrets

if TYPE_CHECKING:
    from fairgain.audit.census.estimates import Separations
    from fairgain.audit.census.fit import Fit, Games

_VISIBLE = 0.1
"""A block's shared noise cancels, so its test can see what no attacker could. A leak counts only
if somebody's estimated risk reaches this."""
_BLOCKS_FOR_CORRELATION, _BLOCKS_FOR_ITS_INTERVAL = 5, 15
"""With fewer blocks, the jackknife that corrects ρ is too unsteady."""
_DEALS = 199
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
    pull: Floats | None = None
    """The norm of each screened row's clipped gradient, if the learner showed it."""
    texts: Texts | None = None
    """What was memorised, if the task is the next token."""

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
        records = self.roll.join(pd.DataFrame(columns))
        return records.join(self.texts.figures) if self.texts else records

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
        if self.texts:
            people = by_secrets(people, records)
        people.insert(2, "rank", people.index + 1)
        people["d"] = np.nan
        if self.leak_detected:
            with suppress(InputError):
                people["d"] = mismatch(people["risk_estimate"], people["gain_estimate"])
        else:  # A high estimate is then noise.
            people["chance_low"], people["exposed_chance"] = 0.0, np.nan
        return people


@dataclass(frozen=True)
class Population:
    """The counts and means over some rows of `People.table`."""

    people: int
    exposed: int
    """The sum of everyone's chances. Counting the estimates above a threshold would be too low in
    a thin tail, as each of them is drawn towards the crowd."""
    exposed_low: int
    exposed_high: int
    bad_deals: int
    mean_risk: float
    max_risk_estimate: float
    mean_gain: float
    certified: int
    """Of whom some risk above 0 is certified."""
    certified_exposed: int

    @classmethod
    def of(cls, table: pd.DataFrame, confidence: float) -> "Population":
        from fairgain.audit.census.together import count_interval

        clusters = table.groupby("cluster", sort=False)
        chances = clusters[["chance_low", "chance_high"]].mean().to_numpy().T
        low, high = count_interval(chances, clusters.size().to_numpy(), confidence)
        return cls(
            people=len(table),
            exposed=round(table["exposed_chance"].sum()),
            exposed_low=low,
            exposed_high=high,
            bad_deals=round((table["exposed_chance"] * table["bad_if_exposed"]).sum()),
            mean_risk=float(table["risk_estimate"].mean()),
            max_risk_estimate=float(table["risk_estimate"].max()),
            mean_gain=float(table["gain_estimate"].mean()),
            certified=int(np.sum(table.get("risk_overall", 0) > 0)),
            certified_exposed=int(np.sum(table.get("risk_overall", 0) > EXPOSED_RISK)),
        )


@dataclass(frozen=True)
class Fairness:
    """How gain follows risk. Without a leak, neither figure has a meaning."""

    unfairness_estimate: float | None = None
    correlation: float | None = None

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Fairness":
        if table["d"].isna().any():
            return cls()
        correlation = table["risk_estimate"].corr(table["gain_estimate"])
        return cls(float(table["d"].abs().max()), float(correlation))


def unfairness_at_random(table: pd.DataFrame, confidence: float) -> list[float] | None:
    """Return the range of δ̂ when the same gains are dealt to the people at random."""
    if table["d"].isna().any():
        return None
    risk, gain = (
        scipy.stats.zscore(table[name].to_numpy()) for name in ("risk_estimate", "gain_estimate")
    )
    rng = np.random.default_rng(0)
    dealt = [np.abs(rng.permutation(gain) - risk).max() for _ in range(_DEALS)]
    return np.quantile(dealt, [(1 - confidence) / 2, (1 + confidence) / 2]).tolist()


@dataclass(frozen=True)
class TrueCorrelation:
    """ρ, the correlation of true separations and gains, where the models can show it."""

    true_correlation: float | None = None
    true_correlation_interval: list[float] | None = None

    @classmethod
    def of(cls, people: People) -> "TrueCorrelation":
        from fairgain.audit.census.together import with_interval

        blocks, replicates = people.separations.blocks, people.correlations
        if replicates is None or not people.leak_detected or np.isnan(replicates).any():
            return cls()
        if blocks < _BLOCKS_FOR_CORRELATION:
            return cls()
        value, ends = with_interval(replicates, people.fit.bounds.confidence)
        interval = np.clip(ends, -1, 1).tolist() if blocks >= _BLOCKS_FOR_ITS_INTERVAL else None
        return cls(float(np.clip(value, -1, 1)), interval)
