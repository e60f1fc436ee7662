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
    from fairgain.commands.audit.result import AuditResult
    from fairgain.commands.audit.run import run_audit
    from fairgain.commands.decide.run import DecisionResult, run_allot, run_threshold
    from fairgain.commands.federated.result import FederatedResult
    from fairgain.commands.federated.run import run_federated
    from fairgain.commands.groups.result import GroupResult
    from fairgain.commands.groups.run import run_groups
    from fairgain.commands.rebalance.run import RebalanceResult, run_rebalance
    from fairgain.groups.discrimination import Discrimination, discrimination
    from fairgain.learners.fair.estimators import ExponentialFairClassifier, NoRegretFairClassifier
    from fairgain.release.network import NetworkModel
    from fairgain.release.trees import TreeModel, train_trees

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
    "AuditResult": "commands.audit.result",
    "DecisionResult": "commands.decide.run",
    "Discrimination": "groups.discrimination",
    "ExponentialFairClassifier": "learners.fair.estimators",
    "FederatedResult": "commands.federated.result",
    "GroupResult": "commands.groups.result",
    "NetworkModel": "release.network",
    "NoRegretFairClassifier": "learners.fair.estimators",
    "RebalanceResult": "commands.rebalance.run",
    "TreeModel": "release.trees",
    "discrimination": "groups.discrimination",
    "epsilon_lower_bound": "audit.bounds",
    "epsilon_one_run": "audit.one_run",
    "fair_rewards": "audit.rewards",
    "gain_gap_bound": "audit.fairness",
    "run_allot": "commands.decide.run",
    "run_audit": "commands.audit.run",
    "run_federated": "commands.federated.run",
    "run_groups": "commands.groups.run",
    "run_rebalance": "commands.rebalance.run",
    "run_threshold": "commands.decide.run",
    "train_trees": "release.trees",
    "unfairness": "audit.fairness",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fairgain' has no attribute {name!r}")
    return getattr(import_module(f"fairgain.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
