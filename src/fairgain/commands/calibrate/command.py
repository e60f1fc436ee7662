"""The `train` command that a calibration ends with."""

import os
import shlex
from typing import Any

from fairgain.commands.calibrate.config import CalibrateConfig
from fairgain.commands.prepare import Prepared
from fairgain.config import as_tuple
from fairgain.data.config import Roles
from fairgain.learners.protocol import Learner

_PASSED_ON = {*Roles.model_fields, "method", "unit", "delta", "accountant"}


def train_keywords(
    config: CalibrateConfig, prepared: Prepared, name: str, learner: Learner, tuned: dict[str, Any]
) -> dict[str, Any]:
    """The number of rows is declared: counted with noise, it would give another guarantee."""
    own = {
        each.keyword: getattr(config, each.name)
        for each in config.options()
        if each.name in _PASSED_ON and getattr(config, each.name) != each.field.default
    }
    keywords = {
        key: os.fspath(value) if isinstance(value, os.PathLike) else value
        for key, value in own.items()
    }
    keywords |= {
        "learner": name,
        "sigma" if learner.level_name == "sigma" else "budget": learner.level,
    }
    if learner.needs_size:
        keywords["rows"] = len(prepared.split.base)
    return keywords | {"settings": config.stated | tuned}


def train_command(source: str, keywords: dict[str, Any]) -> str:
    words = ["fairgain", "train", source]
    for key, value in keywords.items():
        flag = "--set" if key == "settings" else f"--{key.replace('_', '-')}"
        values = [f"{k}={v}" for k, v in value.items()] if key == "settings" else as_tuple(value)
        words += [word for each in values for word in (flag, str(each))]
    return shlex.join([*words, "--out", "model"])
