"""Hashes of users' code and objects that are the same in every process until they are edited."""

import inspect
import sys
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from fairgain.files import digest

_CLASS_NOISE = ("__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl")


def hash_module(first: ModuleType) -> str:
    """Of a module's file, and of those of the user's files that it imports from."""
    waiting = [first]
    texts: dict[str, str] = {}
    while waiting:
        module = waiting.pop()
        file = getattr(module, "__file__", None)
        if not file or module.__name__ in texts or (texts and _is_library(module.__name__)):
            continue
        texts[module.__name__] = Path(file).read_bytes().hex()
        waiting += filter(None, map(inspect.getmodule, vars(module).values()))
    return digest(texts)[:16]


def hash_object(value: Any) -> str:
    """Of an object's state and of the user's code that it reaches. A pickle would not do: it
    holds memory addresses, and only the names of the classes in it."""
    return digest(_outline(value, {}))[:16]


def _outline(value: Any, seen: dict[int, tuple[int, Any]]) -> Any:
    if value is None or isinstance(value, bool | int | float | complex | str | bytes):
        return repr(value)
    if id(value) in seen:
        return seen[id(value)][0]
    seen[id(value)] = len(seen), value  # Held, so that no later object gets its id.
    if isinstance(value, set | frozenset):
        return sorted(map(hash_object, value))
    return [_outline(part, seen) for part in _parts(value)]


def _parts(value: Any) -> list[Any]:
    if type(value) in (list, tuple):
        return list(value)
    if type(value) is dict:
        return [part for item in value.items() for part in item]
    if hasattr(value, "detach") and not inspect.isclass(value) and hasattr(value, "requires_grad"):
        return [value.requires_grad, value.detach().cpu().double().numpy()]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return [digest(value)]
    if isinstance(value, ModuleType):
        return [value.__name__ if _is_library(value.__name__) else hash_module(value)]
    if isinstance(value, type | FunctionType) and _is_library(value.__module__):
        return [value.__module__, value.__qualname__, *_captured(value)]
    if isinstance(value, type):
        return [value.__bases__, {k: v for k, v in vars(value).items() if k not in _CLASS_NOISE}]
    if isinstance(value, FunctionType):
        used = {name: value.__globals__.get(name) for name in _names(value.__code__)}
        return [value.__code__, value.__defaults__, value.__kwdefaults__, used, *_captured(value)]
    if hasattr(value, "cache_clear") and hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, staticmethod | classmethod | property):
        return [value.fget if isinstance(value, property) else value.__func__]
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # Such as a lock or an open file, which holds no settings.
        return [type(value)]
    return [list(part) if hasattr(part, "__next__") else part for part in reduced]


def _captured(value: type | FunctionType) -> list[Any]:
    """What an inner function took from around it."""
    return [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]


def _names(code: CodeType) -> list[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for names in inner for name in names)]


def _is_library(name: str | None) -> bool:
    top = (name or "__main__").partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return top != "__main__" and bool(
        installed or top == "fairgain" or top in sys.stdlib_module_names
    )
