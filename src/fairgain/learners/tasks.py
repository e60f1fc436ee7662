"""What loss and "right" mean. Importing this does not import torch.

Outputs have the shape (..., outputs), and labels the shape (...) or one that broadcasts to it.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from fairgain.arrays import Floats

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Classification:
    """Outputs are logits, labels are class numbers, and the loss is cross-entropy."""

    def losses(self, outputs: "Tensor", labels: "Tensor") -> "Tensor":
        """Each example's loss, for autograd and `torch.func`."""
        from torch.nn.functional import cross_entropy

        # torch wants the classes on the second axis.
        logits = outputs.movedim(-1, 1) if outputs.ndim > 2 else outputs
        return cross_entropy(logits, labels, reduction="none")

    def gradients(self, outputs: "Tensor", labels: "Tensor") -> "Tensor":
        """Of each example's loss at its outputs (examples, outputs), without autograd."""
        # Softmax over a short last axis is slow on a CPU; over the first one it is vectorised.
        gradient = outputs.T.softmax(dim=0)
        gradient.scatter_add_(0, labels[None], gradient.new_full((), -1).expand(1, len(labels)))
        return gradient.T.contiguous()

    def array_losses(self, outputs: Floats, labels: NDArray[Any]) -> Floats:
        """`losses` of scores (..., records, outputs), with a label for each record."""
        return logsumexp(outputs, axis=-1) - outputs[..., np.arange(len(labels)), labels]

    def predictions(self, outputs: NDArray[Any]) -> NDArray[Any]:
        """The likeliest class, in the smallest type that holds it."""
        return outputs.argmax(axis=-1).astype(np.min_scalar_type(outputs.shape[-1]))

    def correct(self, outputs: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.bool_]:
        return self.predictions(outputs) == labels


Task: TypeAlias = Classification
"""What code takes that works for any task."""
