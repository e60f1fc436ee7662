"""Users' own code, named as `package.module:factory` or given as an object."""

import inspect
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
from pydantic import model_validator

from fairgain.errors import InputError
from fairgain.learners.fingerprint import hash_module, hash_object
from fairgain.learners.objects import as_factory
from fairgain.settings import Settings

_objects: dict[str, Callable[..., Any]] = {}
"""The factories that have no importable name, by the one that `name_object` gave them."""


class FromFactory(Settings):
    factory: str
    code: str
    """A hash of its source. It is part of the shards' key, and a worker's copy must match it."""

    @model_validator(mode="before")
    @classmethod
    def _hash_the_code(cls, values: Any) -> Any:
        return values if "code" in values else {**values, "code": _code(values["factory"])}

    def make(self, shape: tuple[int, ...], classes: int) -> Any:
        if _code(self.factory) != self.code:
            raise InputError(f"a worker has another version of {self.factory}'s source")
        return _call(_load(self.factory), shape[0] if len(shape) == 1 else shape, classes)

    def __reduce__(self) -> tuple[Any, ...]:
        """An object travels to the workers with its learner."""
        carried = cloudpickle.dumps(_objects[self.factory]) if self.factory in _objects else None
        return _arrive, (type(self), self.model_dump(), carried)


def _arrive(kind: type[FromFactory], values: dict[str, Any], carried: bytes | None) -> FromFactory:
    if carried and values["factory"] not in _objects:
        _objects[values["factory"]] = cloudpickle.loads(carried)
    return kind.model_validate(values)


def name_object(model: Any) -> str:
    """Register a model or a factory as `title:hash`, which the registry then knows."""
    title = getattr(model, "__name__", type(model).__name__).strip("<>")
    try:
        factory = as_factory(model)
        cloudpickle.dumps(factory)
        name = f"{title}:{hash_object(factory)}"
    except InputError:
        raise
    except Exception as error:  # Copying runs the user's code.
        raise InputError(f"cannot copy learner {title}: {type(error).__name__}: {error}") from None
    _objects[name] = factory
    return name


@cache
def makes_estimators(name: str) -> bool:
    """Whether the factory gives scikit-learn style classifiers, rather than networks."""
    factory = _load(name)
    try:
        made = _call(factory, 2, 2)
    except Exception:  # A network may need a real shape; its own trial will say if it is broken.
        return False
    return hasattr(made, "fit") and not hasattr(made, "forward")


def _call(factory: Callable[..., Any], inputs: Any, classes: int) -> Any:
    parameters = inspect.signature(factory).parameters.values()
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if hasattr(factory, "fit"):  # An estimator's class: its optional arguments are not ours.
        positional = [p for p in positional if p.default is p.empty]
    return factory(inputs, classes) if positional else factory()


@cache
def _load(name: str) -> Callable[..., Any]:
    if name in _objects:
        return _objects[name]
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
    _load(name)
    return name if name in _objects else hash_module(sys.modules[name.partition(":")[0]])
