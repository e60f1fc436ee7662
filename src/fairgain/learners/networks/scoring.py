"""Running records through networks that are not being trained."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from fairgain.data.dataset import Features
from fairgain.learners.networks.process import exact_arithmetic


@dataclass(frozen=True)
class Scorer:
    device: torch.device
    chunk: int
    """How many records go through a network at once."""

    def __call__(self, networks: list[nn.Module], features: Features) -> NDArray[np.float32]:
        """Logits of shape (models, records, classes). The networks are left in evaluation mode."""
        logits, networks = [], [network.to(self.device).eval() for network in networks]
        with torch.no_grad(), exact_arithmetic():
            for start in range(0, max(len(features), 1), self.chunk):
                batch = torch.tensor(features[start : start + self.chunk], device=self.device)
                logits.append(torch.stack([network(batch) for network in networks]))
        return torch.cat(logits, dim=1).cpu().numpy()
