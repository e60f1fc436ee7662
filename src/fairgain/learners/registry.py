"""The learners by name."""

from collections.abc import Mapping, Sequence
from typing import Any

from fairgain.data.config import Tokenizer
from fairgain.errors import InputError, not_found
from fairgain.learners.estimator import Estimator, OwnTraining
from fairgain.learners.factories import sample_of
from fairgain.learners.fair.learner import FairExponential, FairNoRegret
from fairgain.learners.gbm.learner import DPGBM
from fairgain.learners.language.learner import PREFIX, FineTuned
from fairgain.learners.linear.perturbation import OutputPerturbation
from fairgain.learners.methods import NON_PRIVATE, ORDINARY
from fairgain.learners.networks.custom import Custom
from fairgain.learners.networks.kinds import ConvNet, FullyConnected, ResNet18
from fairgain.learners.objects import is_network
from fairgain.learners.procedure import Procedure
from fairgain.learners.protocol import Learner
from fairgain.learners.trees.baseline import XGBoost
from fairgain.learners.trees.dpboost import DPBoost
from fairgain.learners.trees.dpxgboost import DPXGBoost

_SMALL = {"batch_size": 256, "epochs": 30, "learning_rate": 0.01}
_PROBE = {"layers": 1, "batch_size": 1024, "epochs": 40, "learning_rate": 0.1}
_FINE_TUNING = {"batch_size": 64, "epochs": 3, "learning_rate": 0.003}
_LEARNERS: dict[str, tuple[type[Learner], dict[str, Any]]] = {
    "small-fc": (FullyConnected, {**_SMALL, "layers": 3, "units": 64}),
    "fc": (FullyConnected, {}),
    "probe": (FullyConnected, _PROBE),
    "probe-ordinary": (FullyConnected, {**_PROBE, "method": NON_PRIVATE.name}),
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


def tokenizer_of(learners: Sequence[tuple[str, Mapping[str, Any]]]) -> Tokenizer | None:
    """Return the tokenizer that those kinds with those settings share, if they need one."""
    found: set[Tokenizer | None] = set()
    for kind, settings in learners:
        if kind.startswith(PREFIX):
            own = {key: value for key, value in settings.items() if key in Tokenizer.model_fields}
            found.add(make_learner(kind, own).tokenizer)
        else:
            found.add(None)
    if len(found) > 1:
        raise InputError("a language model reads the texts in its own way, so run it by itself")
    return next(iter(found), None)


def _entry(kind: str) -> tuple[type[Learner], dict[str, Any]]:
    if kind.startswith(PREFIX):
        return FineTuned, {**_FINE_TUNING, "model": kind.removeprefix(PREFIX)}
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
