"""Compiling kernels with numba, and a disk cache that parallel workers can share.

Numba's own (`cache=True`) numbers a kernel's files through an index, without a lock. Two workers
that compile it for different arrays can take the same number, and from then on one signature loads
the other's code: a TypeError at best, wrong gradients at worst. Here a file is named by its
signature, so there is no index to race for.
"""

import hashlib
import inspect
import pickle
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[_Function], _Function]:
    """`numba.njit`, cached on disk."""

    def decorate(function: _Function) -> _Function:
        compiled = numba.njit(**options)(function)
        if compiled is not function:  # NUMBA_DISABLE_JIT leaves it as it is.
            compiled._cache = _Cache(function)
        return cast(_Function, compiled)

    return decorate


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        sources = _hash_sources(Path(inspect.getfile(function)).parent)
        stamp = self._impl.locator.get_source_stamp(), sources
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, stamp)


class _Files(IndexDataCacheFile):  # type: ignore[misc]
    """Each file starts with a seal, by which a stale or damaged one is compiled anew."""

    def save(self, key: Any, data: Any) -> None:
        code = self._dump(data)
        with self._open_for_write(self._path(key)) as file:
            file.write(self._seal(key, code) + b"\n" + code)

    def load(self, key: Any) -> Any:
        try:
            seal, _, code = self._path(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        return pickle.loads(code) if seal == self._seal(key, code) else None

    def _path(self, key: Any) -> Path:
        name = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return Path(self._index_path).with_suffix(f".{name}.nbc")

    def _seal(self, key: Any, code: bytes) -> bytes:
        origin = repr((numba.__version__, self._source_stamp, key)).encode()
        return hashlib.sha256(origin + code).hexdigest().encode()


@cache
def _hash_sources(folder: Path) -> str:
    """Numba watches only a kernel's own file, but compiles in what it takes from its neighbours."""
    texts = (path.read_bytes() for path in sorted(folder.glob("[!.]*.py")))
    return hashlib.sha256(b"".join(texts)).hexdigest()
