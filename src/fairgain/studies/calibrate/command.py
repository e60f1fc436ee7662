"""The options of `train` that a calibration ends with."""

from decimal import ROUND_DOWN, Context
from typing import Any

from fairgain.studies.calibrate.config import LARGEST_ADVANTAGE, CalibrateConfig
from fairgain.studies.next_command import ABOUT_THE_DATA, passed_on


def train_keywords(
    config: CalibrateConfig, name: str, advantage: float, tuned: dict[str, Any]
) -> dict[str, Any]:
    """Return the keywords of `train` for the level whose guarantee is `advantage`.

    They hold no level and no number of rows. A level is solved from the exact count, and either
    would tell two neighbouring tables apart.
    """
    keywords = passed_on(config, ABOUT_THE_DATA | {"method"})
    target = config.max_advantage or rounded_advantage(advantage)
    return keywords | {"learner": name, "max_advantage": target, "settings": config.stated | tuned}


def rounded_advantage(advantage: float) -> float:
    """Round down to two significant digits, as further ones would encode the number of rows."""
    rounded = Context(prec=2, rounding=ROUND_DOWN).create_decimal(str(advantage))
    return min(float(rounded), LARGEST_ADVANTAGE)
