"""What tables 1, 2, 5 and 6 say."""

from collections.abc import Callable, Sequence
from typing import Any

from fairgain.report import wording
from fairgain.report.paper.formats import Bold, Table
from fairgain.report.paper.pairs import Pair, level_label, level_value, without_nan
from fairgain.report.wording import Entry

Cell = tuple[str, dict[str, Any]]
"""A cell's text, and its columns in the CSV file."""

_NAMES = ("dataset", "learner", "level_name", "level")
_GAMES = ("one_sample", "multi_sample")


def unfairness_changes(pairs: Sequence[Pair], classes: str) -> Table:
    """Tables 1 and 2."""
    caption = (
        f"Changes in unfairness on data with {classes}. Row none gives δ̂ and its interval. "
        "The other rows give the change in δ̂ and its paired interval; negative is fairer. "
        "Bold: the interval excludes 0. "
        "†: no leak is detected, with the defense or without it, so the figure means nothing."
    )
    return _by_defense(caption, pairs, _unfairness)


def risk_changes(pairs: Sequence[Pair]) -> Table:
    """Table 6."""
    caption = (
        "Changes in risk, as mean ± standard deviation over users. Row none gives the risk. "
        "The other rows give its change; negative is safer. "
        "†: no leak is detected with this defense, so the risk that remains may be noise."
    )
    return _by_defense(caption, pairs, _risk)


def game_comparison(comparisons: Sequence[Entry]) -> Table:
    """Table 5."""
    keys = (*_NAMES, "user", "games", *_GAMES, *(f"{game}_certified" for game in _GAMES))
    records = [{key: entry[key] for key in keys} for entry in map(without_nan, comparisons)]
    rows = [
        [
            f"{record['dataset']} / {record['learner']}",
            level_label(record),
            str(record["user"]),
            f"{record['games']:,}",
            *(
                f"{wording.number(record[game])} ({wording.number(record[f'{game}_certified'])})"
                for game in _GAMES
            ),
        ]
        for record in records
    ]
    caption = (
        "One user's risk (lower bound on ε) in the one-sample and the multi-sample game. "
        "In parentheses is a bound that holds for this user alone."
    )
    header = ["data set / learner", "level", "user", "games", "one-sample", "multi-sample"]
    return Table(caption, header, 3, [rows], records)


def _by_defense(caption: str, pairs: Sequence[Pair], cell: Callable[[Entry, Entry], Cell]) -> Table:
    """For each pair, a row that names its levels and a row for each defense."""
    width = max((len(pair.undefended) for pair in pairs), default=0)
    blocks, records = [], []
    for pair in pairs:
        columns = {entry["level"]: column for column, entry in enumerate(pair.undefended)}
        rows: dict[str, list[str]] = {"none": [""] * width}
        for entry in pair.entries:
            column = columns[entry["level"]]
            text, figures = cell(entry, pair.undefended[column])
            rows.setdefault(entry["defense"], [""] * width)[column] = text
            names = {key: entry[key] for key in (*_NAMES, "defense")}
            records.append(names | figures | {"leak_detected": entry["leak_detected"]})
        levels = [*map(level_value, pair.undefended), *[""] * (width - len(columns))]
        title = f"{pair.name}, {pair.level_name}" if pair.private else pair.name
        blocks.append([[Bold(title), *levels], *([name, *row] for name, row in rows.items())])
    header = ["setting, then defense", *(f"level {column + 1}" for column in range(width))]
    return Table(caption, header, 1, blocks, records)


def _unfairness(entry: Entry, undefended: Entry) -> Cell:
    figures: dict[str, Any] = {}
    for key in ("unfairness", "unfairness_change"):
        low, high = entry[f"{key}_interval"] or (None, None)
        figures |= {key: entry[key], f"{key}_low": low, f"{key}_high": high}
    key = "unfairness" if entry is undefended else "unfairness_change"
    text = _minus(wording.with_interval(entry[key], entry[f"{key}_interval"]))
    if not (entry["leak_detected"] and undefended["leak_detected"]):
        text += " †"
    low, high = entry["unfairness_change_interval"] or (0, 0)
    exceeds = bool(low > 0 or high < 0)
    marks = {"exceeds_interval": exceeds, "leak_detected_undefended": undefended["leak_detected"]}
    return Bold(text) if exceeds else text, figures | marks


def _risk(entry: Entry, undefended: Entry) -> Cell:
    keys = ("mean_risk", "sd_risk", "mean_risk_change", "sd_risk_change")
    shown = keys[:2] if entry is undefended else keys[2:]
    text = _minus(" ± ".join(wording.number(entry[key]) for key in shown))
    return text + ("" if entry["leak_detected"] else " †"), {key: entry[key] for key in keys}


def _minus(numbers: str) -> str:
    return numbers.replace("-", "−")
