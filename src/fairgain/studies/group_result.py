"""From the runs of a group audit to its result. Nothing here trains."""

from dataclasses import astuple, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.groups.cells import Cells
from fairgain.groups.discrimination import measure_gap
from fairgain.groups.impact import (
    Correct,
    poor_get_poorer,
    positive_rates,
    privacy_cost,
    rank_correlation,
)
from fairgain.groups.stopping import FEWEST_ROWS, stop_on_private, stop_on_public
from fairgain.learners.fair.sample import COMPARED_LABELS
from fairgain.learners.fair.training import SMALLEST_USEFUL_CELL, TOO_SMALL
from fairgain.privacy.guarantee import NO_GUARANTEE, Guarantee
from fairgain.studies.group_runs import Trained, scored_rows
from fairgain.studies.group_settings import EARLY_STOPPING, FAIR_METHODS, GroupSettings
from fairgain.studies.prepare import Prepared, generator
from fairgain.studies.study import Study

_SMALL_GROUP = 50
"""People among the test rows."""
_PUBLIC_GROUPS = " Which groups and intersections occur at all counts as public."


@dataclass(frozen=True)
class GroupResult:
    """What a group audit found. It is computed from raw data and is not differentially private."""

    summary: dict[str, Any]
    """The content of summary.json."""

    @property
    def groups(self) -> pd.DataFrame:
        """A row for each method and group, as in groups.csv."""
        return _by_group(self.summary["results"], "method")

    @property
    def sweeps(self) -> pd.DataFrame:
        """A row for each swept value, method and group, as in sweeps.csv."""
        return _by_group(
            self.summary["sweeps"],
            "setting",
            "value",
            "method",
            "epsilon_upper",
            "equal_opportunity_gap",
        )


def _by_group(entries: list[dict[str, Any]], *names: str) -> pd.DataFrame:
    return pd.DataFrame(
        {name: entry[name] for name in names}
        | {"group": title}
        | {key: value for key, value in group.items() if not key.endswith("_by_epoch")}
        for entry in entries
        for title, group in entry["groups"].items()
    )


@dataclass(frozen=True)
class Tested:
    """A method's models on the test rows."""

    correct: Correct
    claim: Guarantee | None
    facts: dict[str, Any]
    traces: NDArray[np.float32] | None = None
    cautions: list[str] = field(default_factory=list)
    terms: str = ""
    """What the claim's scope leaves unsaid."""


def evaluate_methods(
    prepared: Prepared,
    cells: Cells,
    trained: dict[str, Trained],
    study: Study,
    settings: GroupSettings,
) -> dict[str, Tested]:
    labels, tested = prepared.dataset.labels[scored_rows(prepared)], {}
    for method, each in trained.items():
        scores, observed, cautions = each.runs.reference_scores, each.runs.observed, []
        if method in FAIR_METHODS:  # A mixture draws its prediction, and only so is it fair.
            noise = generator(study.seed, method).gumbel(size=scores.shape)
            scores = scores + noise.astype(np.float32)
            cautions = [TOO_SMALL] * int(observed["smallest_cell"].min() <= SMALLEST_USEFUL_CELL)
        tested[method] = Tested(
            scores.argmax(axis=2) == labels,
            each.learner.guarantee(len(prepared.split.base), study.audit.delta),
            {"key": each.job.key, "settings": each.learner.model_dump()},
            observed.get("traces"),
            cautions,
            _PUBLIC_GROUPS * (method not in ("dpsgd", "global-adapt")),
        )
    if settings.stops_early:
        predictions = trained["dpsgd"].runs.observed["predictions"]
        tested[EARLY_STOPPING] = _stopped(
            prepared, cells, tested["dpsgd"], predictions, settings, study.seed
        )
    return tested


def _stopped(
    prepared: Prepared,
    cells: Cells,
    whole: Tested,
    predictions: NDArray[Any],
    settings: GroupSettings,
    seed: int,
) -> Tested:
    """The claim is that of all epochs, since the choice has seen them all."""
    validation, claim = prepared.split.validation, whole.claim
    right = predictions == prepared.dataset.labels[np.append(validation, scored_rows(prepared))]
    of_row = np.eye(cells.count)[cells.of_row[validation]]
    hits, sizes = right[:, :, : len(validation)] @ of_row, of_row.sum(axis=0)
    groups, cautions = np.column_stack(list(cells.groups.values())).astype(float), []
    assert claim
    if epsilon := settings.stop_epsilon:
        rng, terms = generator(seed, "stopping"), ""
        epochs = [stop_on_private(each, sizes, groups, epsilon, rng) for each in hits]
        method = f"{claim.method}, plus ε = {epsilon:g} to choose the epoch on validation rows"
        claim = replace(claim, epsilon=claim.epsilon + epsilon, method=method)
    else:
        epochs = [stop_on_public(each, sizes, groups, settings.stop_tolerance) for each in hits]
        terms = " The validation rows choose the epoch, and count as public."
    if unseen := int((sizes @ groups < FEWEST_ROWS).sum()):
        alone = ", so it goes by accuracy alone" * (len(cells.groups) - unseen < 2)
        cautions.append(
            f"The stop ignores {unseen} of {len(cells.groups)} groups, which have under "
            f"{FEWEST_ROWS} validation rows{alone}."
        )
    facts = whole.facts | {"stopped_after": [epoch + 1 for epoch in epochs]}
    correct = right[np.arange(len(epochs)), epochs, len(validation) :]
    return Tested(correct, claim, facts, None, cautions, _PUBLIC_GROUPS + terms)


def describe_methods(
    prepared: Prepared, cells: Cells, tested: dict[str, Tested], study: Study
) -> list[dict[str, Any]]:
    """A group without test rows is left out."""
    rows, base, audit = scored_rows(prepared), prepared.split.base, study.audit
    labels, binary = prepared.dataset.labels[rows], len(prepared.dataset.classes) == 2
    entries = []
    for method, each in tested.items():
        groups, finest = {}, {}
        for name, own_cells in cells.groups.items():
            if not (own := own_cells[cells.of_row[rows]]).any():
                continue
            pair = tested["non-private"].correct[:, own], each.correct[:, own]
            people = np.asarray(prepared.dataset.users[rows[own]])
            tpr, fpr = positive_rates(pair[1], labels[own]) if binary else (None, None)
            groups[name] = {
                "size": int(own.sum()),
                "train_size": int(own_cells[cells.of_row[base]].sum()),
                "small": len(np.unique(people)) < _SMALL_GROUP,
                **_accuracy(pair, people, method, audit.confidence),
                "true_positive_rate": tpr,
                "false_positive_rate": fpr,
                **_gradients(each.traces, own_cells),
            }
            if own_cells.sum() == 1:  # Overlapping groups would count their records twice.
                finest[own_cells.argmax()] = groups[name], pair
        costs = [group["privacy_cost"] for group in groups.values()]
        sure = [group["privacy_cost"] for group in groups.values() if not group["small"]]
        scope = each.claim.scope(len(base)) + each.terms if each.claim else NO_GUARANTEE
        entries.append(
            {
                "method": method,
                "epsilon_upper": each.claim and each.claim.epsilon,
                "epsilon_scope": scope,
                "cautions": each.cautions,
                "delta": audit.delta,
                "confidence": audit.confidence,
                "runs": len(each.correct),
                "train_size": len(base),
                **each.facts,
                "accuracy": float(each.correct.mean()),
                "accuracy_by_run": each.correct.mean(axis=1).tolist(),
                "gap": max(costs) - min(costs),
                "gap_without_small": max(sure) - min(sure) if len(sure) > 1 else None,
                "cost_against_accuracy": poor_get_poorer([pair for _, pair in finest.values()]),
                "cost_against_size": rank_correlation(
                    [group["train_size"] for group, _ in finest.values()],
                    [group["privacy_cost"] for group, _ in finest.values()],
                ),
                **_discrimination(prepared, each.correct, audit.confidence),
                "groups": groups,
            }
        )
    return entries


def _discrimination(prepared: Prepared, correct: Correct, confidence: float) -> dict[str, Any]:
    """Between the two values of the first group column: means of each run's gap and interval."""
    rows, dataset = scored_rows(prepared), prepared.dataset
    found: dict[str, Any] = {}
    values, groups = np.unique(next(iter(dataset.groups.values())), return_inverse=True)
    labels, applies = dataset.labels[rows], len(values) == len(dataset.classes) == 2
    for criterion in COMPARED_LABELS:
        runs = [
            astuple(gap)
            for positive in (correct == labels if applies else ())
            if (gap := measure_gap(labels, 1.0 * positive, groups[rows], criterion, confidence))
        ]
        gap, *interval = np.mean(runs, axis=0).tolist() if runs else [None]
        name = f"{criterion.replace('-', '_')}_gap"
        found |= {name: gap, f"{name}_interval": interval or None}
    return found


def _accuracy(
    pair: tuple[Correct, Correct], people: NDArray[np.str_], method: str, confidence: float
) -> dict[str, Any]:
    cost, interval = (
        (0.0, None) if method == "non-private" else privacy_cost(*pair, confidence, people)
    )
    low, high = interval or (None, None)
    return {
        "accuracy": float(pair[1].mean()),
        "privacy_cost": cost,
        "privacy_cost_low": low,
        "privacy_cost_high": high,
    }


def _gradients(traces: NDArray[np.float32] | None, cells: NDArray[np.bool_]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    trace = np.empty((0, 3)) if traces is None else traces[:, :, cells].sum(axis=(0, 2))
    drawn, norms, clipped = trace.astype(float).T.tolist()
    for name, sums in (("gradient_norm", norms), ("share_clipped", clipped)):
        found[name] = sum(sums) / sum(drawn) if sum(drawn) else None
        found[f"{name}_by_epoch"] = [a / n if n else None for a, n in zip(sums, drawn, strict=True)]
    return found
