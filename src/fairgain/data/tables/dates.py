"""Dates, perhaps with a time of day, as days since 1970."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairgain.data.tables.cells import Cells, matches, rewrite
from fairgain.errors import InputError

_DATE = (
    r"(?i)^(?P<day>(?:\d{1,4}|[a-z]{3,9})[./ -]+(?:\d\d?|[a-z]{3,9})[./, -]+\d{1,4})"
    r"(?:[t, ]+(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?$"
)
_CERTAIN = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d %b %y")
_ORDERS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}
_DAY = 86_400


def look_like_dates(cells: Cells) -> bool:
    return cells.share(matches(cells.values, _DATE)) > 0.9


def read_dates(cells: Cells, order: str | None) -> tuple[NDArray[np.float64], str]:
    """The days of each value, NaN where it is no date, and the order that reads most of them."""
    text = cells.values
    if matches(text, r"^(\d{8}|\d{4}-\d\d)$").any():
        text = rewrite(text, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
        text = rewrite(text, r"^(\d{4}-\d\d)$", r"\1-01")
    parts = pc.extract_regex(text, _DATE)
    day = pc.struct_field(parts, "day").fill_null("").dictionary_encode()
    spelled = rewrite(day.dictionary, "[./, -]+", " ").to_pandas()
    days = {each: _days(spelled, each)[day.indices] for each in ([order] if order else _ORDERS)}
    best = max(days, key=lambda each: np.isfinite(days[each]).sum())
    # A year of two digits hardly ever comes first, so that reading is no rival.
    if not order and best == "dmy" and (np.isnan(days["dmy"]) == np.isnan(days["mdy"])).all():
        differ = np.abs(days["dmy"] - days["mdy"]) > 0
        if differ.any():
            raise InputError(
                f"column {cells.name!r} has {cells.first(differ)}, where the day or the month may "
                "come first; say which with --date-order dmy or --date-order mdy"
            )
    return days[best] + _seconds(parts) / _DAY, best


def _days(spelled: pd.Series, order: str) -> NDArray[np.float64]:
    days = np.full(len(spelled), np.nan)
    filled, has_year = (spelled != "").to_numpy(bool), spelled.str.contains(r"\d{4}").to_numpy(bool)
    for form in (*_CERTAIN, *_ORDERS[order]):
        if (left := filled & np.isnan(days) & (has_year == ("%Y" in form))).any():
            dates = pd.to_datetime(spelled[left], format=form, errors="coerce").to_numpy("M8[D]")
            days[left] = np.where(np.isnat(dates), np.nan, dates.astype(np.int64))
    return days


def _seconds(parts: pa.StructArray) -> NDArray[np.float64]:
    """Since midnight in UTC. A time without a zone counts as UTC."""

    def text(name: str) -> pa.Array:
        return pc.struct_field(parts, name).fill_null("")

    def number(name: str) -> NDArray[np.float64]:
        return np.asarray(pc.utf8_lpad(text(name), 1, "0").cast(pa.float64()))

    hour, half = number("hour"), text("half")
    hour = np.where(matches(half, "."), hour % 12 + 12 * matches(half, "(?i)p"), hour)
    zone = np.where(matches(text("sign"), "-"), -1, 1) * (60 * number("hours") + number("minutes"))
    return 60 * (60 * hour + number("minute") - zone) + number("second")
