"""From a result's entries to MLflow's runs. Every study's runs are made here."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.files import digest
from fairgain.learners.methods import METHODS, PLAIN
from fairgain.report import wording
from fairgain.report.wording import Entry
from fairgain.shards.job import Shard, Stored
from fairgain.shards.store import Store
from fairgain.tracking.comparison import LEVEL_NAME
from fairgain.tracking.runs import Content, Run

NAMES = ("dataset", "learner", "level", "defense", "attack")
_OVERALL = ("epsilon_declared", "max_risk_overall", "certified_ceiling", "exceeds_claim")
PARAMS = (
    *NAMES,
    *("game", "games", "users", "train_size", "delta", "confidence", "epsilon_scope", "key"),
)


def in_use(params: dict[str, Any]) -> dict[str, Any]:
    """Return the parameters without the settings that the method ignores."""
    method = METHODS.get(params.get("method", ""))
    unused = method.ignores if method else ()
    return {name: value for name, value in params.items() if name not in unused}


def run_name(entry: Entry) -> str:
    """Return a run's name. What tells runs apart comes first, as the UI cuts names off."""
    level = entry["level"] and _short_level(entry)
    parts = [entry.get("model"), level, entry["defense"], entry["remedy"], entry.get("attack")]
    own = [each for each in parts if each not in (None, 0, "none", "loss")]
    return " ".join([*own, entry["learner"], entry["dataset"]])


def _short_level(entry: Entry) -> str:
    """Return the level. A long name is left out, as it would be all that the UI shows."""
    name, value = wording.level_name(entry), f"{entry['level']:g}"
    return f"{name}={value}" if len(name) == 1 else value


def compared(entry: Entry) -> dict[str, str]:
    """Return the tags that put a run into its experiment's charts."""
    return {LEVEL_NAME: entry["level_name"] or "none"}


def remedy_of(entry: Entry) -> str:
    return "none" if entry.get("method") in (None, PLAIN.name) else entry["method"]


def overall_of(entry: Entry) -> dict[str, float]:
    return {name: float(entry[name]) for name in _OVERALL if entry.get(name) is not None}


def models_run(
    name: str,
    description: str,
    params: dict[str, Any],
    metrics: dict[str, float],
    stored: Stored,
    store: Store,
) -> Run:
    params = params | {"key": stored.key, "models": stored.models}
    return run_of(
        name, description, params, metrics, lambda: Content(model_steps(store.load(stored)))
    )


def metrics_of(entry: dict[str, Any]) -> dict[str, float]:
    metrics = {}
    for name, value in entry.items():
        if name.endswith("_interval") and value:
            stem = name.removesuffix("_interval")
            metrics[f"{stem}_low"], metrics[f"{stem}_high"] = value
        elif isinstance(value, int | float) and (name == "level" or name not in PARAMS + _OVERALL):
            metrics[name] = float(value)
    return metrics


def model_steps(models: Shard) -> dict[str, NDArray[np.float64]]:
    return {f"model/{name}": getattr(models, name) for name in ("accuracy", "auc", "seconds")}


def run_of(
    name: str,
    description: str,
    params: dict[str, Any],
    metrics: dict[str, float],
    content: Callable[[], Content] = Content,
) -> Run:
    """Return a run that is known by its parameters and its metrics."""
    return Run(name, digest(params, metrics), params, metrics, content, description=description)
