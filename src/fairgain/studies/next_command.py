"""The `train` command that a census or a calibration ends with."""

import os
import shlex
from collections.abc import Collection, Mapping
from typing import Any

from fairgain.config import as_tuple
from fairgain.data.config import Roles
from fairgain.options import Options

ABOUT_THE_DATA = frozenset({*Roles.model_fields, "unit", "delta", "accountant"})


def passed_on(config: Options, names: Collection[str] = ABOUT_THE_DATA) -> dict[str, Any]:
    """Return those of the named options that differ from their defaults, as keywords."""
    keywords = {}
    for option in config.options():
        if option.name in names and (value := getattr(config, option.name)) != option.field.default:
            keywords[option.keyword] = os.fspath(value) if isinstance(value, os.PathLike) else value
    return keywords


def as_flags(keywords: Mapping[str, Any]) -> list[str]:
    words = []
    for key, value in keywords.items():
        flag = "--set" if key == "settings" else f"--{key.replace('_', '-')}"
        values = [f"{k}={v}" for k, v in value.items()] if key == "settings" else as_tuple(value)
        words += [word for each in values for word in (flag, str(each))]
    return words


def train_command(source: str, keywords: Mapping[str, Any]) -> str:
    return shlex.join(["fairgain", "train", source, *as_flags(keywords)])
