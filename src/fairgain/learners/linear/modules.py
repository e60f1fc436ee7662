"""The linear models as torch modules, which is how they are saved and served."""

import torch
from torch import Tensor, nn

from fairgain.arrays import Floats


class BoundedLinear(nn.Module):
    """`weights` has shape (features + 1, classes), and takes `bounded_inputs`."""

    weights: Tensor

    def __init__(self, weights: Floats, bound: float) -> None:
        super().__init__()
        self.register_buffer("weights", torch.tensor(weights, dtype=torch.float32))
        self._bound = bound

    def forward(self, features: Tensor) -> Tensor:
        inputs = nn.functional.pad(features, (0, 1), value=1.0)
        norms = inputs.norm(dim=1, keepdim=True).clamp(min=self._bound)
        return inputs * (self._bound / norms) @ self.weights


class Votes(nn.Module):
    """The logarithms of the shares of linear classifiers that predict each class. `weights` has
    shape (features + 2, classifiers): the last two rows are the groups' intercepts."""

    weights: Tensor

    def __init__(self, weights: Floats, group_feature: int, least: float) -> None:
        super().__init__()
        self.register_buffer("weights", torch.tensor(weights, dtype=torch.float32))
        self._feature, self._least = group_feature, least

    def forward(self, features: Tensor) -> Tensor:
        second = features[:, self._feature, None] > 0.5
        intercepts = torch.where(second, self.weights[-1], self.weights[-2])
        share = (features @ self.weights[:-2] + intercepts > 0).float().mean(dim=1)
        return torch.stack([1 - share, share], dim=1).clamp(min=self._least).log()
