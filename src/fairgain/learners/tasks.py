"""What loss and "right" mean. Importing this does not import torch.

Outputs have the shape (..., outputs), and labels the shape (...) or one that broadcasts to it.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from fairgain.arrays import Floats
from fairgain.audit.utility import auc
from fairgain.data.schema import Target

if TYPE_CHECKING:
    from torch import Tensor

Judged = tuple[NDArray[Any], NDArray[np.int64]]
_LEAST_TOLERANCE = 1e-6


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

    def leads(self, outputs: "Tensor", labels: "Tensor") -> "Tensor":
        """Return the log-odds of each example's label. Its loss is a function of them."""
        own = outputs.gather(1, labels[:, None])[:, 0]
        return own - outputs.scatter(1, labels[:, None], -math.inf).T.contiguous().logsumexp(dim=0)

    def slopes(self, leads: "Tensor") -> "Tensor":
        """Return how steeply the loss falls with the lead."""
        return (-leads).sigmoid()

    def array_losses(self, outputs: Floats, labels: NDArray[Any]) -> Floats:
        """`losses` of scores (..., records, outputs), with a label for each record."""
        return logsumexp(outputs, axis=-1) - outputs[..., np.arange(len(labels)), labels]

    def predictions(self, outputs: NDArray[Any]) -> NDArray[Any]:
        """The likeliest class, in the smallest type that holds it."""
        return outputs.argmax(axis=-1).astype(np.min_scalar_type(outputs.shape[-1]))

    def correct(self, outputs: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.bool_]:
        return self.predictions(outputs) == labels

    def as_classes(self, outputs: NDArray[Any], labels: NDArray[Any]) -> Judged:
        """Logits and class numbers, which is what attacks and defenses read."""
        return outputs, labels

    def judged_by(self, outputs: NDArray[Any], labels: NDArray[Any]) -> "Classification":
        return self

    def figures(self, outputs: NDArray[Any], labels: NDArray[Any]) -> dict[str, float]:
        """Of one model on held-out records."""
        accuracy = float(self.correct(outputs, labels).mean()) if len(labels) else math.nan
        return {"accuracy": accuracy, "auc": auc(outputs, labels)}


@dataclass(frozen=True)
class Regression:
    """There is one output, labels are on the scale of `Target`, and the loss is squared error."""

    tolerance: float | None = None
    """A prediction is right within this."""

    def losses(self, outputs: "Tensor", labels: "Tensor") -> "Tensor":
        return (outputs[..., 0] - labels.to(outputs.dtype)).square() / 2

    def gradients(self, outputs: "Tensor", labels: "Tensor") -> "Tensor":
        return outputs - labels.to(outputs.dtype)[:, None]

    def leads(self, outputs: "Tensor", labels: "Tensor") -> "Tensor":
        return -(outputs[:, 0] - labels.to(outputs.dtype)).abs()

    def slopes(self, leads: "Tensor") -> "Tensor":
        return -leads

    def array_losses(self, outputs: Floats, labels: NDArray[Any]) -> Floats:
        return (outputs[..., 0] - labels) ** 2 / 2

    def predictions(self, outputs: NDArray[Any]) -> NDArray[Any]:
        return outputs[..., 0]

    def correct(self, outputs: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.bool_]:
        return self.as_classes(outputs, labels)[0][..., 0] >= 0

    def as_classes(self, outputs: NDArray[Any], labels: NDArray[Any]) -> Judged:
        """The first of two classes is "right", and leads by the error's margin in tolerances."""
        assert self.tolerance
        margins = 1 - np.abs(outputs - labels[:, None]) / self.tolerance
        return np.concatenate([margins, 0 * margins], axis=-1), np.zeros(len(labels), np.int64)

    def judged_by(self, outputs: NDArray[Any], labels: NDArray[Any]) -> "Regression":
        """Unless it has a tolerance, it takes the median error on these held-out records."""
        median = float(np.median(np.abs(outputs[..., 0] - labels)))
        return Regression(self.tolerance or max(median, _LEAST_TOLERANCE))

    def figures(self, outputs: NDArray[Any], labels: NDArray[Any]) -> dict[str, float]:
        """Of one model on held-out records. Its accuracy is unknown without a tolerance."""
        known = self.tolerance and len(labels)
        return {
            "accuracy": float(self.correct(outputs, labels).mean()) if known else math.nan,
            "auc": math.nan,
            "rmse": math.dist(outputs[:, 0], labels) / len(labels) ** 0.5
            if len(labels)
            else math.nan,
        }


@dataclass(frozen=True)
class NextToken:
    """A text's loss is the mean over its tokens, and it has no label.

    The first half of its outputs are its tokens' log-chances. The second half say whether each was
    the likeliest token (1 or 0), and are −1 on padding.
    """

    def losses(self, outputs: "Tensor", labels: "Tensor") -> "Tensor":
        return self.array_losses(outputs, labels)

    def gradients(self, outputs: "Tensor", labels: "Tensor") -> "Tensor":
        from torch.func import grad

        return grad(lambda own: self.losses(own, labels).sum())(outputs)

    def leads(self, outputs: "Tensor", labels: "Tensor") -> "Tensor":
        return -self.losses(outputs, labels)

    def slopes(self, leads: "Tensor") -> "Tensor":
        return leads.new_ones(len(leads))

    def array_losses(self, outputs: Any, labels: Any) -> Any:
        chances, hits = self.halves(outputs)
        return -chances.sum(-1) / (hits >= 0).sum(-1)

    def predictions(self, outputs: NDArray[Any]) -> NDArray[Any]:
        return self.correct(outputs, outputs)

    def correct(self, outputs: NDArray[Any], labels: NDArray[Any]) -> Floats:
        """Return the share of each text's tokens that are predicted."""
        hits = self.halves(outputs)[1]
        return (hits > 0).sum(axis=-1) / (hits >= 0).sum(axis=-1)

    def as_classes(self, outputs: NDArray[Any], labels: NDArray[Any]) -> Judged:
        """The first of two classes leads by the text's mean log-chance."""
        leads = -self.array_losses(outputs, labels)
        return np.stack([leads, 0 * leads], axis=-1), np.zeros(len(labels), np.int64)

    def judged_by(self, outputs: NDArray[Any], labels: NDArray[Any]) -> "NextToken":
        return self

    def figures(self, outputs: NDArray[Any], labels: NDArray[Any]) -> dict[str, float]:
        """Of one model on held-out texts. Every text counts the same."""
        if not len(labels):
            return dict.fromkeys(("accuracy", "auc", "perplexity"), math.nan)
        return {
            "accuracy": float(self.correct(outputs, labels).mean()),
            "auc": math.nan,
            "perplexity": math.exp(self.array_losses(outputs, labels).mean()),
        }

    @staticmethod
    def halves(outputs: Any) -> tuple[Any, Any]:
        """Return the log-chances and the hits, of an array or a tensor."""
        middle = outputs.shape[-1] // 2
        return outputs[..., :middle], outputs[..., middle:]


Task: TypeAlias = Classification | Regression | NextToken


def tolerance_of(task: Task, target: Target | None) -> float | None:
    """A regression's, in the label's own units."""
    return target.unit * (task.tolerance or 0) if target and isinstance(task, Regression) else None


def task_of(
    target: Target | None, tolerance: float | None = None, *, of_tokens: bool = False
) -> Task:
    """`tolerance` is in the label's own units."""
    if of_tokens:
        return NextToken()
    return Regression(tolerance and tolerance / target.unit) if target else Classification()
