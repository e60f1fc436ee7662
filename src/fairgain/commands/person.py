"""One person's figures, from the folder of a census or an audit."""

import math
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.errors import InputError
from fairgain.files import read_json, refuse_later_format
from fairgain.outputs import check_named, finish_swap, is_stream, writing_named, written_in
from fairgain.report.census.shown import by_entry
from fairgain.report.census.statement import TITLE, Reasons, Standing, Statement, statement
from fairgain.report.entries import of_first_attack, with_users
from fairgain.studies.audit.entry import VALUE
from fairgain.studies.audit.result import load_result
from fairgain.studies.census.reasons import REASONS, UNEXPECTED
from fairgain.studies.census.runs import read_people
from fairgain.studies.result import FORMAT

_PAGES, _TEXTS = (".html", ".htm"), ("", ".txt", ".text", ".md")


def statement_of(folder: Path, user: str) -> Statement:
    """Return the person's statement under each training as it is, as a defense is only a
    what-if."""
    finish_swap(folder)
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
        raise InputError(_not_found(folder, summary, user))
    by_record = any(each["unit"] == "record" and each["most_rows"] > 1 for each in summary["data"])
    with_copies = any(each.get("with_copies") for each in summary["data"])
    return statement(user, standings, date.today(), by_record=by_record, with_copies=with_copies)


def _not_found(folder: Path, summary: dict[str, Any], user: str) -> str:
    if summary["command"] != "census":
        return (
            f"the audit in {folder} did not measure anyone with the id {user!r}. An audit measures "
            "only some people; a census measures all."
        )
    [facts] = summary["data"]
    if not (left_out := facts["rows_left_out"]):
        return f"nobody in {folder} has the id {user!r}. {facts['ids']}"
    return (
        f"the census in {folder} took a sample, {facts['rows'] - left_out:,} of {facts['rows']:,} "
        f"rows, and the id {user!r} is not in it. To measure everyone, run it again without "
        f"--train-size, --train-users or --min-records. {facts['ids']}"
    )


def write_statement(folder: Path, user: str, out: Path, *, replace: bool) -> None:
    """Write it as a page if the name ends in .html, and as text if it is a text file's."""
    found = statement_of(folder, user)
    results = [folder / path for path in written_in(folder).files]
    check_named(out, results, _holds_a_statement, replace=replace)
    suffix = out.suffix.lower()
    if suffix not in (*_PAGES, *_TEXTS) and not is_stream(out):
        raise InputError(
            f"a statement is written as .html or .txt, not as {out.suffix}. For a PDF, use "
            f"--out {out.with_suffix('.html')}, open that in a browser and print it to PDF"
        )
    text = found.page() if suffix in _PAGES else str(found)
    with writing_named(out) as file:
        file.write(text.encode())


def _holds_a_statement(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(300)
    return start.startswith(TITLE.encode()) or f"<title>{TITLE}".encode() in start


def _in_census(folder: Path, summary: dict[str, Any], user: str) -> list[Standing]:
    entries = summary["results"]
    return [
        Standing(
            entry,
            own["risk_estimate"],
            own["gain_estimate"],
            own["risk_overall"],
            _share_below(people, own["risk_estimate"]),
            own.get("exposed_chance", math.nan),  # Earlier releases stored none.
            _reasons(own.dropna()),
        )
        for entry, people in zip(entries, by_entry(entries, read_people(folder)), strict=True)
        for _, own in people[people["user"] == user].iterrows()
        if entry["defense"] == "none"
    ]


def _reasons(filled: pd.Series) -> Reasons:
    """`filled` has the cells of a row of people.csv that are not empty."""
    names = [filled[reason] for reason in REASONS if reason in filled]
    return Reasons({name: filled.get(VALUE + name, "") for name in names}, filled.get(UNEXPECTED))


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
