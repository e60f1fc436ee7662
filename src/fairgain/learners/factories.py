"""Users' own code, named as `package.module:factory`."""

import inspect
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import model_validator

from fairgain.errors import InputError
from fairgain.files import digest
from fairgain.settings import Settings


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
