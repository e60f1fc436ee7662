"""A network for use, and its files."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from fairgain.errors import InputError
from fairgain.release.model import Model

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True, repr=False)
class NetworkModel(Model):
    """A private network, from `train` or `NetworkModel.load`.

    `epsilon_upper` is its guarantee, and `epsilon_scope` says what that covers.
    """

    network: nn.Module
    """Gives each class's uncalibrated logit, from encoded rows or uint8 images (channels first)."""

    _weights_file = "network.pt2"

    @staticmethod
    def _library() -> str:
        return f"torch {torch.__version__}"

    def _weights(self) -> bytes:
        torch.export.save(exported(self.network, self._shape), content := io.BytesIO())
        return content.getvalue()

    @staticmethod
    def _open_weights(path: Path) -> nn.Module:
        with zipfile.ZipFile(path) as archive:  # torch skips these checks.
            if archive.testzip():
                raise InputError(f"{path} is damaged: it fails its own CRC")
        return torch.export.load(path).module()

    def _logits(self, features: NDArray[Any]) -> NDArray[np.float32]:
        return self._outputs(features).numpy()

    def _own_chances(self, features: NDArray[Any]) -> NDArray[np.float32]:
        return self._outputs(features).softmax(dim=1).numpy()

    def _records(self, data: Any) -> NDArray[Any]:
        return super()._records(_channels_first(data, self._shape) if self._shape[1:] else data)

    def _outputs(self, features: NDArray[Any]) -> torch.Tensor:
        with torch.no_grad():
            parts = torch.tensor(features, dtype=_dtype(self._shape)).split(_ROWS_AT_ONCE)
            return torch.cat([self.network(part) for part in parts])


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
        raise InputError(
            "images must be a NumPy array of uint8, from 0 to 255, or else pictures' files"
        )
    if images.ndim == 3:
        return images[:, None]
    return images if images.shape[1:] == shape else np.moveaxis(images, -1, 1)
