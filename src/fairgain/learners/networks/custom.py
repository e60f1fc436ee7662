"""A user's own network, named as `package.module:factory`."""

from functools import cache
from typing import TYPE_CHECKING, Any

from fairgain.errors import InputError
from fairgain.learners.factories import FromFactory
from fairgain.learners.networks.learner import Network

if TYPE_CHECKING:
    from torch import nn

    from fairgain.learners.networks.vetting import Verdict


class Custom(FromFactory, Network):
    def build(self, shape: tuple[int, ...], classes: int) -> "nn.Module":
        from torch import nn

        network = self.make(shape, classes)
        if not isinstance(network, nn.Module):
            raise InputError(
                f"it returned a {type(network).__name__}, not a torch.nn.Module or a classifier"
            )
        for module in network.modules():
            if getattr(module, "inplace", False):  # Opacus's hooks cannot follow that.
                module.inplace = False  # type: ignore[assignment]
        return network

    def obstacle(self, shape: tuple[int, ...], classes: int) -> str | None:
        verdict = _vet(self.factory, self.state, shape, classes)
        if self.engine == "opacus" or (self.engine == "auto" and verdict.not_fleet):
            return verdict.not_opacus
        return verdict.not_fleet

    def engine_for(self, shape: tuple[int, ...], classes: int) -> tuple[str, str | None]:
        if self.engine == "auto" and (
            reason := _vet(self.factory, self.state, shape, classes).not_fleet
        ):
            return "opacus", reason
        return super().engine_for(shape, classes)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"engine": self.engine}


@cache
def _vet(factory: str, state: str, shape: tuple[int, ...], classes: int) -> "Verdict":
    from fairgain.learners.networks.vetting import vet

    learner = Custom.parse({"factory": factory})
    return vet(lambda: learner.build(shape, classes), shape, classes)
