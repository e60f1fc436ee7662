"""Training a model for use: the games' own training, with noise that nobody knows."""

import secrets
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairgain.data.dataset import Dataset
from fairgain.errors import InputError, RawValuesWarning
from fairgain.learners.protocol import Learner, Models, TrainingSet
from fairgain.privacy.guarantee import Guarantee, figures_of
from fairgain.release.model import Model
from fairgain.shards.compute import DeviceConfig, visible_gpus

FROM_DATA = ("the ranges, category lists and classes that it holds",)


def secret_generator() -> np.random.Generator:
    return np.random.default_rng(secrets.randbits(256))


def warn_of_raw_values(dataset: Dataset) -> None:
    warnings.warn(
        f"ε does not cover what this model holds of the raw data: {dataset.schema.raw_values}. "
        "With `train`, declare public ones by --schema (inspect --write-schema drafts the file), "
        "or have them chosen privately by --schema-epsilon.",
        RawValuesWarning,
        stacklevel=2,
    )


@dataclass(frozen=True)
class Trained:
    learner: Learner
    data: TrainingSet
    models: Any
    """The learner's own kind of `Models`, with one model."""

    def for_use(
        self, dataset: Dataset, claim: Guarantee, outside: Sequence[str], given: str = ""
    ) -> Model:
        """`outside` is what the claim does not cover, and `given` a sentence on its conditions."""
        about: dict[str, Any] = {
            "classes": dataset.classes,
            **figures_of(claim),
            "epsilon_scope": f"{claim.scope_of_release(outside)} {given}".strip(),
            "notes": dataset.notes,
            "_shape": self.data.shape,
            "_schema": self.data.schema,
            "_draws": self.learner.draws,
        }
        if self.learner.released_as == "booster":
            from fairgain.release.trees import TreeModel

            return TreeModel(self.models.models[0].to_xgboost(self.data.shape[0]), **about)
        from fairgain.release.network import NetworkModel

        network = self.models.networks[0].cpu()
        for parameter in network.parameters():  # Opacus leaves unnoised gradients on them.
            parameter.grad = None
            vars(parameter).clear()
        if not all(each.isfinite().all() for each in network.parameters()):
            raise InputError(
                "the model diverged: its weights are not finite; lower the learning rate"
            )
        return NetworkModel(network, **about)


def train_once(learner: Learner, data: TrainingSet, machine: DeviceConfig) -> Trained:
    """With every user in."""
    if getattr(learner, "precision", "float32") != "float32":
        raise InputError("bfloat16 rounds the clipping that ε rests on; train for use in float32")
    device = [*machine.gpus(visible_gpus()), "cpu"][0] if learner.uses_gpu else "cpu"
    everyone = np.ones((1, len(data.users)), dtype=np.bool_)
    models: Models = learner.fit(data, everyone, [secrets.randbits(256)], device)
    return Trained(learner, data, models)
