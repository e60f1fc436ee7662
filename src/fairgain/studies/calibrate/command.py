"""The `train` command that a calibration ends with."""

import os
import shlex
from decimal import ROUND_DOWN, Context
from typing import Any

from fairgain.config import as_tuple
from fairgain.data.config import Roles
from fairgain.studies.calibrate.config import LARGEST_ADVANTAGE, CalibrateConfig

_PASSED_ON = {*Roles.model_fields, "method", "unit", "delta", "accountant"}


def train_keywords(
    config: CalibrateConfig, name: str, advantage: float, tuned: dict[str, Any]
) -> dict[str, Any]:
    """Return the keywords of `train` for the level whose guarantee is `advantage`.

    They hold no level and no number of rows. A level is solved from the exact count, and either
    would tell two neighbouring tables apart.
    """
    own = {
        each.keyword: getattr(config, each.name)
        for each in config.options()
        if each.name in _PASSED_ON and getattr(config, each.name) != each.field.default
    }
    keywords = {
        key: os.fspath(value) if isinstance(value, os.PathLike) else value
        for key, value in own.items()
    }
    target = config.max_advantage or rounded_advantage(advantage)
    return keywords | {"learner": name, "max_advantage": target, "settings": config.stated | tuned}


def rounded_advantage(advantage: float) -> float:
    """Round down to two significant digits, as further ones would encode the number of rows."""
    rounded = Context(prec=2, rounding=ROUND_DOWN).create_decimal(str(advantage))
    return min(float(rounded), LARGEST_ADVANTAGE)


def train_command(source: str, keywords: dict[str, Any]) -> str:
    words = ["fairgain", "train", source]
    for key, value in keywords.items():
        flag = "--set" if key == "settings" else f"--{key.replace('_', '-')}"
        values = [f"{k}={v}" for k, v in value.items()] if key == "settings" else as_tuple(value)
        words += [word for each in values for word in (flag, str(each))]
    return shlex.join([*words, "--out", "model"])
