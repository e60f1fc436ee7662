"""What the engines do alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import nn

from fairgain.learners.networks.observers import Observer
from fairgain.learners.networks.rules import Groups, rule_for
from fairgain.learners.networks.setup import Setup
from fairgain.learners.networks.streams import Streams
from fairgain.learners.networks.tracing import Tracer


class Engine(ABC):
    def __init__(
        self, setup: Setup, streams: Sequence[Streams], observers: Sequence[Observer]
    ) -> None:
        super().__init__()
        self._setup, self._schedule, self._observers = setup, setup.schedule, observers
        settings, groups = setup.settings, setup.groups
        self._tracer = Tracer(groups, settings.clip, len(streams)) if groups else None
        groups = groups or Groups(torch.zeros_like(setup.labels, dtype=torch.int64), 1)
        self._rule = rule_for(settings, setup.schedule, streams, groups, setup.features)

    @abstractmethod
    def run(self) -> None:
        """Train through all epochs."""

    @abstractmethod
    def networks(self) -> list[nn.Module]:
        """The trained networks."""

    def observed(self) -> dict[str, NDArray[Any]]:
        observed = {"traces": self._tracer.traces()} if self._tracer else {}
        for observer in self._observers:
            observed |= observer.observed()
        return observed

    def _observe(self, done: int) -> None:
        for observer in self._observers:
            if observer.looks_after(done):
                observer.after_epoch(done, self._shown())

    def _shown(self) -> list[nn.Module]:
        """Networks with the current weights, which an observer may run."""
        return self.networks()
