"""Whatever a schema leaves open, chosen privately: types, the task, classes, ranges and categories.

Each decision here is a function of the header, the options and counts with noise, and of nothing
else.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fairgain.data.config import Roles
from fairgain.data.limits import MAX_CATEGORIES, MAX_CLASSES
from fairgain.data.schema import LARGEST, Categories, Declared, Encoded, Numbers, Target
from fairgain.data.tables.categories import gaps, keys_of, places, whole
from fairgain.data.tables.cells import TEXT, Cells
from fairgain.data.tables.columns import ID_NAME, text_for
from fairgain.data.tables.features import numbers_alone
from fairgain.data.tables.kinds import Kind, kinds_of
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError
from fairgain.privacy.histograms import Noise
from fairgain.privacy.ranges import private_range
from fairgain.release.ledger import Ledger

_TYPES, _CLASSES, _VALUES = 0.15, 0.25, 0.6
"""Their shares of μ². One column's classes cost little, and a model that lacks one is useless."""
_FAILURE = 1 / 8
"""The share of δ for each of the two stages that have a threshold."""
_NUMBERS_WEIGHT, _TARGET_WEIGHT = 2, 6
"""A range's share of the values' budget, where a list of categories has 1."""
_CLEAR = 4
"""A noisy count is taken to be above 0 from so many deviations on."""
_LEAST_SHARE, _MOST_SHARE, _WANTED_THRESHOLD = 0.1, 0.4, 1 / 8
_DECLARE = (
    "Declare what is public in a --schema, which `fairgain inspect --write-schema` drafts; or add "
    "--public-values if all of the table's ranges, categories and classes are"
)
_NUMBERS = [Kind.NUMBER, Kind.POINT, Kind.COMMA, Kind.PADDED]
_DATES = [Kind.DATE, Kind.DMY, Kind.MDY, Kind.DMY_OR_MDY]


def default_mu(whole_mu: float, units: float, columns: int) -> float:
    """Return the schema's part of a budget, for a table of about so many `units` at their cap.

    It aims at keeping the values that an eighth of the rows share, so a small table spends more.
    """
    threshold_at_one = 5 * (1.5 * max(columns, 1) / _VALUES) ** 0.5
    wanted = threshold_at_one / (_WANTED_THRESHOLD * units)
    return float(np.clip(wanted, whole_mu * _LEAST_SHARE**0.5, whole_mu * _MOST_SHARE**0.5))


@dataclass(frozen=True)
class Open:
    """What is still to be chosen, by the table's own names."""

    label: str | None
    columns: dict[str, str | None]
    """With the type that the user stated, if any."""
    groups: list[str]
    literal: frozenset[str]
    """The columns in which a word such as NA is a value."""
    needs_ranges: bool = True
    """Whether the learner takes its numbers scaled. The label's range is always chosen."""

    def __bool__(self) -> bool:
        return bool(self.label or self.columns or self.groups)


def complete_schema(
    table: Table, declared: Declared, left: Open, options: Roles, ledger: Ledger, mu: float
) -> Declared:
    """Return the schema with nothing open, for a Gaussian budget of `mu` at most.

    A column in which nothing is common is left out.
    """
    forms = _forms(table, left, options, ledger, mu * _TYPES**0.5)
    classes, target = declared.classes, declared.encoding.target
    of_words = (n for n, kind in left.columns.items() if kind != "text" and n not in forms)
    listed = list(dict.fromkeys([*left.groups, *of_words]))
    ranged = {name: _NUMBERS_WEIGHT for name in left.columns if name in forms and left.needs_ranges}
    if left.label and options.task != "regression":
        noise = ledger.read("the classes", mu * _CLASSES**0.5, _FAILURE * ledger.delta)
        may_regress = left.label in forms
        classes = _classes(table.cells(left.label), left.label in left.literal, may_regress, noise)
    if left.label and not classes:
        ranged[left.label] = _TARGET_WEIGHT
    noises = []
    # The types were chosen privately, so they must not decide whether this is spent.
    settled = ("text",) if left.needs_ranges else ("text", "numeric", "date")
    may_list = left.groups or any(kind not in settled for kind in left.columns.values())
    if may_list or (left.label and options.task != "classification"):
        noise = ledger.read("the ranges and categories", mu * _VALUES**0.5, _FAILURE * ledger.delta)
        noises = noise.split([*ranged.values(), *[1] * len(listed)])
    of_ranges = dict(zip(ranged, noises, strict=False))
    ranges = {
        name: _ranged(table, forms[name], noise, is_label=name == left.label)
        for name, noise in of_ranges.items()
    }
    lists = {
        name: _values(table.cells(name), name in left.literal, noise)
        for name, noise in zip(listed, noises[len(ranged) :], strict=True)
    }

    if left.label and not classes:
        if not (found := ranges[left.label]):
            raise _too_little(f"no range of {left.label!r}", of_ranges[left.label])
        target = Target(**found.model_dump(exclude={"marks_missing"}))
    chosen: list[Encoded | None] = []
    for name, kind in left.columns.items():
        if kind == "text":
            chosen.append(text_for(name, options))
        elif name in forms:
            chosen.append(ranges[name] if left.needs_ranges else _as_it_is(forms[name]))
        elif any(lists[name]):
            chosen.append(Categories(name=name, values=lists[name]))
    columns = (*declared.encoding.columns, *filter(None, chosen))
    if not (columns or options.picture):
        if not left.columns:
            raise InputError("the table has no column to learn from")
        raise _too_little("no column", min(noises, key=lambda each: each.mu))
    return Declared(
        encoding=declared.encoding.model_copy(update={"columns": columns, "target": target}),
        label=left.label or declared.label,
        classes=classes,
        groups=declared.groups | {name: lists[name] for name in left.groups},
    )


def image_classes(names: list[str], ledger: Ledger, mu: float) -> tuple[str, ...]:
    """Return the classes that many images have."""
    noise = ledger.read("the classes", mu, 2 * _FAILURE * ledger.delta)
    if len(classes := tuple(noise.common(Counter(names)))) < 2:
        raise _too_little("no two classes", noise)
    return classes


def _forms(
    table: Table, left: Open, options: Roles, ledger: Ledger, mu: float
) -> dict[str, Numbers]:
    """Return the columns that hold numbers or dates, each with its spelling but no range yet."""
    stated = {
        name: kind
        for name, kind in left.columns.items()
        if kind in ("numeric", "date") or not (kind or _is_named_as_codes(table, name))
    }
    if left.label and options.task == "regression":
        stated[left.label] = "numeric"
    elif left.label and not options.task and left.label not in left.literal:
        stated[left.label] = None
    if not stated:
        return {}
    noises = ledger.read("the types", mu).split([1] * len(stated))
    forms = {
        name: _form(table, name, kind, options, noise)
        for (name, kind), noise in zip(stated.items(), noises, strict=True)
    }
    return {
        name: form
        for name, form in forms.items()
        if form and not (name == left.label and form.date_order)
    }


def _is_named_as_codes(table: Table, name: str) -> bool:
    return name in table.nominal or bool(ID_NAME.search(name))


def _form(
    table: Table, name: str, kind: str | None, options: Roles, noise: Noise
) -> Numbers | None:
    """Return how the column spells its numbers or dates, or None if it holds categories."""
    counts = noise.added_to(np.bincount(kinds_of(table.cells(name)), minlength=len(Kind)))
    numbers, dates, clear = counts[_NUMBERS].sum(), counts[_DATES].sum(), _CLEAR * noise.deviation
    if kind is None:
        are_codes = counts[Kind.PADDED] > max(clear, 0.01 * numbers)
        if are_codes or max(numbers, dates) < max(counts[Kind.WORD], clear):
            return None
        kind = "numeric" if numbers > dates else "date"
    form = Numbers(name=name, low=0, high=1, marks_missing=True)
    if kind == "numeric":
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        usual = "," if table.separator == ";" else "."
        shown = "," if counts[Kind.COMMA] > counts[Kind.POINT] else "."
        decimal = shown if counts[[Kind.POINT, Kind.COMMA]].max() > clear else usual
        return form.model_copy(update={"decimal": options.decimal or decimal})
    is_shown = counts[[Kind.DMY, Kind.MDY]].max() > clear
    if not (options.date_order or is_shown) and counts[Kind.DMY_OR_MDY] > clear:
        raise InputError(
            f"too few dates of column {name!r} show whether the day or the month comes first; say "
            "which with --date-order dmy or --date-order mdy"
        )
    order = "mdy" if is_shown and counts[Kind.MDY] > counts[Kind.DMY] else "dmy"
    is_assumed = not (options.date_order or is_shown)
    return form.model_copy(
        update={"date_order": options.date_order or order, "order_assumed": is_assumed}
    )


def _classes(cells: Cells, literal: bool, may_regress: bool, noise: Noise) -> tuple[str, ...]:
    """Return the common classes, or none if the label's numbers are better read as quantities."""
    of_rest = None
    if may_regress:
        noise, of_rest = noise.split([3, 1])
    counts = {value: n for value, n in _common_values(cells, literal, noise).items() if value}
    if of_rest:
        unlisted = (places(cells, tuple(counts)) < 0) & cells.filled[cells.codes]
        rest = of_rest.added_to(unlisted.sum())
        many = max(_CLEAR * of_rest.deviation, 0.1 * sum(counts.values()))
        if rest > many or len(counts) > MAX_CLASSES:
            return ()
    if len(counts) > MAX_CLASSES:
        raise InputError(f"label column {cells.name!r} has over {MAX_CLASSES} classes")
    if len(counts) < 2:
        other = "; for a quantity, add --task regression" if may_regress else ""
        raise _too_little(f"no two classes of {cells.name!r}", noise, other)
    return tuple(counts)


def _values(cells: Cells, literal: bool, noise: Noise) -> tuple[str, ...]:
    counts = _common_values(cells, literal, noise)
    kept = set(sorted(counts, key=counts.__getitem__)[-MAX_CATEGORIES:])
    return tuple(value for value in counts if value in kept)


def _common_values(cells: Cells, literal: bool, noise: Noise) -> dict[str, float]:
    """Return the common values with their noisy counts, each in its commonest spelling.

    Spellings are counted apart, as joining them first would let a rare one name the category.
    """
    counts = Counter[str]()
    spelled = whole(cells.values).to_pylist()
    for value, gap, count in zip(spelled, gaps(cells.values, literal), cells.counts, strict=True):
        counts["" if gap else value] += int(count)
    noisy = noise.common(counts)
    ordered = sorted(noisy, key=noisy.__getitem__)
    by_key = dict(zip(keys_of(pa.array(ordered, TEXT)), ordered, strict=True))
    return {by_key[key]: noisy[by_key[key]] for key in sorted(by_key)}


def _as_it_is(form: Numbers) -> Numbers:
    return form.model_copy(update={"is_scaled": False, "low": -LARGEST, "high": LARGEST})


def _ranged(table: Table, form: Numbers, noise: Noise, *, is_label: bool) -> Numbers | None:
    """Return the column with its range. No answer can lie beyond a label's, so that is wider."""
    ends = private_range(numbers_alone(table.cells(form.name), form), noise, with_tails=is_label)
    return ends and form.model_copy(update={"low": ends[0], "high": ends[1]})


def _too_little(what: str, noise: Noise, other: str = "") -> InputError:
    return InputError(
        f"{what} can be chosen privately: at this ε a value needs about {noise.threshold:,.0f} "
        f"rows. {_DECLARE}; or raise ε{other}"
    )
