"""Each remedy against plain training.

All settings share their blocks of models. So a jackknife that drops the same blocks from both
sides gives a paired interval for a difference.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from fairgain.arrays import Floats
from fairgain.audit.census.contrasts import BLOCK
from fairgain.audit.census.together import with_interval
from fairgain.audit.defenses import Defense
from fairgain.learners.methods import PLAIN
from fairgain.learners.tasks import tolerance_of
from fairgain.report.census.remedies import FIGURES
from fairgain.shards.job import Job
from fairgain.shards.runner import Runner
from fairgain.shards.store import Store
from fairgain.studies.census.setup import Census
from fairgain.studies.screening.people import Fairness, People, Population, TrueCorrelation
from fairgain.studies.screening.screen import Screening
from fairgain.summaries import as_json

_FOLDS, _FEWEST_FOLDS = 5, 3
"""With fewer blocks, a replicate would rest on one block or on none, so there are no intervals."""
_KEPT = (
    *("dataset", "learner", "level", "level_name", "method", "defense", "key"),
    *("epsilon_upper", "epsilon_scope", "leak_detected", *FIGURES),
)


@dataclass(frozen=True)
class Screen:
    """One setting's models, and what they show under each defense."""

    job: Job
    figures: dict[str, list[float]]
    people: list[People]


def compare(
    census: Census, screens: Sequence[Screen], entries: Sequence[dict[str, Any]], runner: Runner
) -> list[dict[str, Any]]:
    """Return a row for each entry.

    Those of a learner are set against its plainest.

    The figures come from the screening alone, as confirming games are not paired.
    """
    screened = [people for screen in screens for people in screen.people]
    rows: list[dict[str, Any]] = [
        {name: (entry | estimates).get(name) for name in _KEPT}
        for entry, estimates in zip(entries, map(_estimates, screened), strict=True)
    ]
    folds = min(_FOLDS, screens[0].job.models // BLOCK)
    replicates = np.full((len(rows), folds, len(FIGURES)), np.nan)
    if folds >= _FEWEST_FOLDS:
        replicates = _replicates(census, screens, runner, folds)
    reach = stdtrit(folds - 1, 1 - census.study.audit.alpha / 2) * (folds - 1) ** 0.5
    for learner in {row["learner"] for row in rows}:
        own = [place for place, row in enumerate(rows) if row["learner"] == learner]
        plainest = max(own, key=lambda place: _plainness(rows[place]))
        for place in own:
            row, plain = rows[place], rows[plainest]
            spread = (replicates[place] - replicates[plainest]).std(axis=0)
            reaches = dict(zip(FIGURES, (reach * spread).tolist(), strict=True))
            reaches["true_correlation"] = _reach_of_rho(screened[place], screened[plainest])
            row |= {"role": _role(row, plain), **_changes(row, plain, reaches)}
            newly = newly_exposed(screened[place].table, screened[plainest].table)
            row["newly_exposed"] = None if row is plain else newly
    return rows


def newly_exposed(people: pd.DataFrame, plain: pd.DataFrame) -> int:
    """Estimate how many are exposed in one `People.table` who are not in that of plain training.

    Both rest on the same draws, so a person's two estimates err together, and only a rise in their
    chance counts. Taken as independent, a remedy that changes nothing would newly expose many.
    """
    after, before = (each.set_index("user")["exposed_chance"].fillna(0) for each in (people, plain))
    return round((after - before).clip(lower=0).sum())


def _reach_of_rho(people: People, plain: People) -> float:
    """Return half the width of the paired interval for a change in ρ, from ρ's own jackknife."""
    if people.correlations is None or plain.correlations is None:
        return np.nan
    if not all(TrueCorrelation.of(each).true_correlation_interval for each in (people, plain)):
        return np.nan
    changes = people.correlations - plain.correlations
    change, (_, high) = with_interval(changes, plain.fit.bounds.confidence)
    return high - change


def _replicates(census: Census, screens: Sequence[Screen], runner: Runner, folds: int) -> Floats:
    """Return the `FIGURES` without each fold of blocks, in the shape (entries, folds, figures)."""
    fold_of = np.arange(screens[0].job.models) // BLOCK % folds
    screening, replicates = Screening(census.prepared, census.data), []
    with runner.progress.task("compare", len(screens)) as advance:
        for screen in screens:
            found = [
                _without(screening, census, screen, runner.store, fold_of != fold)
                for fold in range(folds)
            ]
            replicates.append(np.stack(found, axis=1))
            advance(1)
    return np.concatenate(replicates)


def _estimates(people: People) -> dict[str, Any]:
    counts = Population.of(people.table, people.fit.bounds.confidence)
    return (
        as_json(counts) | as_json(Fairness.of(people.table)) | as_json(TrueCorrelation.of(people))
    )


def _without(
    screening: Screening, census: Census, screen: Screen, store: Store, kept: NDArray[np.bool_]
) -> Floats:
    """Return the `FIGURES` under each defense, from those models alone."""
    audit, defenses = census.study.audit, [each.defense for each in screen.people]
    models = pd.DataFrame(screen.figures)[kept].mean()

    def figures(people: People) -> dict[str, Any]:
        accuracy = people.defense.chance_right(models["accuracy"], census.data.training.classes)
        return dict(models) | _estimates(people) | {"accuracy": accuracy}

    tolerance = tolerance_of(screen.people[0].task, census.prepared.dataset.schema.target)
    found = screening.estimate(screen.job, store, defenses, audit, tolerance, kept)
    return np.array([[each.get(name) for name in FIGURES] for each in map(figures, found)], float)


def _plainness(row: dict[str, Any]) -> tuple[bool, bool, float]:
    epsilon = row["epsilon_upper"]
    return row["method"] in (None, PLAIN.name), row["defense"] == Defense().name, epsilon or 0


def _role(row: dict[str, Any], plain: dict[str, Any]) -> str:
    if row is plain:
        return "plain"
    if (row["method"], row["defense"]) == (plain["method"], plain["defense"]):
        return "control"
    return "remedy" if row["epsilon_upper"] or not plain["epsilon_upper"] else "not private"


def _changes(
    row: dict[str, Any], plain: dict[str, Any], reaches: dict[str, float]
) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for name, reach in reaches.items():
        known = row is not plain and row[name] is not None and plain[name] is not None
        change = changes[f"{name}_change"] = row[name] - plain[name] if known else None
        changes[f"{name}_change_interval"] = None
        if change is not None and np.isfinite(reach):
            changes[f"{name}_change_interval"] = [change - reach, change + reach]
    return changes
