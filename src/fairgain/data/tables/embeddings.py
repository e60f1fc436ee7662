"""Texts as the vectors of a pretrained encoder."""

import os
import sys
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.errors import InputError


def embed(texts: list[str], encoder: str, *, alone: bool = False) -> NDArray[np.float32]:
    """Of shape (texts, width), each of length 1. Unless each is embedded `alone`, its last digits
    depend on the other texts."""
    show = len(texts) > 1000 and sys.stderr.isatty()
    return _load(encoder).encode(
        texts, batch_size=1 if alone else 32, normalize_embeddings=True, show_progress_bar=show
    )


@cache
def _load(encoder: str) -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError:
        raise InputError("--encoder needs fairgain's extra `text`: pip install '.[text]'") from None
    disable_progress_bar()
    try:
        return SentenceTransformer(os.path.expanduser(encoder))  # noqa: PTH111
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"cannot load the encoder {encoder!r}: {cause}") from None
