"""Compiling kernels with numba, and a disk cache that parallel workers can share.

Numba's own (`cache=True`) numbers a kernel's files through an index, without a lock. Two workers
that compile it for different arrays can take the same number, and from then on one signature loads
the other's code: a TypeError at best, wrong gradients at worst. Here a file is named by its
signature, so there is no index to race for.

Numba has no public way to replace its cache, and a lock around it would not help with a damaged
file or a changed neighbour. So this module alone uses its private names. Run its tests before
raising the upper bound on numba.
"""

import glob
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
            compiled._cache = _Cache(function, options)
        return cast(_Function, compiled)

    return decorate


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function)
        sources = _hash_sources(Path(inspect.getfile(function)).parent)
        # A set, such as the fastmath flags, prints in another order in each process.
        flags = {
            name: sorted(value) if isinstance(value, set) else value
            for name, value in options.items()
        }
        stamp = self._impl.locator.get_source_stamp(), sources, flags
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, stamp)


class _Files(IndexDataCacheFile):  # type: ignore[misc]
    """Each file starts with a seal, by which a stale or damaged one is compiled anew."""

    def save(self, key: Any, data: Any) -> None:
        path, content = self._path(key), self._dump((key, data))
        with self._open_for_write(path) as file:
            file.write(self._seal(content) + b"\n" + content)
        if numba.config.DEBUG_CACHE:
            print(f"[cache] data saved to {str(path)!r}")

    def load(self, key: Any) -> Any:
        path = self._path(key)
        try:
            seal, _, content = path.read_bytes().partition(b"\n")
        except OSError:
            return None
        if seal != self._seal(content):
            return None
        stored_key, data = pickle.loads(content)
        if stored_key != key:  # Named tuples of different fields print alike, and so share a file.
            return None
        if numba.config.DEBUG_CACHE:
            print(f"[cache] data loaded from {str(path)!r}")
        return data

    def flush(self) -> None:
        index = Path(self._index_path)
        for path in index.parent.glob(f"{glob.escape(index.stem)}.*.nbc"):
            path.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        name = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return Path(self._index_path).with_suffix(f".{name}.nbc")

    def _seal(self, content: bytes) -> bytes:
        origin = repr((numba.__version__, self._source_stamp)).encode()
        return hashlib.sha256(origin + content).hexdigest().encode()


@cache
def _hash_sources(folder: Path) -> str:
    """Numba watches only a kernel's own file, but compiles in what it takes from its neighbours."""
    paths = [Path(__file__), *sorted(folder.glob("[!.]*.py"))]
    texts = (path.read_bytes() for path in paths if path.is_file())
    return hashlib.sha256(b"".join(texts)).hexdigest()
