"""All that the private form learns from a batch before it takes the gradient.

Post-processing, which costs no privacy, steadies the constants:

- Counts are averaged over all steps so far, and the other releases with a decay of 0.95.
- A group with under half a record in the average batch has no term.
- The noise's known bias is taken out of ⟨g_a − g, d⟩.
- d and v shrink towards 0 by the share of their squared length that is noise (James-Stein).
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from fairgain.learners.networks.noise import noise_for
from fairgain.learners.networks.regulariser.examples import Examples
from fairgain.learners.networks.regulariser.objective import uncertainty
from fairgain.learners.networks.rules import clip_factors
from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.networks.streams import Streams

_DECAY = 0.95


class Releases:
    """Noisy sums, averaged over steps. The names are those that the settings account."""

    def __init__(self, settings: DPSGD, streams: Sequence[Streams], device: torch.device) -> None:
        self._settings = settings
        self._noise = noise_for([replace(each, noise=each.releases) for each in streams], device)
        wide = settings.wide_clip * settings.clip
        bounds = {"counts": 1, "uncertainty": 1, "gradients": wide, "clipped": settings.clip}
        self.sensitivities = {name: bounds[name] for name in settings.releases}
        self.means: dict[str, Tensor] = {}
        self._mass = dict.fromkeys(settings.releases, (0.0, 0.0))
        """The sum of the steps' weights, and of their squares."""

    def exact(self, examples: Examples, membership: Tensor) -> dict[str, Tensor]:
        """`membership` has the shape (models, groups, batch): a weight in the example's group."""
        sums = {"counts": membership.sum(dim=2)}
        if "uncertainty" in self.sensitivities:
            sums["uncertainty"] = (membership * uncertainty(examples.probabilities)[:, None]).sum(2)
        if "gradients" in self.sensitivities:
            gradients = examples.gradients()
            norms = gradients.squared_norms().sqrt()[:, None]
            factors = [
                membership * clip_factors(norms, self.sensitivities["gradients"]),
                membership.sum(dim=1, keepdim=True) * clip_factors(norms, self._settings.clip),
            ]
            both = gradients.sums(torch.cat(factors, dim=1))
            sums |= {"gradients": both[:, :-1], "clipped": both[:, -1]}
        return sums

    def release(self, sums: dict[str, Tensor]) -> None:
        sizes = [sums[name][0].numel() for name in self.sensitivities]
        counts, length = sums["counts"], sum(sizes)
        draws = counts.new_empty(len(counts), length + length % 2, dtype=torch.float32)
        self._noise.fill(draws, self._settings.count_sigma)
        parts = draws[:, :length].split(sizes, dim=1)
        for (name, sensitivity), part in zip(self.sensitivities.items(), parts, strict=True):
            noisy = sums[name].add(part.reshape(sums[name].shape), alpha=sensitivity)
            # The groups' shares never change, so they forget nothing.
            decay, (mass, squares) = 1 if name == "counts" else _DECAY, self._mass[name]
            self._mass[name] = (decay * mass + 1, decay**2 * squares + 1)
            self.means.setdefault(name, noisy).lerp_(noisy, 1 / self._mass[name][0])

    def variance(self, name: str) -> float:
        """Of the noise in each value of that mean."""
        mass, squares = self._mass[name]
        return (self._settings.count_sigma * self.sensitivities[name] / mass) ** 2 * squares
