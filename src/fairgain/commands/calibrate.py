"""`fairgain calibrate`."""

from fairgain.commands.executor import execute
from fairgain.commands.keywords import command
from fairgain.studies.calibrate.config import CalibrateConfig
from fairgain.studies.calibrate.result import CalibrationResult
from fairgain.studies.calibrate.run import calibrate


@command(CalibrateConfig)
def run_calibrate(config: CalibrateConfig) -> CalibrationResult:
    """Find the least noise that guarantees `max_advantage`, or at which a census shows nobody's
    risk above `max_risk`. With `trials`, the other settings are tuned too, which no ε covers.

    Example:
        >>> import fairgain
        >>> result = fairgain.run_calibrate("table.csv", label="income", max_advantage=0.2)
        >>> keywords = result.summary["results"][0]["train_keywords"]
    """
    return execute(config, calibrate)
