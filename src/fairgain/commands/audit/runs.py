"""What goes to MLflow. All of it comes from stored files, so a lost store can be refilled."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.commands.audit.entry import VALUE
from fairgain.commands.audit.manifest import Selection, Setting
from fairgain.files import digest
from fairgain.shards.job import Shard, Stored
from fairgain.shards.store import Store
from fairgain.tracking.runs import Content, Run

NAMES = ("dataset", "learner", "level", "defense", "attack")
# These hold over the whole audit. As metrics, a further defense would make every run a new one.
_OVERALL = ("epsilon_declared", "max_risk_overall", "certified_ceiling", "exceeds_claim")
PARAMS = (
    *NAMES,
    *("game", "games", "users", "train_size", "delta", "confidence", "epsilon_scope", "key"),
)


def audit_runs(
    settings: Sequence[Setting], store: Store, entries: list[dict[str, Any]], users: pd.DataFrame
) -> list[Run]:
    """A run for each setting, defense and attack. A setting's first also holds its games."""
    by_name = {(each.data.dataset, each.name, each.learner.level): each for each in settings}
    # The users' rows are in the order of the entries.
    places = users.groupby(list(NAMES), sort=False, dropna=False).ngroup()
    table = users.loc[:, ~users.columns.str.startswith(VALUE)]
    runs, first_attack = [], entries[0]["attack"]
    for number, entry in enumerate(entries):
        setting = by_name[entry["dataset"], entry["learner"], entry["level"]]
        params = {name: entry[name] for name in PARAMS}
        if setting.weights:  # So that the compare view shows it beside the defenses.
            params["defense"] = f"rebalance+{entry['defense']}".removesuffix("+none")
        metrics = metrics_of(entry)
        if entry["level"]:
            metrics[entry["level_name"]] = entry["level"]
        holds_games = entry["defense"] == "none" and entry["attack"] == first_attack
        rows = table[places == number]
        rows = rows.assign(weight=setting.weights) if setting.weights else rows
        content = partial(
            audit_content,
            setting.model_copy(update={"tolerance": entry.get("tolerance")}),
            store,
            holds_games,
            rows,
        )
        attack = "" if entry["attack"] == "loss" else f" {entry['attack']}"
        runs.append(
            Run(
                name=f"{setting.label} {params['defense']}{attack}",
                identity=digest(params, metrics),
                params=setting.learner.identity() | params,
                metrics=metrics,
                content=content,
            )
        )
    return runs


def select_runs(selections: Sequence[Selection], store: Store) -> list[Run]:
    return [
        models_run(each.dataset, {"dataset": each.dataset}, {}, each.stored, store)
        for each in selections
        if each.stored
    ]


def models_run(
    name: str, params: dict[str, Any], metrics: dict[str, float], stored: Stored, store: Store
) -> Run:
    params = params | {"key": stored.key, "models": stored.models}
    return Run(
        name, digest(params, metrics), params, metrics, lambda: Content(_steps(store.load(stored)))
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


def _steps(models: Shard) -> dict[str, NDArray[np.float64]]:
    return {f"model/{name}": getattr(models, name) for name in ("accuracy", "auc", "seconds")}


def audit_content(
    setting: Setting, store: Store, holds_games: bool, users: pd.DataFrame
) -> Content:
    if not holds_games:
        return Content(tables={"users.csv": users})
    record = setting.record(store)
    steps = _steps(record.models) | {"model/attack_accuracy": record.attack_accuracy()}
    return Content(steps, {"users.csv": users, "outcomes.csv": record.table()})
