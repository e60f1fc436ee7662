"""A network for use, and its files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from fairgain.data.given import Given
from fairgain.errors import InputError
from fairgain.release.model import Model, Place, opening_weights, read_model

_WEIGHTS = "network.pt2"
_LIBRARY = f"torch {torch.__version__}"
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class NetworkModel(Model):
    """A private network, from `train` or `NetworkModel.load`.

    `epsilon_upper` is its guarantee, and `epsilon_scope` says what that covers.
    """

    network: nn.Module
    """Gives each class's uncalibrated logit, from encoded rows or uint8 images (channels first)."""

    def predict(self, data: "Given | NDArray[Any]") -> NDArray[Any]:
        """Each record's class, or in a regression its value."""
        if target := self._schema.target:
            return target.unscaled(self._outputs(self._features(data))[:, 0].numpy())
        return super().predict(data)

    def _logits(self, features: NDArray[Any]) -> NDArray[np.float32]:
        return self._outputs(features).numpy()

    def _own_chances(self, features: NDArray[Any]) -> NDArray[np.float32]:
        return self._outputs(features).softmax(dim=1).numpy()

    def _features(self, data: "Given | NDArray[Any]") -> NDArray[Any]:
        return super()._features(_channels_first(data, self._shape) if self._shape[1:] else data)

    def _outputs(self, features: NDArray[Any]) -> torch.Tensor:
        with torch.no_grad():
            parts = torch.tensor(features, dtype=_dtype(self._shape)).split(_ROWS_AT_ONCE)
            return torch.cat([self.network(part) for part in parts])

    def save(self, folder: Place) -> None:
        """Write network.pt2, which `torch.export.load` opens, and model.json."""
        program = exported(self.network, self._shape)
        with self._saving(folder, _WEIGHTS, _LIBRARY) as path, path.open("wb") as file:
            torch.export.save(program, file)

    @classmethod
    def load(cls, folder: Place) -> "NetworkModel":
        """Open a folder that `save` or `fairgain train` wrote.

        Load only what you trust: as with any torch file, it can run code.
        """
        about = read_model(folder, _WEIGHTS)
        with opening_weights(path := Path(folder, _WEIGHTS), _LIBRARY):
            return cls(torch.export.load(path).module(), **about)


def exported(network: nn.Module, shape: tuple[int, ...]) -> torch.export.ExportedProgram:
    example, any_batch = (
        torch.zeros(2, *shape, dtype=_dtype(shape)),
        ({0: torch.export.Dim.DYNAMIC},),
    )
    try:
        program = torch.export.export(network, (example,), dynamic_shapes=any_batch)
    except Exception as error:  # Exporting runs the user's code.
        raise InputError(
            f"torch.export cannot follow this network ({type(error).__name__}); in Python, train "
            "it without `out`, and save `model.network.state_dict()` instead"
        ) from error
    for node in program.graph.nodes:  # A trace names files of the machine that trained it.
        node.meta.pop("stack_trace", None)
    program.example_inputs = None  # They would be saved as a pickle.
    return program


def _dtype(shape: tuple[int, ...]) -> torch.dtype:
    return torch.float32 if len(shape) == 1 else torch.uint8


def _channels_first(images: Any, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    if not isinstance(images, np.ndarray) or images.dtype != np.uint8:
        raise InputError("images must be a NumPy array of uint8, from 0 to 255")
    if images.ndim == 3:
        return images[:, None]
    return images if images.shape[1:] == shape else np.moveaxis(images, -1, 1)
