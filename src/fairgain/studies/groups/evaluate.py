"""Which test rows each method's models get right. Nothing here trains."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.groups.cells import Cells
from fairgain.groups.impact import Correct
from fairgain.groups.stopping import FEWEST_ROWS, stop_on_private, stop_on_public
from fairgain.learners.fair.training import SMALLEST_USEFUL_CELL, TOO_SMALL
from fairgain.learners.methods import EARLY_STOPPING, FAIR_METHODS, PLAIN
from fairgain.privacy.guarantee import Guarantee
from fairgain.studies.groups.config import GroupsConfig
from fairgain.studies.groups.summary import TrainingFacts
from fairgain.studies.groups.trials import BestRuns, scored_rows
from fairgain.studies.prepare import Prepared, generator

_PUBLIC_GROUPS = " Which groups and intersections occur at all counts as public."


@dataclass(frozen=True)
class Tested:
    """A method's models on the test rows."""

    correct: Correct
    claim: Guarantee | None
    facts: TrainingFacts
    traces: NDArray[np.float32] | None = None
    cautions: list[str] = field(default_factory=list)
    terms: str = ""
    """What the claim's scope leaves unsaid."""


def evaluate_methods(
    prepared: Prepared, cells: Cells, trained: dict[str, BestRuns], config: GroupsConfig
) -> dict[str, Tested]:
    labels, tested = prepared.dataset.labels[scored_rows(prepared)], {}
    for method, each in trained.items():
        scores, observed, cautions = each.runs.reference_scores, each.runs.observed, []
        if method in FAIR_METHODS:  # A mixture draws its prediction, and only so is it fair.
            noise = generator(config.seed, method).gumbel(size=scores.shape)
            scores = scores + noise.astype(np.float32)
            cautions = (
                [TOO_SMALL] if observed["smallest_cell"].min() <= SMALLEST_USEFUL_CELL else []
            )
        tested[method] = Tested(
            scores.argmax(axis=2) == labels,
            prepared.claim(each.learner, config),
            TrainingFacts(each.job.key, each.learner.model_dump(), each.runs.seconds.tolist()),
            observed.get("traces"),
            cautions,
            (_PUBLIC_GROUPS if each.learner.needs_groups or method in FAIR_METHODS else ""),
        )
    if config.stops_early:
        predictions = trained[PLAIN.name].runs.observed["predictions"]
        tested[EARLY_STOPPING] = _stopped(prepared, cells, tested[PLAIN.name], predictions, config)
    return tested


def _stopped(
    prepared: Prepared, cells: Cells, whole: Tested, predictions: NDArray[Any], config: GroupsConfig
) -> Tested:
    """Return the models as early stopping leaves them.

    The claim is that of all epochs, since the choice has seen them all.
    """
    validation, claim = prepared.split.validation, whole.claim
    right = predictions == prepared.dataset.labels[np.append(validation, scored_rows(prepared))]
    of_row = np.eye(cells.count)[cells.of_row[validation]]
    hits, sizes = right[:, :, : len(validation)] @ of_row, of_row.sum(axis=0)
    groups, cautions = np.column_stack(list(cells.groups.values())).astype(float), []
    assert claim
    if epsilon := config.stop_epsilon:
        rng, terms = generator(config.seed, "stopping"), ""
        per_row = epsilon / prepared.rows_per_unit  # A pure ε adds up over a person's rows.
        epochs = [stop_on_private(each, sizes, groups, per_row, rng) for each in hits]
        claim = claim.plus(epsilon, 0, "to choose the epoch on validation rows")
    else:
        epochs = [stop_on_public(each, sizes, groups, config.stop_tolerance) for each in hits]
        terms = " The validation rows choose the epoch, and count as public."
    if unseen := int((sizes @ groups < FEWEST_ROWS).sum()):
        alone = ", so it goes by accuracy alone" if len(cells.groups) - unseen < 2 else ""
        cautions.append(
            f"The stop ignores {unseen} of {len(cells.groups)} groups, which have under "
            f"{FEWEST_ROWS} validation rows{alone}."
        )
    facts = replace(whole.facts, stopped_after=[epoch + 1 for epoch in epochs])
    correct = right[np.arange(len(epochs)), epochs, len(validation) :]
    return Tested(correct, claim, facts, None, cautions, _PUBLIC_GROUPS + terms)
