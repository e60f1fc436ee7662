"""The learners by name."""

from collections.abc import Mapping
from typing import Any, cast

from fairgain.errors import not_found
from fairgain.learners.networks.kinds import ConvNet, FullyConnected, ResNet18
from fairgain.learners.protocol import Learner
from fairgain.learners.trees.baseline import XGBoost
from fairgain.learners.trees.dpboost import DPBoost
from fairgain.learners.trees.dpxgboost import DPXGBoost
from fairgain.settings import Settings

_LEARNERS: dict[str, tuple[type[Settings], dict[str, Any]]] = {
    "small-fc": (
        FullyConnected,
        {"layers": 3, "units": 64, "batch_size": 256, "epochs": 30, "learning_rate": 0.01},
    ),
    "fc": (FullyConnected, {}),
    "convnet": (ConvNet, {}),
    "resnet18": (ResNet18, {}),
    "dpboost": (DPBoost, {}),
    "dpxgboost": (DPXGBoost, {}),
    "xgboost": (XGBoost, {}),
}


def learner_type(kind: str) -> type[Learner]:
    if kind not in _LEARNERS:
        raise not_found("learner", kind, _LEARNERS)
    return cast(type[Learner], _LEARNERS[kind][0])


def setting_names(kind: str) -> list[str]:
    return list(cast(type[Settings], learner_type(kind)).model_fields)


def make_learner(kind: str, options: Mapping[str, Any], where: str = "") -> Learner:
    """The named learner, with `options` in place of its defaults."""
    settings = cast(type[Settings], learner_type(kind))
    return cast(Learner, settings.parse({**_LEARNERS[kind][1], **options}, where))
