"""Asking a trained model about records, and reading its answers as logits or values."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.data.dataset import Dataset, Records
from fairgain.errors import InputError
from fairgain.learners import inputs
from fairgain.learners.objects import fitted_columns, is_network
from fairgain.learners.retraining import can_retrain, retrainable
from fairgain.release.model import Model

_ROUNDING = 1e-2
"""How far from 1 the probabilities of a row may add up to, in half precision."""
_STRETCH = -10


def ask(model: Any, dataset: Dataset, records: Records) -> Floats:
    """Return a logit for each record and each of the model's own classes, or its scaled value."""
    if isinstance(model, Model) and model.defense:
        raise InputError(
            f"this model serves by {model.defense}, and the attack needs its confidences; train "
            f"one without it, and pass --defense {model.defense} here"
        )
    target = dataset.schema.target
    with inputs.users_code("the model"):
        given = _given(model, dataset, records)
        if is_network(model):
            outputs = _network_outputs(model, given)
            if target:
                outputs = target.scaled(outputs)
            else:
                outputs = _as_logits(outputs, are_chances=gives_chances(model, given))
        elif target or hasattr(model, "predict_proba"):
            outputs = inputs.outputs_of(model, given, target)
        elif hasattr(model, "decision_function"):
            outputs = _decisions(model, given)
        else:
            outputs = _predictions(model, given)
    if not np.isfinite(outputs).all():
        raise InputError("the model's outputs are not all finite")
    if not target and outputs.shape[1] == 1:  # `predict_proba` gave the second class's alone.
        return _as_logits(np.exp(outputs), are_chances=True)
    return outputs


def gives_chances(network: Any, given: Any) -> bool:
    """Return whether the network ends in a sigmoid or a softmax.

    The logits of a weak network may lie in [0, 1] too, but they leave it when its weights grow.
    """
    import torch

    if _leave_unit_range(_network_outputs(network, given)):
        return False
    stretched = copy.deepcopy(network)
    with torch.no_grad():
        for weights in stretched.parameters():
            weights.copy_(weights * _STRETCH)
    return not _leave_unit_range(_network_outputs(stretched, given))


def _given(model: Any, dataset: Dataset, records: Records) -> Any:
    if (frame := records.frame) is None:
        return records.features
    if inputs.reads_texts(model):
        return inputs.texts_of(frame, inputs.text_column(frame, dataset.schema))
    features = inputs.features_of(frame, columns := fitted_columns(model))
    if inputs.needs_arrays(model):
        return np.array(features, dtype=np.float32)
    if inputs.needs_categories(model):
        features = inputs.as_categories(features, inputs.category_types(features))
    named = columns or hasattr(model, "feature_names_in_")
    return features.to_numpy() if hasattr(model, "n_features_in_") and not named else features


def _network_outputs(network: Any, given: Any) -> Floats:
    import torch

    network = copy.deepcopy(network).eval()
    rows = torch.tensor(np.asarray(given, dtype=np.float32)).to(next(network.parameters()))
    with torch.no_grad():
        parts = [network(part).reshape(len(part), -1) for part in rows.split(1024)]
    return torch.cat(parts).cpu().double().numpy()


def _decisions(model: Any, given: Any) -> Floats:
    logits = inputs.outputs_of(model, given, None)
    # A margin that is never negative would always choose the second class.
    positive = logits.shape[1] == 2 and not _leave_unit_range(logits) and not logits[:, 0].any()
    if positive and hasattr(model, "predict") and len(np.unique(model.predict(given))) > 1:
        raise InputError(
            "the model's decision_function gives probabilities, which would be read as logits; "
            "give them by predict_proba"
        )
    return logits


def _predictions(model: Any, given: Any) -> Floats:
    """Return the logits of a model whose `predict` gives scores, as a booster's or Keras's does."""
    way_out = "the attack needs predict_proba or decision_function"
    if not hasattr(model, "predict"):
        raise InputError(f"the model is a {type(model).__name__}, which cannot predict; {way_out}")
    if can_retrain(model) and not hasattr(retrainable(model), "predict_proba"):
        raise InputError(f"the model gives no probabilities; {way_out}, or else --task regression")
    outputs = inputs.predictions_of(model, given).reshape(len(given), -1)
    if not (outputs % 1).any():
        raise InputError(f"the model's predict gives classes, and no confidences; {way_out}")
    return _as_logits(outputs, are_chances=not _leave_unit_range(outputs))


def _as_logits(outputs: Floats, *, are_chances: bool) -> Floats:
    """Undo a softmax or a sigmoid. A single column speaks for the second of two classes."""
    if are_chances and outputs.shape[1] == 1:
        return inputs.logarithm(np.hstack([1 - outputs, outputs]))
    if are_chances and np.allclose(outputs.sum(axis=1), 1, atol=_ROUNDING):
        return inputs.logarithm(outputs)
    if are_chances:  # Each class has a sigmoid of its own.
        return inputs.logarithm(outputs) - inputs.logarithm(1 - outputs)
    return np.hstack([np.zeros_like(outputs), outputs]) if outputs.shape[1] == 1 else outputs


def _leave_unit_range(outputs: NDArray[Any]) -> bool:
    return bool(((outputs < 0) | (outputs > 1)).any())
