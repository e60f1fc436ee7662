"""Observers that measure each cell of the training set. A cell without rows gets zeros."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fairgain.learners.networks.architectures import Standardise
from fairgain.learners.networks.derivatives import Derivatives
from fairgain.learners.networks.scoring import Scorer
from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.networks.step_split import SKETCH_WIDTH, Sample, Split, StepSizes
from fairgain.learners.protocol import TrainingSet

_MOST_EPOCHS, _FEWEST_EPOCHS, _STEPS_PER_LOOK = 5, 3, 200
_MOST_MODELS, _CELLS_FOR_ONE_MODEL = 3, 50
_MOST_ROWS, _FEWEST_ROWS, _TRAINED_PER_SAMPLED = 512, 8, 300
_BATCHES = 2
_MOST_PROBES, _FEWEST_PROBES, _PROBED_WEIGHTS = 8, 3, 200_000
_SCORED_AT_ONCE = 8192
_MEASURES = (
    *("input_norm", "boundary_distance", "uncertainty"),
    *("gradient_variance", "hessian_trace", "clip_risk", "noise_risk"),
)


class FinalLosses:
    """`losses`: (models, cells), the mean loss on all of a cell's training rows."""

    def __init__(self, settings: DPSGD, data: TrainingSet, scorer: Scorer) -> None:
        self._epochs, self._data, self._scorer = settings.epochs, data, scorer
        self._found: dict[str, NDArray[Any]] = {}

    def looks_after(self, done: int) -> bool:
        return done == self._epochs

    def after_epoch(self, done: int, networks: list[nn.Module]) -> None:
        records, cells, count = self._data.records, _cells(self._data), self._data.group_count
        sums = np.zeros((len(networks), count))
        for start in range(0, len(cells), _SCORED_AT_ONCE):
            part = slice(start, min(start + _SCORED_AT_ONCE, len(cells)))
            logits = self._scorer(networks, records.features[part]).astype(np.float64)
            if not np.isfinite(logits).all():
                return  # The caller reports that training diverged.
            losses = self._data.task.array_losses(logits, records.labels[part])
            sums += [np.bincount(cells[part], own, count) for own in losses]
        self._found = {"losses": sums / np.maximum(np.bincount(cells, minlength=count), 1)}

    def observed(self) -> dict[str, NDArray[Any]]:
        return self._found


class StepRisks:
    """`step.epochs`: (models, looks), and `step.<measure>`: (models, looks, cells, ...).

    The work is sized to be a small share of the training's. What was not measured is NaN.
    """

    def __init__(self, settings: DPSGD, data: TrainingSet, scorer: Scorer) -> None:
        self._data, self._scorer = data, scorer
        self._schedule = schedule = settings.schedule(data.base_size)
        self._step = StepSizes(
            settings.learning_rate, settings.clip, settings.sigma, schedule.divisor
        )
        looks = min(max(schedule.steps // _STEPS_PER_LOOK, _FEWEST_EPOCHS), _MOST_EPOCHS)
        self._epochs = sorted(
            {math.ceil((i + 0.5) / looks * schedule.epochs) for i in range(looks)}
        )
        many = schedule.steps >= _STEPS_PER_LOOK
        self._models = _MOST_MODELS if many and data.group_count < _CELLS_FOR_ONE_MODEL else 1
        rows = schedule.epochs * data.base_size // (_TRAINED_PER_SAMPLED * data.group_count)
        self._sampled = min(max(rows, _FEWEST_ROWS), _MOST_ROWS)
        self._rows = [np.flatnonzero(_cells(data) == cell) for cell in range(data.group_count)]
        self._found: dict[str, NDArray[Any]] = {}

    def looks_after(self, done: int) -> bool:
        return True

    def after_epoch(self, done: int, networks: list[nn.Module]) -> None:
        if not self._found:
            shape = (len(networks), len(self._epochs), len(self._rows))
            shapes = dict.fromkeys(_MEASURES, shape) | {"gradient_sketch": (*shape, SKETCH_WIDTH)}
            self._found = {name: np.full(own, np.nan, np.float32) for name, own in shapes.items()}
            self._found["epochs"] = np.tile(self._epochs, (len(networks), 1))
            # A model's samples follow from its initial weights, and so from its seed.
            self._rngs = [_generator(network) for network in networks[: self._models]]
        if done not in self._epochs:
            return
        device = self._scorer.device
        with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
            for model, rng in enumerate(self._rngs):
                # A user's network may not bear this. Its training should still count.
                with suppress(RuntimeError):
                    self._look(networks[model], rng, (model, self._epochs.index(done)))

    def observed(self) -> dict[str, NDArray[Any]]:
        return {f"step.{name}": values for name, values in self._found.items()}

    def _look(self, network: nn.Module, rng: np.random.Generator, at: tuple[int, int]) -> None:
        # Second derivatives hold several times what a training step does.
        chunk = max(self._scorer.chunk // 2, 1)
        derivatives = Derivatives(network, self._data.task, self._scorer.device, chunk)
        drawn = rng.random((_BATCHES, self._data.base_size)) < self._schedule.rate
        batches = [self._sample(np.flatnonzero(batch)) for batch in drawn]
        cheap = derivatives.size * len(self._rows) <= _PROBED_WEIGHTS
        probes = _MOST_PROBES if cheap else _FEWEST_PROBES
        split = Split(derivatives, self._step, batches, probes, rng)
        for cell, rows in enumerate(self._rows):
            found = dict.fromkeys((*_MEASURES, "gradient_sketch"), torch.zeros(()))
            if len(rows):
                sample = self._sample(rng.choice(rows, min(len(rows), self._sampled), False))
                found = split.of(sample) | self._drivers(sample[0], derivatives.logits(sample[0]))
                found["gradient_variance"] *= 1 - len(sample[1]) / len(rows)
            for name, value in found.items():
                self._found[name][(*at, cell)] = value.cpu().numpy()

    def _drivers(self, features: Tensor, logits: Tensor) -> dict[str, Tensor]:
        schema, inputs = self._data.schema, features.float()
        if schema.mean:
            inputs = Standardise(schema.mean, schema.deviation).to(inputs.device)(inputs)
        first, second = logits.topk(2).values.T
        return {
            "input_norm": inputs.flatten(1).norm(dim=1).mean(),
            "boundary_distance": (first - second).mean(),
            "uncertainty": 1 - logits.softmax(dim=1).square().sum(dim=1).mean(),
        }

    def _sample(self, rows: NDArray[np.intp]) -> Sample:
        records, device = self._data.records, self._scorer.device
        features = torch.tensor(records.features[rows], device=device)
        return features, torch.tensor(records.labels[rows], device=device)


def _cells(data: TrainingSet) -> NDArray[np.int64]:
    assert data.groups is not None
    return data.groups[: data.base_size]


def _generator(network: nn.Module) -> np.random.Generator:
    starts = [each.detach().flatten()[:4].float().cpu() for each in network.parameters()]
    return np.random.default_rng(torch.cat(starts).numpy().view(np.uint32))
