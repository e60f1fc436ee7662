"""What a calibration will train, from its options."""

from contextlib import suppress
from functools import partial

import numpy as np

from fairgain.data.sources import with_schema
from fairgain.errors import InputError
from fairgain.learners.protocol import Learner
from fairgain.progress import Progress
from fairgain.report.wording import lower
from fairgain.studies.audit.study import stated_learners
from fairgain.studies.calibrate.calibration import Calibration
from fairgain.studies.calibrate.config import CalibrateConfig
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.setup import Census, read_census
from fairgain.studies.options import table_learner
from fairgain.studies.prepare import data_config, refuse_regression

_AROUND = (0.25, 0.5, 2, 4)
"""The multiples of the chosen level at which accuracy is measured too."""


def read_calibration(config: CalibrateConfig, progress: Progress) -> Census:
    """Return the census of the learner to calibrate, or refuse what cannot be calibrated."""
    _refuse_saturated(config)
    if config.tokenizer and with_schema(data_config(config)).label is None:
        raise InputError(
            "calibrate compares a classifier's accuracy; name a --label, or for the next token "
            "run train with --max-advantage"
        )
    choose = partial(stated_learners, for_tables=table_learner(config))
    census = read_census(config.part(CensusConfig, method=()), progress, choose)
    setting = census.settings[0]
    refuse_regression(census.prepared.dataset, "calibrate")
    if not setting.learner.released_as:
        raise InputError(f"{setting.name} is not private, so it has no noise to calibrate")
    if config.method and not setting.learner.takes_steps:
        raise InputError(f"--method is for networks, and {setting.name} is none")
    return census


def _refuse_saturated(config: CalibrateConfig) -> None:
    """Refuse a limit that any noise would meet, as the estimate of a risk never gets that high."""
    if config.max_risk is None:
        return
    from fairgain.audit.census.estimates import risk_at
    from fairgain.audit.census.shrinkage import LARGEST

    [highest] = risk_at(np.array([LARGEST]), config.delta, config.alpha)
    if config.max_risk >= highest:
        raise InputError(
            f"--max-risk {config.max_risk:g} would be met with any noise: a census estimates no "
            f"risk above {lower(highest)}; choose a lower limit, or --max-advantage"
        )


def levels_around(learner: Learner, calibration: Calibration) -> list[Learner]:
    """Return the learner at the other levels whose accuracy the report shows."""
    found = []
    for multiple in _AROUND:
        with suppress(InputError):  # Beyond the levels that it takes.
            level = float(f"{multiple * (learner.level or 0):.3g}")
            calibration.claim(
                other := learner.parse(learner.model_dump() | {str(learner.level_name): level})
            )
            found.append(other)
    return found
