"""The rows that a trained model has not seen."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from fairgain.data.config import DataConfig
from fairgain.data.dataset import Dataset, Records
from fairgain.data.given import Given, load_given, source_of
from fairgain.data.tables.raw import with_frame
from fairgain.data.tables.schema_file import declared_by
from fairgain.errors import InputError
from fairgain.progress import Progress
from fairgain.studies.config import StudyConfig
from fairgain.studies.prepare import Prepared, data_config

HELD_OUT = "held-out:"
"""What their ids start with."""
_FEWEST, _MOST_COMPARED, _OVERLAP = 10, 5000, 0.05


def read_like(own: Dataset, data: Given, settings: DataConfig, progress: Progress) -> Dataset:
    """Return other rows, encoded as those are. They keep their table."""
    declared = declared_by(own)
    changes = {"source": source_of(data), "label": declared.label or settings.label}
    try:
        settings = settings.model_copy(update=changes)
        return load_given(data, settings, progress, keep_table=True, declared=declared)
    except InputError as error:
        raise InputError(f"--held-out: {error}") from None


def with_held_out(prepared: Prepared, config: StudyConfig, progress: Progress) -> Prepared:
    """Return the data with the held-out rows as its test rows."""
    own, settings = prepared.dataset, data_config(config)
    other = read_like(own, config.held_out, settings, progress)
    if len(other) < _FEWEST:
        raise InputError(f"--held-out has {len(other)} row(s); an attack needs {_FEWEST} at least")
    if own.frame is not None:
        frame = with_frame(other, settings).frame
        assert frame is not None
        for name in own.frame.columns.difference(frame.columns):
            raise InputError(f"--held-out lacks the column {name!r}")
        other = replace(other, frame=frame[own.frame.columns])
    both = own.joined(replace(other, users=np.char.add(HELD_OUT, other.users)))
    split = replace(prepared.split, test=np.arange(len(own), len(both)))
    return replace(prepared, dataset=both, split=split, held_out=len(other))


def overlap(records: Records, member: NDArray[np.bool_]) -> list[str]:
    """Return a note, if held-out rows repeat training rows more often than those repeat each
    other."""
    keys = pd.Series(
        map(hash, zip(map(np.ndarray.tobytes, records.features), records.labels, strict=True))
    )
    seen, usual = keys[~member].isin(keys[member]), keys[member].duplicated(keep=False).mean()
    if seen.mean() <= usual + _OVERLAP + 3 * np.sqrt(usual * (1 - usual) / len(seen)):
        return []
    return [
        f"{seen.sum():,} of the {len(seen):,} held-out rows are training rows too, which makes the "
        "model look safer than it is; hold out only rows that it never saw"
    ]


def blind_scores(records: Records, member: NDArray[np.bool_]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return an attack that never sees the model, on a sample: its scores, and who is a member."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import cross_val_predict

    rng = np.random.default_rng(0)
    sides = (rng.permutation(np.flatnonzero(side))[:_MOST_COMPARED] for side in (member, ~member))
    sample = records[rows := np.concatenate(list(sides))]
    flat = sample.features.reshape(len(rows), -1)
    inputs = np.column_stack([flat[:, :: flat.shape[1] // 200 + 1], sample.labels])
    trees = HistGradientBoostingClassifier(max_iter=20, max_leaf_nodes=8, early_stopping=False)
    with threadpool_limits(1):
        return cross_val_predict(trees, inputs, member[rows], cv=2, method="predict_proba")[
            :, 1
        ], member[rows]
