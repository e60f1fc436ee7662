"""Writing a saved model as an MLflow model, and loading a user's."""

import os
import shutil
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from fairgain.errors import InputError
from fairgain.tracking.store import import_mlflow, open_tracker, tracking_uri

SERVING_NEEDS = (
    "numpy",
    "scipy",
    "pandas",
    "pyarrow",
    "pillow",
    "pydantic",
    "filelock",
    "lazy-loader",
    "rich",
)
"""Besides MLflow and the library of the weights. A test checks the list."""
_FLAVORS = ("sklearn", "xgboost", "lightgbm", "catboost", "pytorch")
_CODE = ("*.py", "*.pyi", "data/**/*.py", "release/*.py", "audit/__init__.py", "audit/defenses.py")


def write_mlflow_model(
    folder: Path,
    saved: Sequence[Path],
    inputs: list[str] | tuple[int, ...],
    outputs: Mapping[str, str],
    libraries: Sequence[str],
    tags: Mapping[str, Any],
) -> None:
    """`inputs` are the names of the columns, or the shape of an image. The code that reads raw rows
    travels with the model, so that serving installs nothing under the name fairgain."""
    import_mlflow()
    from mlflow import pyfunc
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, Schema, TensorSpec

    # A table's columns get no types. MLflow would refuse an integer for a double and a number for a
    # category, and with untyped columns it refuses CSV and drops a name in another case.
    given, metadata = None, dict(tags)
    if isinstance(inputs, tuple):
        given = Schema([TensorSpec(np.dtype(np.uint8), (-1, *inputs))])
    else:
        metadata["columns"] = list(inputs)
    answers: list[Any] = [ColSpec(kind, name) for name, kind in outputs.items()]
    pins = [f"{name}=={version(name).partition('+')[0]}" for name in (*libraries, *SERVING_NEEDS)]
    with TemporaryDirectory() as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example")  # One would be somebody's record.
        (data := Path(draft, "model")).mkdir()
        for path in saved:
            shutil.copy(path, data)
        pyfunc.save_model(
            str(folder),
            loader_module="fairgain.release.served",
            data_path=str(data),
            code_paths=[str(_copy_code(Path(draft, "fairgain")))],
            signature=ModelSignature(given, Schema(answers)),
            pip_requirements=[f"mlflow=={version('mlflow')}", *pins],
            metadata=metadata,
        )


def _copy_code(target: Path) -> Path:
    package = Path(str(files("fairgain")))
    for path in (each for pattern in _CODE for each in package.glob(pattern)):
        (copy := target / path.relative_to(package)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    return target


def load_mlflow_model(uri: str) -> Any:
    """The library's own object where MLflow has one, as only that gives probabilities."""
    import_mlflow()
    import mlflow

    with ExitStack() as held:
        try:
            if uri.startswith(("models:", "runs:")):
                held.enter_context(open_tracker(f"cannot open the MLflow store for {uri}"))
                # A version points on to its run, which MLflow looks up in the global store.
                held.enter_context(patch.dict(os.environ, MLFLOW_TRACKING_URI=tracking_uri()))
            place = held.enter_context(TemporaryDirectory())
            folder = mlflow.artifacts.download_artifacts(uri, dst_path=place)
            flavors = mlflow.models.Model.load(folder).flavors
            for name in (name for name in _FLAVORS if name in flavors):
                return getattr(mlflow, name).load_model(folder)
            return _Answers(mlflow.pyfunc.load_model(folder))
        except Exception as error:  # Loading runs the model's own code.
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"cannot load the MLflow model {uri}: {cause}") from None


class _Answers:
    """A generic model, whose answer must hold numbers: a column for each class, or the value."""

    def __init__(self, model: Any) -> None:
        self._model, answers = model, model.metadata.get_output_schema()
        names = answers.input_names() if answers and answers.has_input_names() else []
        self.classes_ = [n.partition(":")[2] for n in names if n.startswith("probability:")]

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(self._model.predict(rows)).select_dtypes("number")
