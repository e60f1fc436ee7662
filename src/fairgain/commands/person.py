"""One person's figures, from the folder of a census or an audit."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.commands.audit.result import load_result
from fairgain.commands.census.runs import read_people
from fairgain.commands.result import FORMAT
from fairgain.errors import InputError
from fairgain.files import read_json, refuse_later_format
from fairgain.report.census.page import by_entry
from fairgain.report.census.statement import Standing, Statement, statement
from fairgain.report.entries import of_first_attack, with_users


def statement_of(folder: Path, user: str) -> Statement:
    """Under each training as it is: a defense is only a what-if."""
    try:
        summary = read_json(folder / "summary.json")
        written_as, command = summary["format"], summary["command"]
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(
            f"{folder} holds no results; name the folder of a census or an audit"
        ) from None
    refuse_later_format(folder, written_as, FORMAT)
    if command not in ("census", "audit", "analyze"):
        inside = "its folder verify/" if summary.get("everyone") else "its folder before/ or after/"
        advice = inside if command == "rebalance" else "a census or an audit"
        raise InputError(f"{folder} holds the results of `fairgain {command}`; name {advice}")
    standings = (_in_census if command == "census" else _in_audit)(folder, summary, user)
    if not standings:
        hint = (
            summary["data"][0]["ids"]
            if command == "census"
            else "An audit measures only some people; a census measures all."
        )
        raise InputError(f"nobody in {folder} has the id {user!r}. {hint}")
    by_record = any(each["unit"] == "record" and each["most_rows"] > 1 for each in summary["data"])
    with_copies = any(each.get("with_copies") for each in summary["data"])
    return statement(user, standings, by_record=by_record, with_copies=with_copies)


def _in_census(folder: Path, summary: dict[str, Any], user: str) -> list[Standing]:
    entries = summary["results"]
    return [
        Standing(
            entry,
            own.risk_estimate,
            own.gain_estimate,
            own.risk_overall,
            _share_below(people, own.risk_estimate),
            getattr(own, "exposed_chance", math.nan),  # Earlier releases stored none.
        )
        for entry, people in zip(entries, by_entry(entries, read_people(folder)), strict=True)
        for own in people[people["user"] == user].itertuples()
        if entry["defense"] == "none"
    ]


def _share_below(people: pd.DataFrame, risk: float) -> float:
    return float((people["risk_estimate"] < risk).mean())


def _in_audit(folder: Path, summary: dict[str, Any], user: str) -> list[Standing]:
    entries, users = of_first_attack(summary["results"], load_result(folder).users)
    # The first release stored no bound that holds over all settings at once.
    bound = "risk_overall" if "risk_overall" in users else "risk_simultaneous"
    return [
        Standing(each.entry, own["risk"], own["gain"], own[bound], None)
        for each in with_users(entries, users)
        for own in each.users[each.users["user"] == user].to_dict("records")
        if each.entry["defense"] == "none"
    ]
