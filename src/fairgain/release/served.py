"""A saved model as MLflow loads it. The MLflow model names this module, so it must stay."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgain.data.new_pictures import sent_pictures
from fairgain.data.tables.json_lines import for_columns
from fairgain.outputs import ADAPTER_WEIGHTS
from fairgain.release.model import Model, Place
from fairgain.release.saved import model_folder, read_saved


def load_model(folder: Place) -> Model:
    weights = read_saved(model_folder(Path(folder))).weights
    if weights == ADAPTER_WEIGHTS:
        from fairgain.release.adapter import AdapterModel

        return AdapterModel.load(folder)
    if weights == "booster.json":
        from fairgain.release.trees import TreeModel

        return TreeModel.load(folder)
    from fairgain.release.network import NetworkModel

    return NetworkModel.load(folder)


@dataclass(frozen=True)
class _Served:
    model: Model

    def predict(self, rows: Any, params: Any = None) -> pd.DataFrame:
        names = [column.name for column in self.model._schema.columns]
        if names:
            rows = for_columns(_records(rows), names, "the request")
        if column := self.model._schema.pictures:
            rows = sent_pictures(rows[column.name].tolist())
        answers = map(self.model._answers, self.model._batches(rows, {}))
        return pd.concat(answers, ignore_index=True)


def _records(rows: Any) -> list[dict[str, Any]]:
    """Return a request's records. MLflow hands on `inputs` and `instances` as NumPy's arrays."""
    if isinstance(rows, dict):
        rows = pd.DataFrame({name: np.atleast_1d(values) for name, values in rows.items()})
    if isinstance(rows, pd.DataFrame):
        return rows.to_dict("records") if len(rows.columns) else [{}] * len(rows)
    return [{name: np.asarray(value).tolist() for name, value in row.items()} for row in rows]


def _load_pyfunc(path: str) -> _Served:
    return _Served(load_model(path))
