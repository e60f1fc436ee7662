"""From the runs of a group audit to its result. Nothing here trains."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.audit.settings import AuditSettings
from fairgain.groups.cells import Cells
from fairgain.groups.impact import (
    Correct,
    poor_get_poorer,
    positive_rates,
    privacy_cost,
    rank_correlation,
)
from fairgain.privacy.guarantee import NO_GUARANTEE
from fairgain.studies.group_runs import Trained, scored_rows
from fairgain.studies.prepare import Prepared

_SMALL_GROUP = 50
"""Test rows."""


@dataclass(frozen=True)
class GroupResult:
    """What a group audit found. It is computed from raw data and is not differentially private."""

    summary: dict[str, Any]
    """The content of summary.json."""

    @property
    def groups(self) -> pd.DataFrame:
        """A row for each method and group, as in groups.csv."""
        return pd.DataFrame(
            {"method": entry["method"], "group": name}
            | {key: value for key, value in group.items() if not key.endswith("_by_epoch")}
            for entry in self.summary["results"]
            for name, group in entry["groups"].items()
        )


def describe_methods(
    prepared: Prepared, cells: Cells, trained: dict[str, Trained], audit: AuditSettings
) -> list[dict[str, Any]]:
    """A group without test rows is left out."""
    rows, base = scored_rows(prepared), prepared.split.base
    labels, binary = prepared.dataset.labels[rows], len(prepared.dataset.classes) == 2
    correct = {
        m: each.runs.reference_scores.argmax(axis=2) == labels for m, each in trained.items()
    }
    entries = []
    for method, each in trained.items():
        groups, finest = {}, {}
        for name, own_cells in cells.groups.items():
            if not (own := own_cells[cells.of_row[rows]]).any():
                continue
            pair = correct["non-private"][:, own], correct[method][:, own]
            tpr, fpr = positive_rates(pair[1], labels[own]) if binary else (None, None)
            groups[name] = {
                "size": int(own.sum()),
                "train_size": int(own_cells[cells.of_row[base]].sum()),
                "small": bool(own.sum() < _SMALL_GROUP),
                **_accuracy(pair, method, audit.confidence),
                "true_positive_rate": tpr,
                "false_positive_rate": fpr,
                **_gradients(each.runs.observed["traces"][:, :, own_cells].sum(axis=(0, 2))),
            }
            if own_cells.sum() == 1:  # Overlapping groups would count their records twice.
                finest[own_cells.argmax()] = groups[name], pair
        claim = each.learner.guarantee(len(base), audit.delta)
        costs = [group["privacy_cost"] for group in groups.values()]
        sure = [group["privacy_cost"] for group in groups.values() if not group["small"]]
        entries.append(
            {
                "method": method,
                "epsilon_upper": claim and claim.epsilon,
                "epsilon_scope": claim.scope(len(base)) if claim else NO_GUARANTEE,
                "delta": audit.delta,
                "confidence": audit.confidence,
                "runs": len(each.runs.seed),
                "key": each.job.key,
                "settings": each.learner.model_dump(),
                "accuracy": float(correct[method].mean()),
                "gap": max(costs) - min(costs),
                "gap_without_small": max(sure) - min(sure) if len(sure) > 1 else None,
                "cost_against_accuracy": poor_get_poorer([pair for _, pair in finest.values()]),
                "cost_against_size": rank_correlation(
                    [group["train_size"] for group, _ in finest.values()],
                    [group["privacy_cost"] for group, _ in finest.values()],
                ),
                "groups": groups,
            }
        )
    return entries


def _accuracy(pair: tuple[Correct, Correct], method: str, confidence: float) -> dict[str, Any]:
    cost, interval = (0.0, None) if method == "non-private" else privacy_cost(*pair, confidence)
    low, high = interval or (None, None)
    return {
        "accuracy": float(pair[1].mean()),
        "privacy_cost": cost,
        "privacy_cost_low": low,
        "privacy_cost_high": high,
    }


def _gradients(trace: NDArray[np.float32]) -> dict[str, Any]:
    """From a group's trace, of shape (epochs, 3)."""
    found: dict[str, Any] = {}
    drawn, norms, clipped = trace.astype(float).T.tolist()
    for name, sums in (("gradient_norm", norms), ("share_clipped", clipped)):
        found[name] = sum(sums) / sum(drawn) if sum(drawn) else None
        found[f"{name}_by_epoch"] = [a / n if n else None for a, n in zip(sums, drawn, strict=True)]
    return found
