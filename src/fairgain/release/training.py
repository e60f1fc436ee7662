"""Training a model for use: the games' own training, with noise that nobody knows."""

import secrets
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fairgain.data.dataset import Dataset
from fairgain.errors import InputError
from fairgain.learners.protocol import Learner, Models, TrainingSet
from fairgain.privacy.guarantee import GIVEN_WEIGHTS, Claimed
from fairgain.release.ledger import Ledger
from fairgain.release.model import Model
from fairgain.shards.compute import DeviceConfig, visible_gpus

FROM_DATA = "the ranges, category lists and classes that it holds"
_BASE_MODEL = "the base model's own training"


def claim_of(ledger: Ledger) -> dict[str, Any]:
    """Return the fields in which a model states its claim."""
    if GIVEN_WEIGHTS in ledger.condition:
        own = asdict(Claimed()) | {"epsilon_given_weights": ledger.claim.epsilon}
    else:
        own = asdict(Claimed.of(ledger.claim))
    return own | {"epsilon_scope": ledger.scope}


@dataclass(frozen=True)
class Trained:
    learner: Learner
    data: TrainingSet
    models: Any
    """The learner's own kind of `Models`, with one model."""

    def for_use(self, dataset: Dataset, ledger: Ledger) -> Model:
        if self.learner.released_as == "adapter":
            ledger.uncovered(_BASE_MODEL)
        about: dict[str, Any] = {
            "label": dataset.column_of("label"),
            "classes": dataset.classes,
            **claim_of(ledger),
            "notes": dataset.notes,
            "_shape": self.data.shape,
            "_schema": self.data.schema,
            "_draws": self.learner.draws,
        }
        if self.learner.released_as == "booster":
            from fairgain.release.trees import TreeModel

            booster, about["_schema"] = self.models.for_use(self.data)
            return TreeModel(booster, **about)
        network = self.models.networks[0].cpu()
        if not all(each.isfinite().all() for each in network.parameters()):
            raise InputError(
                "the model diverged: its weights are not finite; lower the learning rate"
            )
        if self.learner.released_as == "adapter":
            from fairgain.release.adapter import AdapterModel

            return AdapterModel._of_trained(network.peft, **about)
        from fairgain.release.network import NetworkModel

        for parameter in network.parameters():  # Opacus leaves unnoised gradients on them.
            parameter.grad = None
            vars(parameter).clear()
        return NetworkModel(network, **about)


def train_once(learner: Learner, data: TrainingSet, machine: DeviceConfig) -> Trained:
    """With every user in."""
    if getattr(learner, "precision", "float32") != "float32":
        raise InputError("bfloat16 rounds the clipping that ε rests on; train for use in float32")
    device = "cpu"
    if learner.uses_gpu and machine.device != "cpu":
        device = [*machine.gpus(visible_gpus()), "cpu"][0]
    everyone = np.ones((1, len(data.users)), dtype=np.bool_)
    models: Models = learner.fit(data, everyone, [secrets.randbits(256)], device)
    return Trained(learner, data, models)
