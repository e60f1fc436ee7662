"""What clipping and noise add to each cell's loss in one plain SGD step, to second order.

Tran et al. 2021 (arXiv 2106.02674), as restated by Esipova et al. 2023 (arXiv 2206.07737).
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fairgain.learners.networks.derivatives import Derivatives

Sample = tuple[Tensor, Tensor]
"""Features and labels."""

SKETCH_WIDTH = 512


@dataclass(frozen=True)
class StepSizes:
    """θ ← θ − rate × (Σ clipped gradients + N(0, σ²C²I)) / divisor."""

    rate: float
    clip: float
    sigma: float
    divisor: float


class Split:
    """The expectation over batches is the mean over the given ones, which must be drawn as in
    training and apart from the cells' samples: shared records would bias the inner products."""

    def __init__(
        self,
        derivatives: Derivatives,
        step: StepSizes,
        batches: Sequence[Sample],
        probes: int,
        rng: np.random.Generator,
    ) -> None:
        self._derivatives, self._step = derivatives, step
        self._probes = [self._signs(rng, batches[0][1].device) for _ in range(probes)]
        self._batches = [self._lost_and_sum(batch) for batch in batches]

    def of(self, sample: Sample) -> dict[str, Tensor]:
        """For the sample's mean loss. What needs second derivatives is absent without them."""
        count, step = len(sample[1]), self._step
        mean = torch.full((count,), 1 / count, device=sample[1].device)
        gradient = self._derivatives.gradient(*sample, mean)
        # Half the difference of two halves' means varies as the whole mean does.
        halves = mean * (1 - 2 * (torch.arange(count, device=mean.device) % 2))
        halves[-1] *= 1 - count % 2
        found = {
            "gradient_sketch": self._sketch(gradient),
            "gradient_variance": self._derivatives.gradient(*sample, halves).square().sum(),
        }
        pairs = [*self._batches, *((probe, probe) for probe in self._probes)]
        with suppress(RuntimeError):
            forms = self._derivatives.curvatures(*sample, mean, pairs)
            # ḡᵀHḡ − gᵀHg = −(g − ḡ)ᵀH(g + ḡ). For random signs v, E[vᵀHv] = Tr H (Hutchinson).
            bend, trace = forms[: len(self._batches)].mean(), forms[len(self._batches) :].mean()
            slope = torch.stack([gradient @ lost for lost, _ in self._batches]).mean()
            noise = step.sigma * step.clip / step.divisor
            found["hessian_trace"] = trace
            found["clip_risk"] = step.rate * slope - step.rate**2 / 2 * bend
            found["noise_risk"] = (step.rate * noise) ** 2 / 2 * trace
        return found

    def _lost_and_sum(self, batch: Sample) -> tuple[Tensor, Tensor]:
        """g − ḡ and g + ḡ, of the batch's gradient before and after clipping."""
        if not len(batch[1]):
            return (nothing := torch.zeros_like(self._probes[0])), nothing
        kept = (self._step.clip / self._derivatives.norms(*batch)).clamp(max=1)
        lost, both = ((1 + sign * kept) / self._step.divisor for sign in (-1, 1))
        return self._derivatives.gradient(*batch, lost), self._derivatives.gradient(*batch, both)

    def _sketch(self, gradient: Tensor) -> Tensor:
        """A count sketch: it is linear and keeps the expected squared norm, so it gives the norm
        for any union of cells without storing their gradients."""
        signed = gradient * self._probes[0]
        padded = torch.nn.functional.pad(signed, (0, -len(signed) % SKETCH_WIDTH))
        return padded.view(-1, SKETCH_WIDTH).sum(dim=0)

    def _signs(self, rng: np.random.Generator, device: torch.device) -> Tensor:
        bits = rng.integers(2, size=self._derivatives.size, dtype=np.int8)
        return torch.tensor(2 * bits - 1, dtype=torch.float32, device=device)
