"""Users' own code, named as `package.module:factory` or given as an object."""

import copy
import inspect
import re
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
from pydantic import model_validator

from fairgain.config import Config
from fairgain.errors import InputError
from fairgain.learners.fingerprint import hash_module, hash_object
from fairgain.learners.inputs import users_code
from fairgain.learners.objects import Named, as_factory, fitted_columns
from fairgain.learners.procedure import Procedure
from fairgain.learners.retraining import frozen_parts, retrainable

_objects: dict[str, Callable[..., Any]] = {}
"""The factories that have no importable name, by the one that `name_object` gave them."""


class FromFactory(Config):
    factory: str
    code: str
    """A hash of its source. It is part of the shards' key, and a worker's copy must match it."""
    state: str
    """A hash of the code as loaded and of a model that it made, for what its files do not show."""

    @model_validator(mode="before")
    @classmethod
    def _hash_the_code(cls, values: Any) -> Any:
        return values if "state" in values else {**_hashes(values["factory"]), **values}

    def make(self, shape: tuple[int, ...], classes: int) -> Any:
        if _hashes(self.factory)["code"] != self.code:
            raise InputError(f"a worker has another version of {self.factory}'s source")
        # A factory may return one object every time, which the shadow models would then share.
        inputs = shape[0] if len(shape) == 1 else shape
        return copy.deepcopy(retrainable(_call(_load(self.factory), inputs, classes)))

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
    named = model.fit if isinstance(model, Procedure) else model
    title = getattr(named, "__name__", type(model).__name__).strip("<>")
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


def forget_code() -> None:
    """Look at users' code anew: it may have been edited or reloaded since the last audit."""
    for cached in (sample_of, _as_given, _load, _hashes):
        cached.cache_clear()


@cache
def sample_of(name: str) -> Any:
    """Something that the factory makes, to tell its kind by; None if it needs a real shape."""
    with users_code(name):
        return retrainable(_as_given(name))


def frozen_in(name: str) -> list[str]:
    """Return the names of the model's frozen parts, which each shadow model trains again."""
    return frozen_parts(_as_given(name))


def columns_of(name: str) -> tuple[str, ...]:
    """The named columns that the user's model was fitted on, if it was."""
    factory = _load(name)
    return factory.columns if isinstance(factory, Named) else fitted_columns(_as_given(name))


@cache
def _as_given(name: str) -> Any:
    return _trial(_load(name))


def _trial(factory: Callable[..., Any]) -> Any:
    try:
        return _call(factory, 2, 2)
    except Exception:  # A network may need a real shape; its own trial will say if it is broken.
        return None


def _call(factory: Callable[..., Any], inputs: Any, classes: int) -> Any:
    """Optional parameters keep their defaults, unless they are named for what is on offer."""
    parameters, offered = (
        inspect.signature(factory).parameters,
        {"inputs": inputs, "classes": classes},
    )
    positional = (p for p in parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD)
    if any(p.default is p.empty for p in positional):
        return factory(inputs, classes)
    return factory(**{name: value for name, value in offered.items() if name in parameters})


def allow_local_imports() -> None:
    """Let modules be imported from the current folder, as `python` itself would."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def import_named(name: str) -> Any:
    module, _, attribute = name.partition(":")
    allow_local_imports()
    return getattr(import_module(module), attribute)


@cache
def _load(name: str) -> Callable[..., Any]:
    if name in _objects:
        return _objects[name]
    try:
        return as_factory(import_named(name))
    except Exception as error:  # Importing runs the user's code.
        raise InputError(f"cannot load learner {name!r}: {type(error).__name__}: {error}") from None


@cache
def _hashes(name: str) -> dict[str, str]:
    factory = _load(name)
    code = name if name in _objects else hash_module(sys.modules[name.partition(":")[0]])
    loaded = hash_object(factory)  # Before a call, which may change what it reaches.
    with users_code(name):
        made = retrainable(_trial(factory))
    shown = re.sub(
        r"0x[0-9a-f]+", "", repr(made.get_params() if hasattr(made, "get_params") else made)
    )
    return {"code": code, "state": hash_object([loaded, shown])}


def learner_kinds(learners: Sequence[Any]) -> dict[str, str]:
    """What the registry calls each learner, by its name in the results."""
    forget_code()
    kinds: dict[str, str] = {}
    for learner in learners:
        if isinstance(learner, str):
            kinds[learner] = learner
        elif learner is not None:
            kind = name_object(learner)
            title = kind.partition(":")[0]
            kinds[title if kinds.get(title, kind) == kind else f"{title}-{len(kinds) + 1}"] = kind
    return kinds
