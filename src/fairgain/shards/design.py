"""Which rows and which seed each model of a job gets."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from fairgain.files import digest

Number = TypeVar("Number", int, NDArray[np.int64])


@dataclass(frozen=True)
class Design(ABC):
    name: ClassVar[str]

    shared: str | None = None
    """Jobs of one purpose and seed that name the same stream here get the same members, initial
    weights, batches and noise. By default, no two jobs do."""

    @property
    def identity(self) -> Any:
        """Its part of a job's key."""
        own = {name: value for name, value in vars(self).items() if value is not None}
        return {"name": self.name, **own} if own else self.name

    def block(self, model: Number) -> Number:
        """The models of one block share their seed."""
        return model

    def seed(self, stream: str, model: int) -> int:
        return int(digest(stream, self.block(model))[:16], 16) >> 1

    def training_seed(self, seed: int, model: int) -> int:
        """Return the seed that trains that model, from the one that draws its members."""
        return seed

    @abstractmethod
    def members(self, model: int, users: int, rng: np.random.Generator) -> NDArray[np.bool_]:
        """Which users the model with that number trains on. `rng` starts from its seed."""
