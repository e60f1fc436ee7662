"""Watching the networks between epochs. What a group audit sees there is not private."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import nn

from fairgain.data.dataset import Features
from fairgain.learners.methods import PLAIN
from fairgain.learners.networks.cell_observers import FinalLosses, StepRisks
from fairgain.learners.networks.scoring import Scorer
from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.tasks import Task


class Observer(Protocol):
    def looks_after(self, done: int) -> bool:
        """Whether to show it the networks after so many epochs, which may be none."""

    def after_epoch(self, done: int, networks: list[nn.Module]) -> None:
        """It must leave the weights and torch's random streams as they are."""

    def observed(self) -> dict[str, NDArray[Any]]:
        """The first axis of every array is the model."""


class Predictions:
    """`predictions`: (models, epochs, watched records), the prediction after each epoch."""

    def __init__(self, watched: Features, task: Task, scorer: Scorer) -> None:
        self._watched, self._task, self._scorer = watched, task, scorer
        self._epochs: list[NDArray[Any]] = []

    def looks_after(self, done: int) -> bool:
        return done > 0

    def after_epoch(self, done: int, networks: list[nn.Module]) -> None:
        self._epochs.append(self._task.predictions(self._scorer(networks, self._watched)))

    def observed(self) -> dict[str, NDArray[Any]]:
        return {"predictions": np.stack(self._epochs, axis=1)}


@dataclass(frozen=True)
class Callback:
    call: Callable[[int, list[nn.Module]], None]

    def looks_after(self, done: int) -> bool:
        return True

    def after_epoch(self, done: int, networks: list[nn.Module]) -> None:
        self.call(done, networks)

    def observed(self) -> dict[str, NDArray[Any]]:
        return {}


def observers_for(settings: DPSGD, data: TrainingSet, scorer: Scorer) -> list[Observer]:
    if data.after_epoch:
        return [Callback(data.after_epoch)]
    if data.groups is None:
        return []
    observers: list[Observer] = [FinalLosses(settings, data, scorer)]
    if settings.by is PLAIN:
        observers.append(StepRisks(settings, data, scorer))
        if data.watched is not None:
            observers.append(Predictions(data.watched, data.task, scorer))
    return observers
