"""Held-out rows: a model's accuracy on them, and the epoch that they choose."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.audit.utility import auc
from fairgain.commands.prepare import data_config
from fairgain.commands.train.config import TrainConfig
from fairgain.commands.train.rows import Rows
from fairgain.data.dataset import Dataset
from fairgain.data.given import load_given, source_of
from fairgain.errors import InputError
from fairgain.groups.cells import intersect
from fairgain.groups.stopping import stop_on_public
from fairgain.progress import Progress
from fairgain.release.model import Model
from fairgain.release.training import Trained

_TOLERANCE = 0.01


@dataclass(frozen=True)
class HeldOut:
    dataset: Dataset

    @classmethod
    def read(cls, config: TrainConfig, rows: Rows, progress: Progress) -> "HeldOut":
        """Encoded as the training rows are."""
        own = rows.dataset
        declared = rows.declared.model_copy(update={"encoding": own.schema})
        changes: dict[str, Any] = {"source": source_of(config.held_out), "ignore": ()}
        if own.table is not None:
            label = next(name for name, role in own.roles.items() if role == "label")
            changes |= {"label": label, "user": None}
        settings = data_config(config).model_copy(update=changes)
        try:
            return cls(load_given(config.held_out, settings, progress, declared=declared))
        except InputError as error:
            raise InputError(f"--held-out: {error}") from None

    def figures(self, model: Model) -> dict[str, Any]:
        labels, chances = self.dataset.labels, model.predict_proba(self.dataset.features)
        own = chances[np.arange(len(labels)), labels]
        right = own if model._draws else chances.argmax(axis=1) == labels
        area = auc(np.log(chances.clip(1e-30)), labels)
        return {
            "held_out_rows": len(labels),
            "accuracy": float(right.mean()),
            "auc": None if np.isnan(area) else area,
        }

    def stop_early(self, trained: Trained, epochs: list[dict[str, Any]]) -> int:
        """Give the network the weights of the fairest of the accurate epochs, counted from 1."""
        cells, [network] = intersect(self.dataset.groups), trained.models.networks

        def hits(weights: dict[str, Any]) -> NDArray[Any]:
            network.load_state_dict(weights)
            [logits] = trained.models.scores(self.dataset.features)
            right = trained.data.task.correct(logits, self.dataset.labels)
            return np.bincount(cells.of_row, right, cells.count)

        sizes = np.bincount(cells.of_row).astype(float)
        groups = np.column_stack(list(cells.groups.values())).astype(float)
        epoch = stop_on_public(np.array(list(map(hits, epochs))), sizes, groups, _TOLERANCE)
        network.load_state_dict(epochs[epoch])
        return epoch + 1
