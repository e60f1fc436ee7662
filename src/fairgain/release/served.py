"""A saved model as MLflow loads it. The MLflow model names this module, so it must stay."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgain.data.tables.cells import tidy_names
from fairgain.errors import InputError
from fairgain.release.model import Model, Place
from fairgain.release.saved import read_saved


def load_model(folder: Place) -> Model:
    if (inside := Path(folder, "data", "model")).is_dir():  # The folder of its MLflow model.
        folder = inside
    if read_saved(Path(folder)).weights == "booster.json":
        from fairgain.release.trees import TreeModel

        return TreeModel.load(folder)
    from fairgain.release.network import NetworkModel

    return NetworkModel.load(folder)


@dataclass(frozen=True)
class _Served:
    model: Model

    def predict(self, rows: Any, params: Any = None) -> pd.DataFrame:
        if self.model._schema.columns:
            rows = self._with_every_column(_as_frame(rows))
        answers = map(self.model._answers, self.model._batches(rows, {}))
        return pd.concat(answers, ignore_index=True)

    def _with_every_column(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A field that every record omits is a gap, as it is where only some omit it."""
        given = {name.casefold() for name in tidy_names([str(each) for each in rows.columns])}
        names = [column.name for column in self.model._schema.columns]
        absent = [name for name in names if name.casefold() not in given]
        if absent == names and given:
            raise InputError(f"the request has none of the model's columns: {', '.join(names)}")
        return rows.reindex(columns=[*rows.columns, *absent])


def _as_frame(rows: Any) -> pd.DataFrame:
    """Return a request's records. MLflow hands on `inputs` and `instances` as they came."""
    if isinstance(rows, dict):
        return pd.DataFrame({name: np.atleast_1d(values) for name, values in rows.items()})
    return rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))


def _load_pyfunc(path: str) -> _Served:
    return _Served(load_model(path))
