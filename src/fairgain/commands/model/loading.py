"""A trained model, from wherever the user keeps it, and its outputs."""

import copy
import inspect
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fairgain.data.dataset import Dataset, Records
from fairgain.data.tables.categories import keys_of
from fairgain.data.tables.cells import TEXT
from fairgain.errors import InputError
from fairgain.learners import inputs
from fairgain.learners.factories import import_named
from fairgain.learners.objects import fitted_columns
from fairgain.release.model import Model
from fairgain.release.served import load_model
from fairgain.tracking.models import load_mlflow_model


def load_trained(source: Any) -> Any:
    if not isinstance(source, str | os.PathLike):
        return source
    if Path(source, "model.json").is_file():
        return load_model(source)
    if Path(source).is_dir() or ":/" in str(source):
        return load_mlflow_model(os.fspath(source))
    if not re.fullmatch(r"[\w.]+:\w+", str(source)):
        raise InputError(
            f"model {str(source)!r} not found; give module:loader, an MLflow model's URI or a "
            "folder. For a pickle, write a loader that opens it"
        )
    with inputs.users_code(str(source)):
        found = import_named(str(source))
        return found() if inspect.isfunction(found) else found


def trained_outputs(model: Any, dataset: Dataset, records: Records) -> NDArray[np.float64]:
    """As a shadow model's: a logit for each of the data set's classes, or a scaled value."""
    if isinstance(model, Model) and model.defense:
        raise InputError(
            f"this model serves by {model.defense}, and the attack needs its confidences; train "
            f"one without it, and pass --defense {model.defense} here"
        )
    target, frame = dataset.schema.target, records.frame
    with inputs.users_code("the model"):
        given = records.features if frame is None else _raw(model, frame)
        if hasattr(model, "named_parameters"):
            outputs = _network_outputs(model, given)
            if target:
                return target.scaled(outputs)
            outputs = np.pad(outputs, ((0, 0), (outputs.shape[1] == 1, 0)))
        else:
            outputs = inputs.outputs_of(model, given, target)
    if not np.isfinite(outputs).all():
        raise InputError("the model's outputs are not all finite")
    if target:
        return outputs
    columns = _columns(model, dataset, records, outputs.shape[1])
    logits = np.full((len(records), dataset.outputs + 1), inputs.IMPOSSIBLE)
    logits[:, columns] = outputs
    return logits[:, :-1]


def _raw(model: Any, frame: pd.DataFrame) -> Any:
    features = inputs.features_of(frame, fitted_columns(model))
    if inputs.needs_categories(model):
        features = inputs.as_categories(features, inputs.category_types(features))
    unnamed = hasattr(model, "n_features_in_") and not hasattr(model, "feature_names_in_")
    return features.to_numpy() if unnamed else features


def _network_outputs(network: Any, given: Any) -> NDArray[np.float64]:
    import torch

    network = copy.deepcopy(network).eval()
    rows = torch.tensor(np.asarray(given, dtype=np.float32)).to(next(network.parameters()))
    with torch.no_grad():
        parts = [network(part).reshape(len(part), -1) for part in rows.split(1024)]
    return torch.cat(parts).cpu().double().numpy()


def _columns(model: Any, dataset: Dataset, records: Records, width: int) -> NDArray[Any]:
    """The class number of each of its columns; −1 for one that the data lacks."""
    frame = records.frame
    order = (
        np.unique(records.labels) if frame is None else inputs.sorted_classes(frame, records.labels)
    )
    named = model.classes if isinstance(model, Model) else getattr(model, "classes_", ())
    known = keys_of(pa.array(dataset.classes, TEXT))
    found = pd.Index(known).get_indexer(keys_of(pa.array([*map(str, named)], TEXT)))
    if len(found) == width and (found >= 0).sum() == min(width, len(known)):
        return found
    if width != len(order):
        raise InputError(f"the model gives {width} columns, but the data has {len(order)} classes")
    return order
