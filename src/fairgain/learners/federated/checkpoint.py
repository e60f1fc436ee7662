"""A training's state after its latest round, kept as plain arrays."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairgain.data.reading import reading
from fairgain.errors import InputError
from fairgain.files import refuse_later_format, replacing
from fairgain.progress import Progress

FORMAT = 1
HISTORY = ("updates", "above_clip", "not_finite", "norm_sum")


@dataclass(frozen=True)
class Checkpoint:
    weights: NDArray[np.float32]
    history: NDArray[np.float64]
    """(finished rounds, HISTORY)."""

    def save(self, path: Path) -> None:
        with replacing(path, private=True) as temporary, temporary.open("wb") as file:
            np.savez(file, format=FORMAT, weights=self.weights, history=self.history)


def load_checkpoint(path: Path, progress: Progress) -> Checkpoint | None:
    """The archive's own checksums show damage."""
    if not path.exists():
        return None
    try:
        with reading(path), path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            if (version := int(arrays["format"])) <= FORMAT:
                return Checkpoint(arrays["weights"], arrays["history"])
    except (InputError, KeyError):
        progress.note(f"The checkpoint {path} is damaged; its rounds are trained again.")
        return None
    refuse_later_format(path, version, FORMAT)
    return None
