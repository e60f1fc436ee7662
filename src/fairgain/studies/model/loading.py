"""A trained model, from wherever the user keeps it."""

import inspect
import os
import re
from pathlib import Path
from typing import Any

from fairgain.errors import InputError
from fairgain.learners.factories import allow_local_imports, import_named
from fairgain.learners.inputs import users_code
from fairgain.progress import Progress
from fairgain.release.served import load_model
from fairgain.tracking.models import load_mlflow_model

_PICKLES = (".joblib", ".pkl", ".pickle")
_TRUSTED = (
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRegressor",
    "scipy.sparse._csr.csr_matrix",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRegressor",
)
"""The types that usual models need besides those that skops trusts. No function is among them."""


def load_trained(source: Any, progress: Progress) -> Any:
    if not isinstance(source, str | os.PathLike):
        return source
    path = Path(source)
    if (path / "model.json").is_file():
        return load_model(source)
    if path.is_dir() or ":/" in str(source):
        return load_mlflow_model(os.fspath(source))
    if path.is_file():
        return _load_file(path, progress)
    if not re.fullmatch(r"[\w.]+:\w+", str(source)):
        raise InputError(
            f"model {str(source)!r} not found; give a .joblib, .pkl or .skops file, module:loader, "
            "an MLflow model's URI or a folder"
        )
    with users_code(str(source)):
        found = import_named(str(source))
        return found() if inspect.isfunction(found) else found


def _load_file(path: Path, progress: Progress) -> Any:
    with users_code(f"loading {path}"):
        if path.suffix.lower() in _PICKLES:
            return _load_pickle(path, progress)
        if path.suffix.lower() == ".skops":
            return _load_skops(path)
    raise InputError(
        f"{path} is no .joblib, .pkl or .skops file; write a function that opens it, and give that "
        "as module:loader"
    )


def _load_pickle(path: Path, progress: Progress) -> Any:
    import joblib

    progress.note(f"Note: {path} is a pickle, so loading it runs any code that it holds.")
    allow_local_imports()  # It may name the user's own classes.
    return joblib.load(path)


def _load_skops(path: Path) -> Any:
    import skops.io

    if others := sorted(set(skops.io.get_untrusted_types(file=path)).difference(_TRUSTED)):
        raise InputError(
            f"{path} holds types that could run code: {', '.join(others)}. If you trust them, "
            "open it with skops.io.load(trusted=...) in a function, and give that as module:loader"
        )
    return skops.io.load(path, trusted=list(_TRUSTED))
