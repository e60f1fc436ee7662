"""Step rules: how much of each example's gradient enters the sum, and what the noise must cover.

Tensors have the shape (models, batch). `present` is false on padding.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fairgain.learners.methods import BOUNDARY, GLOBAL, PER_GROUP
from fairgain.learners.networks.draws import Draws
from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.networks.streams import Streams
from fairgain.privacy.dpsgd import Schedule


def clip_factors(norms: Tensor, clip: float | Tensor) -> Tensor:
    """What brings each gradient to a norm of at most `clip`. The 1e-6 is Opacus's."""
    return (clip / (norms + 1e-6)).clamp(max=1.0)


@dataclass(frozen=True)
class Groups:
    of_row: Tensor
    count: int

    def indicators(self, rows: Tensor) -> Tensor:
        """Of shape (models, batch, groups)."""
        return self.of_row[rows][:, :, None] == torch.arange(self.count, device=rows.device)

    def sums(self, rows: Tensor, values: Tensor) -> Tensor:
        """Of shape (models, groups). Unlike a scatter, this is deterministic on a GPU."""
        return (self.indicators(rows) * values[:, :, None]).sum(dim=1)


class Rule:
    """Flat clipping, as in plain DP-SGD, and the hooks that other rules use."""

    looks_ahead = False
    """Whether it needs the whole batch's norms before it gives any factor."""

    def __init__(self, settings: DPSGD) -> None:
        self._settings = settings

    def see(self, outputs: Tensor, labels: Tensor) -> None:
        """The examples whose factors are asked for next, of all models on one axis."""

    def look_ahead(self, norms: Tensor, rows: Tensor, present: Tensor) -> Tensor:
        """Each model's largest contribution in this step, as a multiple of the clip."""
        return norms.new_ones(len(norms))

    def factors(self, norms: Tensor, rows: Tensor, present: Tensor) -> Tensor:
        return clip_factors(norms, self._settings.clip)

    def end_step(self) -> None:
        pass


class Unclipped(Rule):
    def factors(self, norms: Tensor, rows: Tensor, present: Tensor) -> Tensor:
        return torch.ones_like(norms)


class Boundary(Rule):
    """A record far from the decision boundary can be exposed but cannot gain, so it counts less.

    Its factor is at most 1, and reads only that record and the current weights. So the
    sensitivity and ε are those of plain DP-SGD.
    """

    def __init__(self, settings: DPSGD, schedule: Schedule, features: Tensor) -> None:
        super().__init__(settings)
        self._damping = settings.damping
        self._width = settings.boundary_band(features.shape[1:])
        self._plain_steps = torch.tensor(settings.plain_steps(schedule), device=features.device)
        self._lead = torch.empty(0)

    def see(self, outputs: Tensor, labels: Tensor) -> None:
        own = outputs.gather(1, labels[:, None])[:, 0]
        margin = own - outputs.scatter(1, labels[:, None], -torch.inf).amax(dim=1)
        self._lead = margin * (1 - (own - outputs.logsumexp(dim=1)).exp())

    def factors(self, norms: Tensor, rows: Tensor, present: Tensor) -> Tensor:
        # The loss's gradient is 1 − p times the margin's, so this is margin / ‖∇ margin‖.
        distance = self._lead.view_as(norms) / (norms + 1e-12)
        side = torch.where(distance > 0, self._damping.right_side, 1.0)
        near = (-(distance / (side * self._width)).square() / 2).exp()
        far = (1 - side * self._damping.floor) * (1 - near)
        damping = 1 - far * (self._plain_steps <= 0)
        return super().factors(norms, rows, present) * damping

    def end_step(self) -> None:
        self._plain_steps -= 1


class _Counting(Rule):
    def __init__(
        self, settings: DPSGD, divisor: float, streams: Sequence[Streams], device: torch.device
    ) -> None:
        super().__init__(settings)
        self.draws = None if device.type == "cpu" else Draws(streams, "counts", device)
        self._divisor, self._streams = divisor, streams

    def _released(self, counts: Tensor) -> Tensor:
        """A record adds 1 to one of a model's counts at most, so the sensitivity is 1."""
        deviation, shape = self._settings.count_sigma, counts.shape[1:]
        if self.draws:
            return counts + deviation * self.draws.normal(*shape)
        noise = np.array([each.counts.normal(0, deviation, shape) for each in self._streams])
        return counts + torch.as_tensor(noise).to(counts)


class PerGroup(_Counting):
    """DPSGD-F (Xu et al. 2020): a group that is clipped more often gets a higher bound."""

    looks_ahead = True

    def __init__(
        self, settings: DPSGD, divisor: float, streams: Sequence[Streams], groups: Groups
    ) -> None:
        super().__init__(settings, divisor, streams, groups.of_row.device)
        self._groups, self._multiples = groups, torch.empty(0)

    def look_ahead(self, norms: Tensor, rows: Tensor, present: Tensor) -> Tensor:
        over = norms > self._settings.clip
        counts = [self._groups.sums(rows, (present & side).to(norms)) for side in (over, ~over)]
        above, below = self._released(torch.stack(counts, dim=1)).floor().clamp(min=0).unbind(1)
        overall = above.sum(dim=1, keepdim=True).clamp(min=1) / self._divisor
        self._multiples = 1 + above / (above + below).clamp(min=1) / overall
        # Over all groups: a maximum over those in the batch would tell who is in it.
        return self._multiples.amax(dim=1)

    def factors(self, norms: Tensor, rows: Tensor, present: Tensor) -> Tensor:
        own = self._multiples.gather(1, self._groups.of_row[rows])
        return clip_factors(norms, self._settings.clip * own)


class GlobalScaling(_Counting):
    """DPSGD-Global-Adapt (Esipova et al. 2023): gradients within a moving bound all shrink
    alike, so their mean keeps its direction."""

    def __init__(
        self, settings: DPSGD, divisor: float, streams: Sequence[Streams], device: torch.device
    ) -> None:
        super().__init__(settings, divisor, streams, device)
        self.bound = torch.full((len(streams), 1), float(settings.global_bound), device=device)
        self._large = torch.zeros_like(self.bound)

    def factors(self, norms: Tensor, rows: Tensor, present: Tensor) -> Tensor:
        large = present & (norms > self._settings.global_tolerance * self.bound)
        self._large += large.sum(dim=1, keepdim=True)
        return self._settings.clip / torch.maximum(norms, self.bound)

    def end_step(self) -> None:
        share = self._released(self._large) / self._divisor
        self.bound *= (share - self._settings.global_share).exp()
        self.bound.clamp_(self._settings.clip, torch.finfo(self.bound.dtype).max)
        self._large.zero_()


def rule_for(
    settings: DPSGD,
    schedule: Schedule,
    streams: Sequence[Streams],
    groups: Groups,
    features: Tensor,
) -> Rule:
    divisor = schedule.divisor
    if settings.by is BOUNDARY:
        return Boundary(settings, schedule, features)
    if settings.by is PER_GROUP:
        return PerGroup(settings, divisor, streams, groups)
    if settings.by is GLOBAL:
        return GlobalScaling(settings, divisor, streams, groups.of_row.device)
    return Rule(settings) if settings.by.clips else Unclipped(settings)
