"""The state of the process in which networks train."""

import ctypes
import logging
import platform
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # glibc's malloc.h.
_HARMLESS_WARNINGS = (
    "Full backward hook is firing",  # Opacus hooks the first layer, whose input has no gradient.
    ".*LeafSpec",
    r"Found \d+ module\(s\) in eval mode",  # Frozen ones stay in it.
    "GPU available but not used",
)


@contextmanager
def exact_arithmetic(precision: str = "float32") -> Iterator[None]:
    """Full float32, with sums in one order. A process for each core beats threads anyway.

    With `bfloat16`, a CPU that has it multiplies matrices in that, and a GPU in TF32, which is the
    least that torch offers for float32 tensors there. Both add up in float32.
    """
    _keep_freed_memory()
    backends: Any = torch.backends
    cudnn, reduced = backends.cudnn, precision == "bfloat16"
    wanted: list[tuple[Any, str, Any]] = [
        (cudnn, "deterministic", True),
        (cudnn, "benchmark", False),
        (cudnn.conv, "fp32_precision", "tf32" if reduced else "ieee"),
        (cudnn.rnn, "fp32_precision", "tf32" if reduced else "ieee"),
        (backends.mkldnn.conv, "fp32_precision", "bf16" if reduced else "ieee"),
        (backends.cuda.matmul, "fp32_precision", "ieee"),
        (backends.mkldnn.matmul, "fp32_precision", "ieee"),
    ]
    with ExitStack() as undo:
        for backend, name, value in wanted:
            undo.callback(setattr, backend, name, getattr(backend, name))
            setattr(backend, name, value)
        # torch's older getter, which Lightning calls, raises if a `matmul` flag is lower than the
        # older setter left it. So both are "ieee" while it is read, and that setter lowers them.
        undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("medium" if reduced else "highest")
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        # Confident predictions give denormal gradients, which are many times slower to multiply.
        undo.callback(torch.set_flush_denormal, sys.float_info.min / 2 == 0)
        torch.set_flush_denormal(True)
        yield


@contextmanager
def hiding_unused_gpus(device: torch.device) -> Iterator[None]:
    """Let torch report no GPU while a network trains on the CPU.

    Lightning saves each GPU's random state, and Adam asks for the current stream. Both would start
    CUDA. An empty CUDA_VISIBLE_DEVICES would not do, as CUDA reads that once for the whole process.
    """
    is_available = torch.cuda.is_available
    if device.type == "cpu":
        torch.cuda.is_available = lambda: False
    try:
        yield
    finally:
        torch.cuda.is_available = is_available


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Lightning would introduce itself once for every shadow model."""
    disabled = logging.root.manager.disable
    logging.disable(max(disabled, logging.INFO))
    try:
        with warnings.catch_warnings():
            for message in _HARMLESS_WARNINGS:
                warnings.filterwarnings("ignore", message)
            yield
    except SystemExit as stop:
        # Lightning turns Ctrl-C into exit code 1.
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise
    finally:
        logging.disable(disabled)


@cache
def _keep_freed_memory() -> None:
    """glibc would hand each chunk's tensors back to the system, and the page faults of getting
    them again take a third of a convolutional network's step. This lasts for the process."""
    if platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        library.mallopt(_M_MMAP_THRESHOLD, 2**25)
        library.mallopt(_M_TRIM_THRESHOLD, 2**28)
