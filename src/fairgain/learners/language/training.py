"""Fine-tuning under the Opacus engine, with texts of like length side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import nn

from fairgain.audit.census.insides import INSIDES
from fairgain.data.dataset import Features
from fairgain.data.tables.tokens import lengths_of
from fairgain.learners.networks.footprint import Footprint
from fairgain.learners.networks.learner import Network
from fairgain.learners.networks.training import TrainedNetworks, train
from fairgain.learners.protocol import TrainingSet

_USUAL_TOKENS, _MOST_TOKENS = 384, 4096
"""In a chunk on a CPU. With fewer, reading the weights takes longer than using them."""
_GPU_MULTIPLE = 8


@dataclass(frozen=True)
class TextFootprint(Footprint):
    texts: int

    @classmethod
    def of(cls, lengths: NDArray[np.int64]) -> "TextFootprint":
        texts = (
            min(_USUAL_TOKENS / lengths.mean(), _MOST_TOKENS / lengths.max()) if len(lengths) else 1
        )
        return cls(0, 0, (), False, max(int(texts), 2))

    def chunk(self, engine: str, models: int, device_type: str) -> int:
        return self.texts * _GPU_MULTIPLE if device_type == "cuda" else self.texts


@dataclass(frozen=True)
class FineTunedModels:
    trained: TrainedNetworks
    observed: dict[str, NDArray[Any]]
    outputs: int
    """For each text."""

    @property
    def networks(self) -> list[nn.Module]:
        return self.trained.networks

    @property
    def learned(self) -> list[nn.Module]:
        return self.networks

    def scores(self, features: Features) -> NDArray[np.float32]:
        if not len(features):
            return np.empty((len(self.networks), 0, self.outputs), np.float32)
        order = np.argsort(lengths_of(features), kind="stable")
        return self.trained.scores(np.asarray(features[order], np.float32))[:, np.argsort(order)]


def fine_tune(
    learner: Network,
    data: TrainingSet,
    members: NDArray[np.bool_],
    seeds: Sequence[int],
    device: str,
) -> FineTunedModels:
    """Train on the texts in the order of their lengths, so that a chunk has little padding.

    Each text still enters each batch by its own coin, so their order does not affect ε.
    """
    lengths = lengths_of(data.records.features)
    order = np.argsort(lengths, kind="stable")
    ordered = replace(
        data,
        records=data.records[order],
        base_size=0,
        owners=(),
        planned_size=data.size,
        weights=tuple(data.record_weights[order].tolist()),
        groups=None if data.groups is None else data.groups[order],
    )
    trained = train(
        lambda: learner.build(data.shape, data.classes),
        learner,
        "opacus",
        TextFootprint.of(lengths),
        ordered,
        data.included(members)[:, order],
        seeds,
        device,
    )
    observed = dict(trained.observed)
    if INSIDES in observed:
        observed[INSIDES] = observed[INSIDES][:, np.argsort(order)]
    outputs = 2 * (data.shape[0] - 1) if data.schema.predicts_tokens else data.classes
    return FineTunedModels(trained, observed, outputs)
