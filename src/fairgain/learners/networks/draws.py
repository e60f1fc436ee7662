"""Random draws on a GPU for a whole stack of models, each in one launch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from fairgain.learners.networks.streams import Streams


class Draws:
    """One generator serves the stack, so a model's draws depend on its neighbours' seeds too.
    Models with one seed, as in a block of a census, get the same draws."""

    def __init__(self, streams: Sequence[Streams], purpose: str, device: torch.device) -> None:
        seeds = [each.device_seed(purpose) for each in streams]
        distinct = list(dict.fromkeys(seeds))
        [seed] = np.random.SeedSequence(distinct).generate_state(1, np.uint64).tolist()
        self.generator = generator_on(device, seed)
        self._rows, self._device = len(distinct), device
        self._of_model = torch.tensor(list(map(distinct.index, seeds)), device=device)

    def normal(self, *shape: int) -> Tensor:
        """Of shape (models, *shape)."""
        return self._spread(
            torch.empty(self._rows, *shape, device=self._device).normal_(generator=self.generator)
        )

    def uniform(self, *shape: int) -> Tensor:
        """Likewise, in float64."""
        drawn = torch.empty(self._rows, *shape, device=self._device, dtype=torch.float64)
        return self._spread(drawn.uniform_(generator=self.generator))

    def _spread(self, drawn: Tensor) -> Tensor:
        return drawn if len(drawn) == len(self._of_model) else drawn[self._of_model]


def generator_on(device: torch.device, seed: int) -> torch.Generator:
    return torch.Generator(device).manual_seed(seed)
