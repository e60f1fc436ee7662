"""The learners by name."""

from collections.abc import Mapping
from typing import Any

from fairgain.errors import not_found
from fairgain.learners.estimator import Estimator, OwnTraining
from fairgain.learners.factories import sample_of
from fairgain.learners.fair.learner import FairExponential, FairNoRegret
from fairgain.learners.gbm.learner import DPGBM
from fairgain.learners.linear.perturbation import OutputPerturbation
from fairgain.learners.methods import ORDINARY
from fairgain.learners.networks.custom import Custom
from fairgain.learners.networks.kinds import ConvNet, FullyConnected, ResNet18
from fairgain.learners.objects import is_network
from fairgain.learners.procedure import Procedure
from fairgain.learners.protocol import Learner
from fairgain.learners.trees.baseline import XGBoost
from fairgain.learners.trees.dpboost import DPBoost
from fairgain.learners.trees.dpxgboost import DPXGBoost

_SMALL = {"batch_size": 256, "epochs": 30, "learning_rate": 0.01}
_LEARNERS: dict[str, tuple[type[Learner], dict[str, Any]]] = {
    "small-fc": (FullyConnected, {**_SMALL, "layers": 3, "units": 64}),
    "fc": (FullyConnected, {}),
    "convnet": (ConvNet, {}),
    "resnet18": (ResNet18, {}),
    "dp-gbm": (DPGBM, {}),
    "dpboost": (DPBoost, {}),
    "dpxgboost": (DPXGBoost, {}),
    "fair-exponential": (FairExponential, {}),
    "fair-no-regret": (FairNoRegret, {}),
    "fair-no-regret-linear": (FairNoRegret, {"hypotheses": "linear"}),
    "xgboost": (XGBoost, {}),
    ORDINARY: (XGBoost, {"n_trees": 100, "subsample": 1}),
    "output-perturbation": (OutputPerturbation, {}),
}


def learner_type(kind: str) -> type[Learner]:
    return _entry(kind)[0]


def setting_names(kind: str) -> list[str]:
    return list(_entry(kind)[0].model_fields)


def make_learner(kind: str, options: Mapping[str, Any], where: str = "") -> Learner:
    """The named learner, with `options` in place of its defaults."""
    settings, defaults = _entry(kind)
    return settings.parse({**defaults, **options}, where)


def _entry(kind: str) -> tuple[type[Learner], dict[str, Any]]:
    if ":" in kind:
        if isinstance(made := sample_of(kind), Procedure):
            claim = {"epsilon": made.epsilon, "delta": made.delta, "unit": made.unit}
            return OwnTraining, {**claim, "factory": kind}
        if hasattr(made, "fit") and not is_network(made):
            return Estimator, {"factory": kind}
        return Custom, {**_SMALL, "factory": kind}
    if kind not in _LEARNERS:
        raise not_found("learner", kind, _LEARNERS)
    return _LEARNERS[kind]
