"""Held-out rows: a model's accuracy on them, and the epoch that they choose."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.commands.model.held_out import read_like
from fairgain.commands.prepare import data_config
from fairgain.commands.train.config import TrainConfig
from fairgain.commands.train.rows import Rows
from fairgain.data.dataset import Dataset
from fairgain.errors import InputError
from fairgain.groups.cells import intersect
from fairgain.groups.stopping import stop_on_public
from fairgain.learners.tasks import Classification
from fairgain.progress import Progress
from fairgain.release.model import Model
from fairgain.release.training import Trained

_TOLERANCE = 0.01
_SCOPE = "These figures come from the held-out rows without noise. No ε covers those rows."


@dataclass(frozen=True)
class HeldOut:
    dataset: Dataset

    @classmethod
    def read(cls, config: TrainConfig, rows: Rows, progress: Progress) -> "HeldOut":
        """Encoded as the training rows are."""
        settings = data_config(config).model_copy(update={"user": None, "ignore": ()})
        found = read_like(rows.dataset, config.held_out, settings, progress)
        if np.array_equal(found.features, rows.dataset.features):
            raise InputError("--held-out has the training rows, which its figures would give away")
        return cls(found)

    def figures(self, model: Model) -> dict[str, Any]:
        labels, features = self.dataset.labels, self.dataset.features
        if target := self.dataset.schema.target:
            errors = model.predict(features) - target.unscaled(labels)
            found = {"rmse": np.sqrt(np.mean(errors**2)), "median_error": np.median(np.abs(errors))}
        elif model.defense:
            right = model.predict(features) == np.array(model.classes)[labels]
            found = {"accuracy": right.mean()}
        else:
            chances = model.predict_proba(features)
            found = Classification().figures(np.log(chances.clip(1e-30)), labels)
            if model._draws:
                found["accuracy"] = chances[np.arange(len(labels)), labels].mean()
        if not target:
            found["majority_accuracy"] = np.bincount(labels).max() / len(labels)
        known = {name: float(each) for name, each in found.items() if np.isfinite(each)}
        return {"held_out_rows": len(labels), **known, "held_out_scope": _SCOPE}

    def stop_early(self, trained: Trained, epochs: list[dict[str, Any]]) -> int:
        """Give the network the weights of the fairest of the accurate epochs, counted from 1."""
        cells, [network] = intersect(self.dataset.groups), trained.models.learned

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
