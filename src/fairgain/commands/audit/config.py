"""The options of `fairgain audit`."""

from fairgain.audit.config import AnalysisConfig
from fairgain.commands.options import Tracked, Training
from fairgain.data.config import Sampling, TableConfig
from fairgain.game.config import GameConfig, UserConfig
from fairgain.options import Seeded
from fairgain.shards.compute import ComputeConfig


class StudyConfig(Tracked, Seeded, Sampling, TableConfig, Training, AnalysisConfig, ComputeConfig):
    """What every command takes that plays games."""


class AuditConfig(StudyConfig, GameConfig, UserConfig):
    """Measure each user's privacy risk and gain, and how unfairly the two are matched."""

    name = "audit"
    function = "fairgain.commands.audit.run:run_audit"
    estimator = "fairgain.commands.audit.estimate:plan_audit"
