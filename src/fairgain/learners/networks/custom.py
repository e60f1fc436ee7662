"""A user's own network, named as `package.module:factory`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fairgain.data.dataset import Records
from fairgain.data.schema import Schema
from fairgain.errors import InputError
from fairgain.learners.factories import FromFactory
from fairgain.learners.networks.learner import Network, standardising
from fairgain.learners.protocol import Models, TrainingSet

if TYPE_CHECKING:
    from torch import nn

    from fairgain.learners.networks.footprint import Footprint
    from fairgain.learners.networks.front import Cut
    from fairgain.learners.networks.vetting import Verdict


class Custom(FromFactory, Network):
    def build(self, shape: tuple[int, ...], classes: int) -> "nn.Module":
        from fairgain.learners.adapting import OneOutput

        network = self.as_made(shape, classes)
        return OneOutput(network, classes) if self._tried(shape, classes).one_number else network

    def as_made(self, shape: tuple[int, ...], classes: int) -> "nn.Module":
        from torch import nn

        from fairgain.learners.adapting import is_frozen, set_modes

        network = self.make(shape, classes)
        if not isinstance(network, nn.Module):
            raise InputError(
                f"it returned a {type(network).__name__}, not a torch.nn.Module or a classifier"
            )
        if type(network).__module__.startswith(("transformers.", "sentence_transformers.")):
            raise InputError(
                "it takes tokens; with --text COL, fine-tune it by --learner hf:MODEL, or pass its "
                "name to --encoder to keep it frozen"
            )
        for module in network.modules():
            if getattr(module, "inplace", False):  # Opacus's hooks cannot follow that.
                module.inplace = False  # type: ignore[assignment]
        set_modes(network)
        for module in network.modules():
            if isinstance(module, nn.TransformerEncoder) and not is_frozen(module):
                # Scoring would skip padded places, and so differ from what was trained.
                module.use_nested_tensor = False
        return network

    def build_for(self, shape: tuple[int, ...], classes: int, schema: Schema) -> "nn.Module":
        return self._for_engine(super().build_for(shape, classes, schema), shape, classes)

    def obstacle(self, shape: tuple[int, ...], classes: int) -> str | None:
        verdict = self._tried(shape, classes).verdict
        if self.engine == "opacus" or (self.engine == "auto" and verdict.not_fleet):
            return verdict.neither_way
        return verdict.not_fleet

    def engine_for(self, shape: tuple[int, ...], classes: int) -> tuple[str, str | None]:
        if self.engine == "auto" and (reason := self._tried(shape, classes).verdict.not_fleet):
            return "opacus", reason
        return super().engine_for(shape, classes)

    def caveat(self, shape: tuple[int, ...], classes: int) -> str | None:
        once = (
            "has a frozen front, which is computed once" if self._tried(shape, classes).cut else ""
        )
        slower = super().caveat(shape, classes)
        if self._goes_one_by_one(shape, classes):
            reason = self._tried(shape, classes).verdict.not_opacus
            slower = f"trains on the slower Opacus engine, with each record by itself: {reason}"
        return ", and ".join(filter(None, [once, slower])) or None

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"engine": self.engine}

    def footprint(self, shape: tuple[int, ...], classes: int) -> "Footprint":
        footprint = self._tried(shape, classes).footprint
        if self._goes_one_by_one(shape, classes):  # Each example's gradient is held whole.
            return replace(footprint, activations=footprint.activations + footprint.weights)
        return footprint

    def fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> Models:
        if not (tried := self._tried(data.shape, data.classes)).cut:
            return super().fit(data, members, seeds, device)
        from fairgain.learners.networks.front import BehindFront
        from fairgain.learners.networks.training import train

        cut, engine = tried.cut_for(data.schema), self.engine_for(data.shape, data.classes)[0]
        behind = replace(
            data,
            records=Records(cut.outputs(data.records.features, device), data.records.labels),
            watched=None if data.watched is None else cut.outputs(data.watched, device),
        )
        heads = train(
            lambda: self._for_engine(tried.trainable(), data.shape, data.classes),
            self,
            engine,
            self.footprint(data.shape, data.classes),
            behind,
            members,
            seeds,
            device,
        )
        return BehindFront(heads, cut, device)

    def _goes_one_by_one(self, shape: tuple[int, ...], classes: int) -> bool:
        on_opacus = self.engine_for(shape, classes)[0] == "opacus"
        return on_opacus and self._tried(shape, classes).verdict.needs_one_by_one

    def _for_engine(
        self, network: "nn.Module", shape: tuple[int, ...], classes: int
    ) -> "nn.Module":
        from fairgain.learners.networks.one_by_one import OneByOne

        return OneByOne(network) if self._goes_one_by_one(shape, classes) else network

    def _tried(self, shape: tuple[int, ...], classes: int) -> "_Tried":
        return _tried(self.factory, self.state, shape, classes)


@dataclass(frozen=True)
class _Tried:
    """What trials show of one factory's networks. None of them draws on the caller's randomness."""

    learner: Custom
    shape: tuple[int, ...]
    classes: int
    _cuts: dict[Schema, "Cut"] = field(default_factory=dict)

    def trainable(self) -> "nn.Module":
        network = self.learner.build(self.shape, self.classes)
        return self.cut.head(network) if self.cut else network

    @cached_property
    def one_number(self) -> bool:
        import torch

        from fairgain.learners.adapting import gives_one_number

        with torch.random.fork_rng(devices=[]), suppress(Exception):  # The vetting will say why.
            network = self.learner.as_made(self.shape, self.classes)
            return gives_one_number(network, self.shape, self.classes)
        return False

    @cached_property
    def cut(self) -> "Cut | None":
        import torch

        from fairgain.learners.networks.front import cut
        from fairgain.learners.networks.vetting import own_training, trial_inputs

        with torch.random.fork_rng(devices=[]), suppress(Exception):  # Likewise.
            networks = [self.learner.build(self.shape, self.classes) for _ in range(2)]
            return None if own_training(networks[0]) else cut(networks, trial_inputs(self.shape))
        return None

    def cut_for(self, schema: Schema) -> "Cut":
        """With a front that takes records as they are stored."""
        assert self.cut
        if schema not in self._cuts:
            self._cuts[schema] = self.cut.behind(standardising(schema))
        return self._cuts[schema]

    @cached_property
    def verdict(self) -> "Verdict":
        import torch

        from fairgain.learners.networks.vetting import trial_inputs, vet

        if not self.cut:
            return vet(self.trainable, self.shape, self.classes)
        with torch.no_grad():
            batches = torch.stack([self.cut.front(each) for each in trial_inputs(self.shape)])
        return vet(self.trainable, (self.cut.width,), self.classes, batches)

    @cached_property
    def footprint(self) -> "Footprint":
        from fairgain.learners.networks.footprint import measure_footprint

        return measure_footprint(self.trainable, (self.cut.width,) if self.cut else self.shape)


@lru_cache(maxsize=16)
def _tried(factory: str, state: str, shape: tuple[int, ...], classes: int) -> _Tried:
    return _Tried(Custom.parse({"factory": factory}), shape, classes)
