"""Audit what each person risks and gains when their data trains a private model."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from fairgain.errors import InputError

if TYPE_CHECKING:
    from fairgain.audit.bounds import epsilon_lower_bound
    from fairgain.audit.fairness import gain_gap_bound, unfairness
    from fairgain.audit.one_run import epsilon_one_run
    from fairgain.audit.rewards import fair_rewards
    from fairgain.groups.discrimination import Discrimination, discrimination
    from fairgain.learners.fair.estimators import ExponentialFairClassifier, NoRegretFairClassifier
    from fairgain.studies.audit import run_audit
    from fairgain.studies.decide.run import DecisionResult, run_allot, run_threshold
    from fairgain.studies.federated.result import FederatedResult
    from fairgain.studies.federated.run import run_federated
    from fairgain.studies.groups.result import GroupResult
    from fairgain.studies.groups.run import run_groups
    from fairgain.studies.rebalance.run import RebalanceResult, run_rebalance
    from fairgain.studies.release.network import NetworkModel
    from fairgain.studies.release.trees import TreeModel, train_trees
    from fairgain.studies.result import AuditResult

__version__ = version("fairgain")
__all__ = [
    "AuditResult",
    "DecisionResult",
    "Discrimination",
    "ExponentialFairClassifier",
    "FederatedResult",
    "GroupResult",
    "InputError",
    "NetworkModel",
    "NoRegretFairClassifier",
    "RebalanceResult",
    "TreeModel",
    "discrimination",
    "epsilon_lower_bound",
    "epsilon_one_run",
    "fair_rewards",
    "gain_gap_bound",
    "run_allot",
    "run_audit",
    "run_federated",
    "run_groups",
    "run_rebalance",
    "run_threshold",
    "train_trees",
    "unfairness",
]

# Loaded on first use, so that `fairgain --help` imports no numerical library.
_HOMES = {
    "AuditResult": "studies.result",
    "DecisionResult": "studies.decide.run",
    "Discrimination": "groups.discrimination",
    "ExponentialFairClassifier": "learners.fair.estimators",
    "FederatedResult": "studies.federated.result",
    "GroupResult": "studies.groups.result",
    "NetworkModel": "studies.release.network",
    "NoRegretFairClassifier": "learners.fair.estimators",
    "RebalanceResult": "studies.rebalance.run",
    "TreeModel": "studies.release.trees",
    "discrimination": "groups.discrimination",
    "epsilon_lower_bound": "audit.bounds",
    "epsilon_one_run": "audit.one_run",
    "fair_rewards": "audit.rewards",
    "gain_gap_bound": "audit.fairness",
    "run_allot": "studies.decide.run",
    "run_audit": "studies.audit",
    "run_federated": "studies.federated.run",
    "run_groups": "studies.groups.run",
    "run_rebalance": "studies.rebalance.run",
    "run_threshold": "studies.decide.run",
    "train_trees": "studies.release.trees",
    "unfairness": "audit.fairness",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fairgain' has no attribute {name!r}")
    return getattr(import_module(f"fairgain.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
