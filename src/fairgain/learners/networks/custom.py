"""A user's own network, named as `package.module:factory`."""

import inspect
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import model_validator

from fairgain.errors import InputError
from fairgain.files import digest
from fairgain.learners.networks.learner import Network

if TYPE_CHECKING:
    from torch import nn

    from fairgain.learners.networks.vetting import Verdict


class Custom(Network):
    factory: str
    code: str
    """A hash of its source. It is part of the shards' key, and a worker's copy must match it."""

    @model_validator(mode="before")
    @classmethod
    def _hash_the_code(cls, values: Any) -> Any:
        return values if "code" in values else {**values, "code": _code(values["factory"])}

    def build(self, shape: tuple[int, ...], classes: int) -> "nn.Module":
        from torch import nn

        if _code(self.factory) != self.code:
            raise InputError(f"a worker has another version of {self.factory}'s source")
        factory = _load(self.factory)
        arguments = (shape[0] if len(shape) == 1 else shape, classes)
        network = factory(*arguments) if inspect.signature(factory).parameters else factory()
        if not isinstance(network, nn.Module):
            raise InputError(f"it returned a {type(network).__name__}, not a torch.nn.Module")
        for module in network.modules():
            if getattr(module, "inplace", False):  # Opacus's hooks cannot follow that.
                module.inplace = False  # type: ignore[assignment]
        return network

    def obstacle(self, shape: tuple[int, ...], classes: int) -> str | None:
        verdict = _vet(self.factory, shape, classes)
        if self.engine == "opacus" or (self.engine == "auto" and verdict.not_fleet):
            return verdict.not_opacus
        return verdict.not_fleet

    def engine_for(self, shape: tuple[int, ...], classes: int) -> tuple[str, str | None]:
        if self.engine == "auto" and (reason := _vet(self.factory, shape, classes).not_fleet):
            return "opacus", reason
        return super().engine_for(shape, classes)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"engine": self.engine}


@cache
def _load(name: str) -> Callable[..., Any]:
    module, _, attribute = name.partition(":")
    if str(Path.cwd()) not in sys.path:  # As `python` itself would have it.
        sys.path.append(str(Path.cwd()))
    try:
        factory = getattr(import_module(module), attribute)
        inspect.signature(factory)
    except Exception as error:  # Importing runs the user's code.
        raise InputError(f"cannot load learner {name!r}: {type(error).__name__}: {error}") from None
    return factory


@cache
def _code(name: str) -> str:
    """A hash of the factory's file, and of those of the user's files that it imports from."""
    _load(name)
    waiting = [sys.modules[name.partition(":")[0]]]
    texts: dict[str, str] = {}
    while waiting:
        module = waiting.pop()
        file = getattr(module, "__file__", None)
        if not file or module.__name__ in texts or (texts and _is_library(module.__name__, file)):
            continue
        texts[module.__name__] = Path(file).read_bytes().hex()
        waiting += filter(None, map(inspect.getmodule, vars(module).values()))
    return digest(texts)[:16]


def _is_library(name: str, file: str) -> bool:
    top = name.partition(".")[0]
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return bool(installed) or top == "fairgain" or top in sys.stdlib_module_names


@cache
def _vet(factory: str, shape: tuple[int, ...], classes: int) -> "Verdict":
    from fairgain.learners.networks.vetting import vet

    return vet(
        lambda: Custom(factory=factory, code=_code(factory)).build(shape, classes), shape, classes
    )
