"""Training a network for use, not for an audit, and its files."""

import secrets
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from fairgain.commands.audit.manifest import Selection, Setting
from fairgain.commands.audit.play import game_data
from fairgain.commands.audit.study import Study
from fairgain.commands.prepare import Prepared
from fairgain.data.given import Given
from fairgain.errors import InputError
from fairgain.learners.networks.training import TrainedNetworks
from fairgain.privacy.guarantee import GIVEN_WEIGHTS
from fairgain.release.model import Model, Place, opening, read_model
from fairgain.shards.compute import visible_gpus

_WEIGHTS = "network.pt2"
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class NetworkModel(Model):
    """A network that was trained with DP-SGD and noise that nobody knows."""

    network: nn.Module
    """Gives a logit for each class, from encoded rows or uint8 images (channels first)."""

    def predict_proba(self, data: "Given | NDArray[Any]") -> NDArray[np.float32]:
        """Of shape (records, classes), for a table, its encoded rows, or an array of images."""
        if len(self._shape) > 1:
            data = _channels_first(data, self._shape)
        with torch.no_grad():
            parts = torch.tensor(self._features(data), dtype=self._dtype).split(_ROWS_AT_ONCE)
            return torch.cat([self.network(part) for part in parts]).softmax(dim=1).numpy()

    def save(self, folder: Place) -> None:
        """Write network.pt2, which `torch.export.load` opens, and model.json."""
        example = torch.zeros(2, *self._shape, dtype=self._dtype)
        any_batch = ({0: torch.export.Dim.DYNAMIC},)
        try:
            program = torch.export.export(self.network, (example,), dynamic_shapes=any_batch)
        except Exception as error:  # Exporting runs the user's code.
            raise InputError(
                f"torch.export cannot follow this network ({type(error).__name__}); "
                "save `model.network.state_dict()` instead"
            ) from error
        for node in program.graph.nodes:  # A trace names files of the machine that trained it.
            node.meta.pop("stack_trace", None)
        with self._saving(folder, _WEIGHTS) as path, path.open("wb") as file:
            torch.export.save(program, file)

    @classmethod
    def load(cls, folder: Place) -> "NetworkModel":
        """Load only what you trust: as with any torch file, it can run code."""
        about = read_model(folder, _WEIGHTS)
        with opening(path := Path(folder, _WEIGHTS)):
            return cls(torch.export.load(path).module(), **about)

    @property
    def _dtype(self) -> torch.dtype:
        return torch.float32 if len(self._shape) == 1 else torch.uint8


def _channels_first(images: Any, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    if not isinstance(images, np.ndarray) or images.dtype != np.uint8:
        raise InputError("images must be a NumPy array of uint8, from 0 to 255")
    if images.ndim == 3:
        return images[:, None]
    return images if images.shape[1:] == shape else np.moveaxis(images, -1, 1)


def train_network(
    prepared: Prepared, selection: Selection, setting: Setting, study: Study
) -> NetworkModel:
    """The training of a setting's games, with every audited user in."""
    data = game_data(prepared, np.array(selection.rows), study).training
    data = replace(data, weights=tuple(setting.weights))
    device = (
        [*study.compute.gpus(visible_gpus()), "cpu"][0] if not study.compute.scheduler else "cpu"
    )
    everyone = np.ones((1, len(selection.rows)), dtype=np.bool_)
    trained = setting.learner.fit(data, everyone, [secrets.randbits(256)], device)
    if not np.isfinite(trained.scores(data.users.features)).all():
        raise InputError("the model diverged: its scores are not finite; lower the learning rate")
    network = cast(TrainedNetworks, trained).networks[0].cpu()
    for parameter in network.parameters():  # Opacus leaves unnoised gradients on them.
        parameter.grad = None
        vars(parameter).clear()
    claim = setting.learner.guarantee(data.base_size, study.audit.delta, setting.data.rows_per_unit)
    assert claim is not None
    scope = f"{claim.scope_of_release()} {GIVEN_WEIGHTS}"
    return NetworkModel(
        network,
        classes=prepared.dataset.classes,
        epsilon_upper=claim.epsilon,
        epsilon_scope=scope,
        _shape=data.shape,
        _schema=data.schema,
    )
