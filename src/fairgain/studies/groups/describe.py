"""Measuring what each group pays under each method."""

from dataclasses import astuple

import numpy as np
from numpy.typing import NDArray

from fairgain.audit.config import Bounds
from fairgain.groups.cells import Cells
from fairgain.groups.discrimination import measure_gap
from fairgain.groups.impact import (
    Correct,
    poor_get_poorer,
    positive_rates,
    privacy_cost,
    rank_correlation,
)
from fairgain.learners.methods import NON_PRIVATE
from fairgain.privacy.guarantee import NO_GUARANTEE, Claimed
from fairgain.studies.groups.evaluate import Tested
from fairgain.studies.groups.summary import Discrimination, Gradients, GroupFigures, MethodEntry
from fairgain.studies.groups.trials import scored_rows
from fairgain.studies.prepare import Prepared

_SMALL_GROUP = 50
"""People among the test rows."""


def describe_methods(
    prepared: Prepared, cells: Cells, tested: dict[str, Tested], audit: Bounds
) -> list[MethodEntry]:
    """Return an entry for each method. A group without test rows is left out."""
    rows, base = scored_rows(prepared), prepared.split.base
    labels, binary = prepared.dataset.labels[rows], len(prepared.dataset.classes) == 2
    entries = []
    for method, each in tested.items():
        groups, finest = {}, {}
        for name, own_cells in cells.groups.items():
            if not (own := own_cells[cells.of_row[rows]]).any():
                continue
            pair = tested[NON_PRIVATE.name].correct[:, own], each.correct[:, own]
            people = np.asarray(prepared.dataset.users[rows[own]])
            tpr, fpr = positive_rates(pair[1], labels[own]) if binary else (None, None)
            cost, interval = 0.0, None
            if method != NON_PRIVATE.name:
                cost, interval = privacy_cost(*pair, audit.confidence, people)
            low, high = interval or (None, None)
            groups[name] = GroupFigures(
                size=int(own.sum()),
                train_size=int(own_cells[cells.of_row[base]].sum()),
                small=len(np.unique(people)) < _SMALL_GROUP,
                accuracy=float(pair[1].mean()),
                privacy_cost=cost,
                privacy_cost_low=low,
                privacy_cost_high=high,
                true_positive_rate=tpr,
                false_positive_rate=fpr,
                gradients=_gradients(each.traces, own_cells),
            )
            if own_cells.sum() == 1:  # Overlapping groups would count their records twice.
                finest[own_cells.argmax()] = groups[name], pair
        costs = [group.privacy_cost for group in groups.values()]
        sure = [group.privacy_cost for group in groups.values() if not group.small]
        scope = each.claim.scope(len(base)) + each.terms if each.claim else NO_GUARANTEE
        entries.append(
            MethodEntry(
                method=method,
                claimed=Claimed.of(each.claim),
                epsilon_unit=prepared.unit if each.claim else None,
                epsilon_scope=scope,
                cautions=each.cautions,
                delta=audit.delta,
                confidence=audit.confidence,
                runs=len(each.correct),
                train_size=len(base),
                training=each.facts,
                accuracy=float(each.correct.mean()),
                accuracy_by_run=each.correct.mean(axis=1).tolist(),
                gap=max(costs) - min(costs),
                gap_without_small=max(sure) - min(sure) if len(sure) > 1 else None,
                cost_against_accuracy=poor_get_poorer([pair for _, pair in finest.values()]),
                cost_against_size=rank_correlation(
                    [group.train_size for group, _ in finest.values()],
                    [group.privacy_cost for group, _ in finest.values()],
                ),
                discrimination=_discrimination(prepared, each.correct, audit.confidence),
                groups=groups,
            )
        )
    return entries


def _compared(prepared: Prepared) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Return each test row's value of the first group column, and whether that value counts.

    Of more than two, the small ones do not: their rates are mostly chance, and would decide the
    gap.
    """
    rows, dataset = scored_rows(prepared), prepared.dataset
    values, groups = np.unique(next(iter(dataset.groups.values()))[rows], return_inverse=True)
    people = np.array(
        [len(np.unique(dataset.users[rows[groups == n]])) for n in range(len(values))]
    )
    least = min(_SMALL_GROUP, np.sort(people)[-2:][0])
    return groups, (people >= least)[groups]


def about_gaps(prepared: Prepared, entry: MethodEntry) -> list[str]:
    """Return why the gaps in rates lack some groups, or are missing."""
    (groups, compared), name = _compared(prepared), next(iter(prepared.dataset.groups))
    gaps = "The equal-opportunity and equalised-odds gaps"
    if len(prepared.dataset.classes) != 2:
        return [f"{gaps} need a label with two classes"]
    if entry.discrimination.equalised_odds_gap is None:
        return [f"{gaps} need two values of {name!r} with test rows of the compared classes"]
    if aside := len(np.unique(groups[~compared])):
        return [f"{gaps} leave out {aside:,} small group(s) of {name!r}"]
    return []


def _discrimination(prepared: Prepared, correct: Correct, confidence: float) -> Discrimination:
    rows, dataset = scored_rows(prepared), prepared.dataset
    groups, compared = _compared(prepared)
    rows, correct, groups = rows[compared], correct[:, compared], groups[compared]
    labels, applies = dataset.labels[rows], len(dataset.classes) == 2
    people = np.asarray(dataset.users[rows])

    def mean_gap(criterion: str) -> tuple[float | None, list[float] | None]:
        runs = [
            astuple(gap)
            for positive in (correct == labels if applies else ())
            if (gap := measure_gap(labels, 1.0 * positive, groups, criterion, confidence, people))
        ]
        if not runs:
            return None, None
        mean, *interval = np.mean(runs, axis=0).tolist()
        return mean, interval

    return Discrimination(*mean_gap("equal-opportunity"), *mean_gap("equalised-odds"))


def _gradients(traces: NDArray[np.float32] | None, cells: NDArray[np.bool_]) -> Gradients:
    trace = np.empty((0, 3)) if traces is None else traces[:, :, cells].sum(axis=(0, 2))
    drawn, norms, clipped = trace.astype(float).T.tolist()

    def overall(sums: list[float]) -> float | None:
        return sum(sums) / sum(drawn) if sum(drawn) else None

    def by_epoch(sums: list[float]) -> list[float | None]:
        return [total / count if count else None for total, count in zip(sums, drawn, strict=True)]

    return Gradients(overall(norms), by_epoch(norms), overall(clipped), by_epoch(clipped))
