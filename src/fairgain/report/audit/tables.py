"""The tables of an audit's page."""

from collections.abc import Sequence
from functools import partial

from fairgain.report import wording
from fairgain.report.entries import RankedEntry, out_of_reach
from fairgain.report.grid import Column, Grid, names, numbers, personal_columns, tabulate
from fairgain.report.wording import SMALL_GROUP, Entry

_three_decimals = partial(wording.number, decimals=3)


def _leak(entry: Entry) -> str:
    if entry.get("doubted"):
        return "detected, may be chance"
    return "detected" if entry["leak_detected"] else "not detected"


_SETTING = Column("Setting", wording.setting, "name")
_LEAK = Column("Leak", _leak, "name")
_UNFAIRNESS = Column("Unfairness δ̂", wording.unfairness)
_MEAN_RISK = numbers("Mean risk", "mean_risk")
_MEAN_GAIN = numbers("Mean gain (points)", "mean_gain", wording.points)
_CERTIFIED = numbers("Largest certified risk", "max_risk_overall", wording.lower)


def levels(entries: Sequence[Entry]) -> Grid:
    utility = [
        numbers("Accuracy", "accuracy", _three_decimals),
        numbers("Model AUC", "auc", _three_decimals),
    ]
    about = [Column("Level", wording.level, "name"), names("Attack", "attack")]
    return tabulate(entries, [*about, _LEAK, _UNFAIRNESS, _MEAN_RISK, _MEAN_GAIN, *utility])


def defenses(entries: Sequence[Entry]) -> Grid:
    """For one setting and attack, with defense `none` first."""
    undefended = entries[0]

    def risk_change(entry: Entry) -> str:
        return wording.number(None if entry is undefended else entry["mean_risk_change"])

    def unfairness_change(entry: Entry) -> str:
        if entry is undefended:
            return wording.MISSING
        if not (entry["leak_detected"] and undefended["leak_detected"]):
            return wording.NO_MEANING
        change, interval = entry["unfairness_change"], entry["unfairness_change_interval"]
        return wording.with_interval(change, interval)

    risk = [_MEAN_RISK, Column("Change in mean risk", risk_change), _CERTIFIED]
    unfairness = [_UNFAIRNESS, Column("Change in δ̂", unfairness_change)]
    return tabulate(
        entries,
        [
            names("Defense", "defense"),
            _LEAK,
            *unfairness,
            *risk,
            _MEAN_GAIN,
            numbers("Accuracy", "accuracy", _three_decimals),
        ],
    )


def bounds(entries: Sequence[Entry]) -> Grid:
    columns = [
        _SETTING,
        _CERTIFIED,
        numbers("Claimed ε", "epsilon_upper", wording.upper),
        Column("The claim is", _standing, "name"),
        Column("What the claim covers", _covered, "prose"),
    ]
    return tabulate(entries, columns)


def _covered(entry: Entry) -> str:
    return f"{entry['epsilon_scope']} {wording.meaning(entry)}".strip()


def _standing(entry: Entry) -> str:
    if entry["epsilon_upper"] is None:
        return wording.MISSING
    if entry["exceeds_claim"]:
        return "CONTRADICTED"
    standing = "out of reach" if out_of_reach(entry) else "not contradicted"
    if entry["max_risk_overall"] > entry["epsilon_upper"]:
        return f"{standing}: that risk is of several equal rows"
    return standing


def attacks(entries: Sequence[Entry]) -> Grid:
    columns = [
        names("Attack", "attack"),
        numbers("Leak test p", "leak_p_value", lambda p: f"{p:.2g}"),
        numbers("Found at 1% false alarms", "tpr_at_1pct", wording.share),
        numbers("Found at 0.1% false alarms", "tpr_at_01pct", wording.share),
        _CERTIFIED,
        numbers("One-run bound", "epsilon_one_run", wording.lower),
        Column("One-run guesses right", _guesses),
    ]
    return tabulate(entries, columns)


def _guesses(entry: Entry) -> str:
    if entry["one_run_guesses"] is None:
        return wording.MISSING
    return f"{entry['one_run_correct']:,} of {entry['one_run_guesses']:,}"


def groups(entry: Entry) -> Grid:
    def size(group: Entry) -> str:
        return f"{group['users']:,}" + (" (small)" if group["users"] < SMALL_GROUP else "")

    deals = [numbers("Mean d", "mean_d"), numbers("Worst d", "min_d")]
    columns = [
        names("Group", "value"),
        names("Column", "column"),
        Column("Users", size),
        _MEAN_RISK,
        numbers("Largest risk", "max_risk"),
        _MEAN_GAIN,
        *(deals if entry["leak_detected"] else []),
    ]
    return tabulate(entry["groups"], columns)


def users(result: RankedEntry) -> Grid:
    columns = [
        names("User", "user"),
        names("Finding", "finding"),
        numbers("Certified risk", "risk_overall", wording.lower),
        *_about_rows(result),
        Column("Gain (points)", wording.gain),
        numbers("Deal d", "d"),
        numbers("Estimated risk", "risk"),
        numbers("Bound for this table", "risk_simultaneous", wording.lower),
        numbers("Bound if picked beforehand", "risk_certified", wording.lower),
        numbers("Gaussian estimate", "epsilon_gaussian"),
        numbers("Separation", "separation"),
        *personal_columns(result.users),
    ]
    rows = result.users.astype(object).where(result.users.notna(), None)
    return tabulate(rows.to_dict("records"), columns)


def _about_rows(result: RankedEntry) -> list[Column]:
    """Return the columns for users who stand for several rows, if there are any."""
    if "rows" not in result.users or not (result.users["rows"] > 1).any():
        return []
    columns = [numbers("Rows", "rows", partial(wording.number, decimals=0))]
    if result.entry["copies"] and result.entry["epsilon_upper"] is not None:
        columns.append(numbers("ε for these rows", "epsilon_for_rows", wording.upper))
    return columns


def runs(entries: Sequence[Entry]) -> Grid:
    whole = partial(wording.number, decimals=0)
    columns = [
        _SETTING,
        names("Game", "game"),
        numbers("Games", "games", whole),
        numbers("Users", "users", whole),
        Column(
            "Training rows",
            lambda entry: whole(entry.get("mean_train_size") or entry["train_size"]),
        ),
        numbers("δ", "delta", wording.text),
        numbers("Ceiling of certified risk", "certified_ceiling"),
        names("Shards", "key"),
    ]
    return tabulate(entries, columns)
