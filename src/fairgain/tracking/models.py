"""Writing a saved model as an MLflow model."""

import shutil
import warnings
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from fairgain.tracking.store import import_mlflow

SERVING_NEEDS = ("numpy", "pandas", "pyarrow", "pydantic", "filelock", "lazy-loader", "rich")
"""Besides MLflow and the library of the weights. A test checks the list."""
_CODE = ("*.py", "*.pyi", "data/**/*.py", "release/*.py")


def write_mlflow_model(
    folder: Path,
    saved: Sequence[Path],
    inputs: Sequence[str] | tuple[int, ...],
    outputs: Sequence[str],
    library: str,
    tags: Mapping[str, Any],
) -> None:
    """`inputs` are the names of the columns, or the shape of an image. The code that reads raw rows
    travels with the model, so that serving installs nothing under the name fairgain."""
    import_mlflow()
    from mlflow import pyfunc
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, Schema, TensorSpec
    from mlflow.types.schema import AnyType

    # MLflow would refuse an integer for a double, and a number for a category such as 1.
    columns: list[Any] = [ColSpec(AnyType(), each) for each in inputs if isinstance(each, str)]
    given = Schema(columns or [TensorSpec(np.dtype(np.uint8), (-1, *map(int, inputs)))])
    answers: list[Any] = [
        ColSpec("float" if place else "string", name) for place, name in enumerate(outputs)
    ]
    pins = [f"{name}=={version(name).partition('+')[0]}" for name in (library, *SERVING_NEEDS)]
    with TemporaryDirectory(dir=folder.parent, prefix=".") as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example")  # One would be somebody's record.
        (data := Path(draft, "model")).mkdir()
        for path in saved:
            shutil.copy(path, data)
        pyfunc.save_model(
            str(written := Path(draft, "mlflow")),
            loader_module="fairgain.release.served",
            data_path=str(data),
            code_paths=[str(_copy_code(Path(draft, "fairgain")))],
            signature=ModelSignature(given, Schema(answers)),
            pip_requirements=[f"mlflow=={version('mlflow')}", *pins],
            metadata=dict(tags),
        )
        written.replace(folder)


def _copy_code(target: Path) -> Path:
    package = Path(str(files("fairgain")))
    for path in (each for pattern in _CODE for each in package.glob(pattern)):
        (copy := target / path.relative_to(package)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    return target
