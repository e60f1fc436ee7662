"""The report of a census."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgain.report import wording
from fairgain.report.census import attributes, remedies, verdict
from fairgain.report.census import wording as census
from fairgain.report.census.charts import population
from fairgain.report.census.shown import by_entry, claim_of, shown_entries
from fairgain.report.grid import Column, Grid, names, numbers, personal_columns, tabulate
from fairgain.report.rendering import render
from fairgain.report.wording import SMALL_GROUP, Entry

_FEWEST_LISTED, _MOST_LISTED, _MOST_GROUPS = 200, 10_000, 200
_whole = "{:,}".format
_OF_TEXTS = [
    numbers("Unguessable bits", "unguessable_bits", partial(wording.number, decimals=0)),
    numbers("Memorised bits", "memorised_bits", partial(wording.number, decimals=0)),
]
_COUNTS = [
    Column("Exposed", census.exposed),
    numbers("Bad deals", "bad_deals", _whole),
    numbers("Certified as exposed", "certified_exposed", partial(wording.number, decimals=0)),
    numbers("Mean risk", "mean_risk"),
    numbers("Mean gain (points)", "mean_gain", wording.points),
]


def write_census_page(
    summary: Mapping[str, Any],
    people: pd.DataFrame,
    earlier: pd.DataFrame,
    path: Path,
    thumbnails: Sequence[Mapping[str, str]] = (),
) -> None:
    """Write the page. `earlier` has the people of the summary's `earlier` settings."""
    entries = shown_entries(summary)
    tables, focus = by_entry(entries, people) + by_entry(entries, earlier), census.focus(entries)
    sections = [
        {
            "entry": entry,
            "population": population(own),
            "people": _people(_most_exposed(entry, own)),
            "bad_deals": _bad_deals(entry, own),
            "groups": _groups(entry),
            "traits": _traits(entry),
            "thumbnails": thumbnails[place] if place < len(thumbnails) else {},
        }
        for place, (entry, own) in enumerate(zip(entries, tables, strict=True))
    ]
    render(
        "census.html",
        path,
        summary=summary,
        entries=entries,
        verdict=verdict.verdict_of(summary, entries),
        attacked=[entry for entry in verdict.compared(entries) if "model_attack" in entry],
        census=census,
        remedies=remedies,
        attributes=attributes,
        inferred=[(census.setting(entry), entry) for entry in entries],
        facts=summary["data"][0],
        focus=focus,
        focus_title=verdict.title(focus),
        first=tables[entries.index(focus)]["user"].iloc[0],
        named=likely_exposed(tables[entries.index(focus)])[:3],
        sections=sections,
        most_listed=_MOST_LISTED,
        options={"setting": {str(n): census.setting(entry) for n, entry in enumerate(entries)}},
        chosen={"setting": str(entries.index(focus))},
        settings=settings_table(entries),
        everyone=_searchable(entries, tables)
        | {"sampled": bool(summary["data"][0]["rows_left_out"])},
    )


def write_remedies(summary: Mapping[str, Any], path: Path) -> None:
    """The comparison alone, which names nobody."""
    render("remedies_alone.html", path, summary=summary, remedies=remedies)


def likely_exposed(people: pd.DataFrame) -> list[str]:
    """Return those who are more likely exposed than not. The count includes small chances too."""
    return people["user"][people["exposed_chance"] >= 0.5].tolist()


def settings_table(entries: Sequence[Entry]) -> Grid:
    three = partial(wording.number, decimals=3)
    columns = [
        Column("Setting", census.setting, "name"),
        Column("Claimed ε", lambda e: wording.upper((claim_of(e) or {}).get("epsilon_upper"))),
        *_COUNTS,
        Column(
            "Worst off together: at least", lambda e: wording.lower(census.group_risk(e) or None)
        ),
        Column("Mismatch δ̂", census.unfairness),
        numbers("Risk with gain (r)", "correlation"),
        numbers("Without noise (ρ)", "true_correlation"),
        numbers("Accuracy", "accuracy", three),
        numbers("Model's AUC", "auc", three),
    ]
    return tabulate([_if_tested(entry, entry) for entry in entries], columns)


def _if_tested(counts: Entry, entry: Entry) -> Entry:
    """Return the counts, without a 0 for the certified that no games could have raised."""
    return counts if census.could_certify_exposed(entry) else {**counts, "certified_exposed": None}


def _most_exposed(entry: Entry, people: pd.DataFrame) -> pd.DataFrame:
    """Return as many as count as exposed, and whoever else was confirmed."""
    listed = max(entry["exposed"], len(likely_exposed(people)), _FEWEST_LISTED)
    return people[(people["rank"] <= min(listed, _MOST_LISTED)) | people["risk_overall"].notna()]


def _bad_deals(entry: Entry, people: pd.DataFrame) -> Grid:
    """Return as many as are counted, the likeliest first."""
    likeliest = people.sort_values("bad_deal_chance", ascending=False, kind="stable")
    # An estimate never reads as a certainty.
    chance = numbers("Chance of a bad deal", "bad_deal_chance", lambda p: f"{min(p, 0.99):.0%}")
    return _people(likeliest[: min(entry["bad_deals"], _MOST_LISTED)], chance)


def _people(shown: pd.DataFrame, *first: Column) -> Grid:
    def separation(person: Entry) -> str:
        ends = person["separation_low"], person["separation_high"]
        return wording.with_interval(person["separation"], ends)

    columns = [
        names("Person", "user"),
        *first,
        numbers("Rank", "rank", _whole),
        numbers("Estimated risk", "risk_estimate"),
        numbers("Certified: at least", "risk_overall", wording.lower),
        numbers("Estimated gain (points)", "gain_estimate", wording.points),
        numbers("Deal d", "d"),
        Column("Separation", separation),
        *(_OF_TEXTS if "memorised_bits" in shown else ()),
        *personal_columns(shown),
    ]
    return tabulate(shown.astype(object).where(shown.notna(), None).to_dict("records"), columns)


def _groups(entry: Entry) -> Grid:
    def size(group: Entry) -> str:
        return f"{group['people']:,}" + (" (small)" if group["people"] < SMALL_GROUP else "")

    groups = [
        {**_if_tested(group, entry), "share": group["exposed"] / group["people"]}
        for group in entry["groups"]
    ]
    largest = sorted(groups, key=lambda group: -group["people"])[:_MOST_GROUPS]
    columns = [
        names("Group", "value"),
        names("Column", "column"),
        Column("People", size),
        numbers("Share exposed", "share", wording.share),
        *_COUNTS,
    ]
    return tabulate(sorted(largest, key=lambda group: (group["column"], -group["share"])), columns)


def _traits(entry: Entry) -> Grid:
    columns = [
        Column("They have", census.trait, "name"),
        numbers("Of the exposed", "share_exposed", wording.share),
        numbers("Of everyone", "share_everyone", wording.share),
    ]
    return tabulate(entry["traits"], columns)


def _searchable(entries: Sequence[Entry], tables: list[pd.DataFrame]) -> dict[str, Any]:
    """For each setting without a defense, everyone's figures by rank, packed: a million people
    as JSON numbers would be too much for a browser."""
    ids = pd.Index(tables[0]["user"])

    def packed(values: Any, kind: str) -> str:
        return b64encode(np.asarray(values).round().astype(kind).tobytes()).decode()

    settings = [
        {
            "name": census.setting(entry),
            "who": packed(ids.get_indexer(own["user"]), "<i4"),
            "risk": packed(100 * own["risk_estimate"], "<i2"),
            "gain": packed(1000 * own["gain_estimate"], "<i2"),
            "certified": {
                rank: wording.lower(risk)
                for rank, risk in own[["rank", "risk_overall"]].dropna().itertuples(index=False)
            },
        }
        for entry, own in zip(entries, tables, strict=True)
        if entry["defense"] == "none"
    ]
    return {"ids": ids.tolist(), "settings": settings}
