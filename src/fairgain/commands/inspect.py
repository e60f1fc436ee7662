"""How data is read, before anything is trained on it."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.commands.doubts import with_copies
from fairgain.data.config import DataConfig
from fairgain.data.schema_file import write_schema
from fairgain.data.sources import load_dataset
from fairgain.errors import InputError
from fairgain.progress import Progress


def inspect_data(
    settings: DataConfig, progress: Progress, draft: Path | None = None
) -> dict[str, Any]:
    """`draft` is where to write a schema."""
    if draft and draft.exists():
        raise InputError(f"{draft} exists, and may hold your edits; delete it or name another file")
    dataset = load_dataset(settings, progress, need_label=False)
    if draft:
        write_schema(dataset, draft)
        progress.note(f"Wrote {draft}. Read and edit it: all that it holds will count as public.")
    return {
        "rows": len(dataset),
        "users": len(np.unique(dataset.users)),
        "features": int(np.prod(dataset.features.shape[1:])),
        "classes": {
            name: int((dataset.labels == number).sum())
            for number, name in enumerate(dataset.classes)
        },
        "range": dataset.schema.target and dataset.schema.target.summary,
        "columns": dataset.roles,
        "details": {column.name: column.summary for column in dataset.schema.columns},
        "groups": {name: _counts(values) for name, values in dataset.groups.items()},
        "notes": with_copies(dataset, len(dataset)),
        "digest": dataset.digest,
    }


def _counts(values: NDArray[np.str_]) -> dict[str, int]:
    names, counts = np.unique(values, return_counts=True)
    return dict(zip(names.tolist(), counts.tolist(), strict=True))
