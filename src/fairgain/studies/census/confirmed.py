"""What the confirming games add to each person's figures."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fairgain.audit.defenses import Defense
from fairgain.errors import CHECK
from fairgain.report.census.wording import FEWEST_TO_ESTIMATE
from fairgain.studies.audit.result import AuditResult
from fairgain.studies.census.setup import Census
from fairgain.studies.doubts import gaps_in
from fairgain.studies.screening.people import People, fitted_under
from fairgain.studies.setting import Setting

_COLUMNS = {
    "risk_certified": "risk_overall",
    "gain_confirmed": "gain",
    "gain_confirmed_low": "gain_low",
    "gain_confirmed_high": "gain_high",
    "risk_overall": "risk_overall",
}
"""Each column of people.csv, with the column of the confirming audit's users.csv that it holds."""


def confirming_entries(
    confirmed: AuditResult | None, setting: Setting, defense: Defense
) -> list[dict[str, Any]]:
    """Return the confirming audit's entries for that setting, one for each attack."""
    names = (setting.title, setting.learner.level, defense.name)
    entries = confirmed.summary["results"] if confirmed else []
    return [each for each in entries if (each["learner"], each["level"], each["defense"]) == names]


def confirming_notes(census: Census, confirmed: AuditResult) -> list[str]:
    """Return the confirming audit's notes that also concern the census."""
    notes = [note for note in confirmed.summary["notes"] if not note.startswith(CHECK)]
    if census.study.game.games >= FEWEST_TO_ESTIMATE:
        return notes
    about_unused_figures = gaps_in(confirmed.summary["results"], confirmed.users)
    return [note for note in notes if note not in about_unused_figures]


def with_confirmation(
    census: Census, setting: Setting, people: People, plain: People, confirmed: AuditResult | None
) -> tuple[People, pd.DataFrame]:
    """Return the people with what their games showed, and their table with the games' own columns.

    `plain` is the screening without a defense, which chose the records that played.
    """
    if confirmed is None:
        return people, people.table.assign(**dict.fromkeys(_COLUMNS, np.nan))
    player = _players(census, plain, _by_user(confirmed, setting, Defense()).index)
    served = _by_user(confirmed, setting, people.defense).loc[player, list(_COLUMNS.values())]
    served = served.set_axis(list(_COLUMNS), axis=1).set_axis(plain.roll["user"][player.index])
    entries = confirming_entries(confirmed, setting, people.defense)
    if not any(each["certified_ceiling"] for each in entries):
        # These games are too few to certify a person, and a 0 would read as if they had tried.
        served.loc[served["risk_overall"] == 0, ["risk_certified", "risk_overall"]] = np.nan
    if census.study.game.games < FEWEST_TO_ESTIMATE:
        return people, people.table.join(served, on="user")
    people = _with_games(census, setting, people, player, confirmed)
    table = people.table.join(served, on="user")
    # The games' interval is lopsided near 0 and 1, and under `flip` it has coins of its own.
    ends = table["gain_confirmed_low"], table["gain_confirmed_high"]
    return people, table.assign(gain_estimate=table["gain_estimate"].clip(*ends))


def _with_games(
    census: Census, setting: Setting, people: People, player: pd.Series, confirmed: AuditResult
) -> People:
    """Return the people with estimates that rest on their games too."""
    from fairgain.audit.census.fit import Games

    games = _by_user(confirmed, setting, Defense()).loc[player]
    fitted = _by_user(confirmed, setting, fitted_under(people.defense)).loc[player]
    reach = ndtri(1 - people.fit.bounds.alpha / 2)
    return people.with_games(
        Games(
            rows=player.index.to_numpy(),
            count=census.study.game.games,
            separation=fitted["separation"].to_numpy(),
            outside=games["accuracy_outside"].to_numpy(),
            gain=games["gain"].to_numpy(),
            gain_error=(games["gain_high"] - games["gain_low"]).to_numpy() / (2 * reach),
        )
    )


def _by_user(confirmed: AuditResult, setting: Setting, defense: Defense) -> pd.DataFrame:
    """Return each user's figures under their strongest attack."""
    users = confirmed.users
    own = (
        (users["learner"] == setting.title)
        & (users["level"].fillna(0) == (setting.learner.level or 0))
        & (users["defense"] == defense.name)
    )
    wanted = {*_COLUMNS.values(), "separation", "accuracy_outside"}
    return users[own].groupby("user")[list(wanted)].max()


def _players(census: Census, plain: People, users: pd.Index) -> pd.Series:
    """Return, by place in the roll, the user whose games measured that record.

    Copies leave together, so one's games are those of all.
    """
    played = plain.table[plain.table["user"].isin(users)]
    shared = "cluster" if census.prepared.unit == "record" else "row"
    player = plain.roll[shared].map(played.set_index(shared)["user"]).dropna()
    return player[~plain.roll["user"][player.index].duplicated()]
