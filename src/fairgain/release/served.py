"""A saved model as MLflow loads it. The MLflow model names this module, so it must stay."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.data.tables.frames import read_frame
from fairgain.errors import InputError
from fairgain.files import read_json
from fairgain.release.model import Model, Place, opening


def load_model(folder: Place) -> Model:
    if (inside := Path(folder, "data", "model")).is_dir():  # The folder of its MLflow model.
        folder = inside
    if not (path := Path(folder, "model.json")).is_file():
        raise InputError(f"{folder} holds no saved model: model.json is missing")
    with opening(path):
        is_booster = read_json(path)["weights"] == "booster.json"
    if is_booster:
        from fairgain.release.trees import TreeModel

        return TreeModel.load(folder)
    from fairgain.release.network import NetworkModel

    return NetworkModel.load(folder)


@dataclass(frozen=True)
class _Served:
    model: Model

    def predict(self, rows: Any, params: Any = None) -> pd.DataFrame:
        if isinstance(rows, pd.DataFrame):
            rows = self.model._encoded(read_frame(rows, keep_empty=True))
        return self.model._answers(rows)


def _load_pyfunc(path: str) -> _Served:
    return _Served(load_model(path))
