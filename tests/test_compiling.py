import itertools
import os
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest

import fairgain
from fairgain.compiling import kernel

DENSE = np.arange(8.0)
STRIDED = np.arange(8.0)[::2]


def total(values):
    result = 0.0
    for index in range(len(values)):
        result += values[index]
    return result


def fresh():
    """The kernel as a new process finds it."""
    return kernel()(total)


@pytest.fixture(autouse=True)
def _cold_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path / "cache"))


def held_writes(values, monkeypatch):
    """What a worker would put in place after compiling, kept from the others for now."""
    writes = []
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", lambda a, b: writes.append((Path(b), Path(a).read_bytes())))
        fresh()(values)
    return writes


def test_workers_that_compile_at_once_never_swap_code(monkeypatch):
    writes = held_writes(DENSE, monkeypatch) + held_writes(STRIDED, monkeypatch)
    assert len(writes) >= 2
    for order in itertools.permutations(writes):
        for path, content in order:
            path.write_bytes(content)
        later = fresh()
        assert (later(STRIDED), later(DENSE)) == (12, 28)


def test_a_later_process_compiles_nothing():
    for values in (DENSE, STRIDED):
        fresh()(values)
    later = fresh()
    assert (later(STRIDED), later(DENSE)) == (12, 28)
    assert not later.stats.cache_misses


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_file_is_compiled_anew(tmp_path, kept):
    fresh()(DENSE)
    [path] = tmp_path.rglob("*.nbc")
    os.truncate(path, int(kept * path.stat().st_size))
    assert fresh()(DENSE) == 28
    later = fresh()
    assert later(DENSE) == 28
    assert not later.stats.cache_misses


def test_signatures_that_print_alike_keep_their_own_code():
    for fields in ("a b", "b a"):
        assert kernel()(lambda pair: pair.a)(namedtuple("Pair", fields)(a=1, b=2)) == 1


def test_other_options_get_other_code():
    def divide(by):
        return 1.0 / by

    assert kernel(error_model="numpy")(divide)(0.0) == np.inf
    with pytest.raises(ZeroDivisionError):
        kernel()(divide)(0.0)


def test_recompiling_forgets_the_files():
    fresh()(DENSE)
    fresh().recompile()
    later = fresh()
    later(DENSE)
    assert later.stats.cache_misses


def test_numba_debug_cache_names_the_files(monkeypatch, capsys):
    monkeypatch.setattr("numba.core.config.DEBUG_CACHE", 1)
    for word in ("saved", "loaded"):
        fresh()(DENSE)
        assert f"[cache] data {word}" in capsys.readouterr().out


def test_a_change_to_a_neighbouring_file_is_noticed():
    Path("dangling.py").symlink_to("nowhere")
    Path("main.py").write_text(
        "from fairgain.compiling import kernel\n"
        "from constants import SIDE\n"
        "print(kernel()(lambda: SIDE)())\n"
    )
    for side in (64, 128):
        Path("constants.py").write_text(f"SIDE = {side}\n")
        assert int(subprocess.check_output([sys.executable, "main.py"])) == side


def test_no_kernel_goes_around_the_shared_cache():
    sources = Path(fairgain.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if b"njit" in path.read_bytes()] == ["compiling.py"]
