"""How data is read, before anything is trained on it."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.data.config import DataConfig
from fairgain.data.sources import load_with_table
from fairgain.data.tables.schema_draft import draft_schema
from fairgain.errors import InputError
from fairgain.outputs import is_stream, writing_named
from fairgain.progress import Progress
from fairgain.studies.doubts import with_copies


def inspect_data(
    settings: DataConfig, progress: Progress, draft: Path | None = None
) -> dict[str, Any]:
    """Return how the data is read. `draft` is where to write a schema."""
    if draft and draft.resolve().exists() and not is_stream(draft):
        raise InputError(f"{draft} exists, and may hold your edits; delete it or name another file")
    dataset = load_with_table(settings, progress, need_label=False)
    if draft:
        with writing_named(draft) as file:
            file.write(draft_schema(dataset, settings).encode())
        progress.note(
            f"Wrote {draft}. Enable the lines that you would publish; the rest stay private."
        )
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
