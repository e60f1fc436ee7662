# The public names. Each is imported when first used.
from .audit.bounds import epsilon_lower_bound as epsilon_lower_bound
from .audit.fairness import gain_gap_bound as gain_gap_bound
from .audit.fairness import unfairness as unfairness
from .audit.one_run import epsilon_one_run as epsilon_one_run
from .audit.rewards import fair_rewards as fair_rewards
from .commands.audit.result import AuditResult as AuditResult
from .commands.audit.run import run_audit as run_audit
from .commands.calibrate.result import CalibrationResult as CalibrationResult
from .commands.calibrate.run import run_calibrate as run_calibrate
from .commands.census.result import CensusResult as CensusResult
from .commands.census.run import run_census as run_census
from .commands.decide.result import DecisionResult as DecisionResult
from .commands.decide.run import run_allot as run_allot
from .commands.decide.run import run_threshold as run_threshold
from .commands.federated.result import FederatedResult as FederatedResult
from .commands.federated.run import run_federated as run_federated
from .commands.groups.result import GroupResult as GroupResult
from .commands.groups.run import run_groups as run_groups
from .commands.rebalance.everyone_result import EveryoneResult as EveryoneResult
from .commands.rebalance.run import RebalanceResult as RebalanceResult
from .commands.rebalance.run import run_rebalance as run_rebalance
from .commands.train.run import train as train
from .commands.train.trees import train_trees as train_trees
from .errors import InputError as InputError
from .groups.discrimination import Discrimination as Discrimination
from .groups.discrimination import discrimination as discrimination
from .learners.procedure import Procedure as Procedure
from .release.fair import ExponentialFairClassifier as ExponentialFairClassifier
from .release.fair import NoRegretFairClassifier as NoRegretFairClassifier
from .release.network import NetworkModel as NetworkModel
from .release.trees import TreeModel as TreeModel

__version__: str
