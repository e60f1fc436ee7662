# The public names. Each is imported when first used.
from .audit.bounds import epsilon_lower_bound as epsilon_lower_bound
from .audit.fairness import gain_gap_bound as gain_gap_bound
from .audit.fairness import unfairness as unfairness
from .audit.one_run import epsilon_one_run as epsilon_one_run
from .audit.rewards import fair_rewards as fair_rewards
from .commands.audit import run_audit as run_audit
from .commands.calibrate import run_calibrate as run_calibrate
from .commands.census import run_census as run_census
from .commands.decide import run_allot as run_allot
from .commands.decide import run_threshold as run_threshold
from .commands.federated import run_federated as run_federated
from .commands.groups import run_groups as run_groups
from .commands.rebalance import run_rebalance as run_rebalance
from .commands.train import train as train
from .commands.train import train_trees as train_trees
from .errors import InputError as InputError
from .estimators import PrivateClassifier as PrivateClassifier
from .estimators import PrivateRegressor as PrivateRegressor
from .groups.discrimination import Discrimination as Discrimination
from .groups.discrimination import discrimination as discrimination
from .learners.procedure import Procedure as Procedure
from .release.adapter import AdapterModel as AdapterModel
from .release.fair import ExponentialFairClassifier as ExponentialFairClassifier
from .release.fair import NoRegretFairClassifier as NoRegretFairClassifier
from .release.network import NetworkModel as NetworkModel
from .release.trees import TreeModel as TreeModel
from .studies.audit.result import AuditResult as AuditResult
from .studies.calibrate.result import CalibrationResult as CalibrationResult
from .studies.census.result import CensusResult as CensusResult
from .studies.decide.result import DecisionResult as DecisionResult
from .studies.federated.result import FederatedResult as FederatedResult
from .studies.groups.result import GroupResult as GroupResult
from .studies.rebalance.everyone_result import EveryoneResult as EveryoneResult
from .studies.rebalance.result import RebalanceResult as RebalanceResult

__version__: str
