"""Watching each group's gradients during training. What it sees is not private."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fairgain.learners.networks.rules import Groups


class Tracer:
    def __init__(self, groups: Groups, clip: float, models: int) -> None:
        self._groups, self._clip = groups, clip
        self._blank = torch.zeros(models, groups.count, 3, device=groups.of_row.device)
        self._epochs: list[Tensor] = []

    def start_epoch(self) -> None:
        self._epochs.append(self._blank.clone())

    def see(self, norms: Tensor, rows: Tensor, present: Tensor) -> None:
        seen = (present, present * norms, present & (norms > self._clip))
        self._epochs[-1] += torch.stack([self._groups.sums(rows, each) for each in seen], dim=2)

    def traces(self) -> NDArray[np.float32]:
        """Of shape (models, epochs, groups, 3): the examples drawn, the sum of their gradients'
        norms, and how many of those were above the clip."""
        return torch.stack(self._epochs, dim=1).cpu().numpy()
