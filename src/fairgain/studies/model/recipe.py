"""The learner, level and settings that a folder of `fairgain train` records."""

import os
from pathlib import Path
from typing import Any

from fairgain.config import as_tuple
from fairgain.files import read_json
from fairgain.learners.methods import BOUNDARY, METHODS, PLAIN, BoundarySettings
from fairgain.learners.networks.settings import DPSGD, FORMAT_2_RIGHT_SIDE
from fairgain.release.saved import opening

_NO_SETTINGS = ("factory", "code", "state")
_OF_THE_METHOD = ("method", "count_sigma")


def with_recipe(options: dict[str, Any]) -> dict[str, Any]:
    """Return a command's options, with what they leave unsaid taken from the model's folder."""
    [source] = options["model"]
    if not isinstance(source, str | os.PathLike) or not Path(source, "model.json").is_file():
        return options
    if not (path := Path(source, "summary.json")).is_file():  # `Model.save` writes none.
        return options
    with opening(path):
        [entry] = read_json(path)["results"]
        name, level_name, saved = entry["learner"], entry["level_name"], dict(entry["settings"])
        level = _stated_level(saved, level_name)
        del saved[level_name]
    if saved.get("factory", name) != name:  # It was an object, which the folder does not hold.
        return options
    learners = as_tuple(options.get("learner", ()))
    has_level = any(as_tuple(options.get(flag, ())) for flag in ("sigma", "budget", "epsilon"))
    if learners and (has_level or learners != (name,)):
        return options
    given = dict(options.get("settings", {}))
    unwanted: tuple[str, ...] = _NO_SETTINGS
    has_method = as_tuple(options.get("method") or ()) or "method" in given
    # The games have no groups, so plain DP-SGD stands in for a method that needs them.
    if has_method or METHODS.get(saved.get("method", ""), PLAIN).needs_groups:
        unwanted += _OF_THE_METHOD
    if saved.get("method") != BOUNDARY.name:  # An earlier release saved their defaults regardless.
        unwanted += tuple(BoundarySettings.model_fields)
    elif saved["boundary_width"] is not None:
        saved.setdefault("boundary_right_side", FORMAT_2_RIGHT_SIDE)
    settings = {key: value for key, value in saved.items() if key not in unwanted}
    recipe = {"learner": name, "settings": settings | given}
    if not has_level:
        recipe["sigma" if level_name == "sigma" else "budget"] = level
    return options | recipe


def _stated_level(saved: dict[str, Any], level_name: str) -> float:
    """Return the level as its flag states it. A network stores only its gradients' own noise."""
    if "count_sigma" not in saved:
        return saved[level_name]
    return DPSGD.parse({key: saved[key] for key in saved if key in DPSGD.model_fields}).joint_sigma
