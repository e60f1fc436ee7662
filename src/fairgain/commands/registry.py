"""The commands that write a folder of results. The command line and the pipeline are made of them.

A function is named as `module:name`, so that `--help` imports none of the work.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from fairgain.studies.analyze.config import AnalyzeConfig
from fairgain.studies.audit.config import AuditConfig
from fairgain.studies.calibrate.config import CalibrateConfig
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.decide.config import AllotConfig, ThresholdConfig
from fairgain.studies.federated.config import FederatedConfig
from fairgain.studies.groups.config import GroupsConfig
from fairgain.studies.options import CommandConfig
from fairgain.studies.rebalance.config import RebalanceConfig
from fairgain.studies.train.config import TrainConfig


@dataclass(frozen=True)
class Command:
    config: type[CommandConfig]
    plan: str | None = None
    """The function in `studies` that answers `--plan`."""
    runs: str | None = None
    """The function in `studies` that makes MLflow's runs from its folder. With one, a profile has a
    section for this command."""

    @property
    def stage(self) -> str:
        """The first word of its name, which is also that of its module and of its DVC stage."""
        return self.config.name.split()[0]

    @property
    def section(self) -> str:
        """The last word of its name, which is also its key in a profile."""
        return self.config.name.split()[-1]

    def call(self, **keywords: Any) -> Any:
        return resolve_name(f"fairgain.commands.{self.stage}:run_{self.section}")(**keywords)


def in_studies(function: str | None) -> Any:
    return resolve_name(f"fairgain.studies.{function}")


COMMANDS = (
    Command(CensusConfig, plan="census.plan:plan_census", runs="census.runs:census_experiments"),
    Command(CalibrateConfig, plan="calibrate.plan:plan_calibration"),
    Command(TrainConfig, runs="train.result:train_experiments"),
    Command(AuditConfig, plan="audit.estimate:plan_audit"),
    Command(RebalanceConfig, plan="rebalance.run:plan_rebalance"),
    Command(GroupsConfig, runs="groups.result:group_experiments"),
    Command(FederatedConfig, runs="federated.result:federated_experiments"),
    Command(AllotConfig, runs="decide.result:decision_experiments"),
    Command(ThresholdConfig, runs="decide.result:decision_experiments"),
    Command(AnalyzeConfig),
)
