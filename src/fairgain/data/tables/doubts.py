"""Columns that are read without fault, and would still make the results mislead."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.data.schema import Numbers
from fairgain.data.tables.cells import Cells, matches
from fairgain.data.tables.columns import Column
from fairgain.data.tables.labels import Labelled
from fairgain.data.tables.text_table import Table
from fairgain.errors import CHECK

_FEWEST_ROWS, _MOST_ROWS, _BINS = 40, 4000, 32
_GIVES_AWAY = {"classes": 0.75, "numbers": 0.9}
"""The share of a label's variance. A copy of it with 5% of errors explains 0.8."""
_GIVES_AWAY_RARE, _RARE, _FEWEST_RARE = 0.96, 0.2, 30
"""An AUC. A few false alarms outnumber a rare class, and so hide a copy from the variance."""
_PERSON = re.compile(
    r"(?i)(account|client|customer|employee|member|participant|patient|person|respondent|student"
    r"|subject|user)[\W_]?(id|key|nbr|no|nr|num|number)$|^(mrn|ssn|[pu]?id)$"
)
_FEWEST_CASES = 10


def giveaways(columns: Sequence[Column], labelled: Labelled) -> Iterator[str]:
    """The columns that predict the label by themselves, on rows that they were not fitted to."""
    if (count := len(labelled.labels)) < _FEWEST_ROWS:
        return
    rows = np.random.default_rng(0).permutation(count)[:_MOST_ROWS]
    labels = labelled.labels[rows]
    targets = labels[:, None] if labelled.target else np.eye(labels.max() + 1)[labels]
    limit = _GIVES_AWAY["numbers" if labelled.target else "classes"]
    for column, values in columns:
        if isinstance(values, Cells):
            continue
        bins = _binned(values[rows], isinstance(column, Numbers))
        if (explained := _explained(bins, targets)) >= limit:
            finding = f"explains {explained:.0%} of the label"
        elif not labelled.target and (auc := _auc_of_rarest(bins, labels)) >= _GIVES_AWAY_RARE:
            finding = f"finds the rarest class with an AUC of {auc:.2f}"
        else:
            continue
        yield (
            f"{CHECK}column {column.name!r}: alone it {finding}. If it is known only after the "
            "outcome, leave it out with --ignore, or the model will look better and safer than it "
            "is"
        )


def _binned(values: Floats, are_numbers: bool) -> NDArray[np.int64]:
    """Gaps have a bin of their own."""
    if are_numbers and len(np.unique(values)) > (bins := min(_BINS, len(values) // 8)):
        values = np.ceil(pd.Series(values).rank(pct=True).to_numpy() * bins)
    return np.unique(values, return_inverse=True)[1]


def _explained(bins: NDArray[np.int64], targets: Floats) -> float:
    """Each row is predicted by the mean of the others in its bin."""
    targets = targets - targets.mean(axis=0)
    sums = np.zeros((bins.max() + 1, targets.shape[1]))
    np.add.at(sums, bins, targets)
    predicted = (sums[bins] - targets) / np.maximum(np.bincount(bins)[bins, None] - 1, 1)
    total = np.square(targets).sum()
    return float(1 - np.square(targets - predicted).sum() / total) if total else 0.0


def _auc_of_rarest(bins: NDArray[np.int64], labels: NDArray[np.int64]) -> float:
    """Of two classes, if one is rare. Each half of the rows is predicted from the other."""
    rare = labels == np.bincount(labels).argmin()
    if labels.max() != 1 or not _FEWEST_RARE <= rare.sum() <= _RARE * len(rare):
        return 0.0
    half, score = np.arange(len(bins)) % 2 == 0, np.zeros(len(bins))
    for fitted in (half, ~half):
        means = pd.Series(rare[fitted]).groupby(bins[fitted]).mean()
        score[~fitted] = means.reindex(bins[~fitted], fill_value=rare.mean())
    ranks = pd.Series(score).rank().to_numpy()
    return float((ranks[rare].mean() - (rare.sum() + 1) / 2) / (~rare).sum())


def identifiers(
    table: Table, columns: Sequence[Column], candidates: Sequence[str], stated: Collection[str]
) -> Iterator[str]:
    """`candidates` may name people. The user has said what the `stated` columns are."""
    kinds = {column.name: column.kind for column, _ in columns}
    for name in table.columns:
        if name in stated or not (name in candidates or name in kinds):
            continue
        head = Cells.of(name, table.columns[name][: 25 * _MOST_ROWS])
        values, rows = int(head.filled.sum()), int(head.counts[head.filled].sum())
        named = _PERSON.search(name) or (kinds.get(name) == "numeric" and _are_serials(head, 7))
        if name in candidates and named and rows / 100 < values < rows and values > 2:
            read = ", and it is read as a quantity" if kinds.get(name) == "numeric" else ""
            yield (
                f"{CHECK}column {name!r}: it looks like a person's number that repeats{read}. If "
                "so, name it with --user; a person's other rows hide their risk"
            )
        elif (
            _FEWEST_CASES <= rows < len(head.codes) / 2
            and values >= 0.9 * rows
            and (kinds.get(name) == "categorical" or (name in kinds and _are_serials(head, 5)))
        ):
            yield (
                f"{CHECK}column {name!r}: it is mostly empty, and the rest look like case numbers, "
                "which single people out and may tell the outcome. If so, --ignore it"
            )


def _are_serials(cells: Cells, digits: int) -> bool:
    """Whole numbers that are long, and neither dates nor round as amounts often are."""
    whole, dates, rounded = (
        cells.share(matches(cells.values, rf"^{pattern}(\.0+)?$"))
        for pattern in (rf"\d{{{digits},}}", r"(19|20)\d\d[01]\d[0-3]\d", r"\d*0")
    )
    return whole >= 0.99 and dates < 0.99 and rounded <= 0.3
