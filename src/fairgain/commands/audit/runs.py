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
from fairgain.report import wording
from fairgain.report.entries import meaningful
from fairgain.report.wording import Entry
from fairgain.shards.job import Shard, Stored
from fairgain.shards.store import Store
from fairgain.tracking.runs import Content, Run
from fairgain.tracking.view import UNFAIRNESS

NAMES = ("dataset", "learner", "level", "defense", "attack")
# These hold over the whole audit. In a run's identity, a further defense would make it a new one.
_OVERALL = ("epsilon_declared", "max_risk_overall", "certified_ceiling", "exceeds_claim")
_UNUSED = {"non-private": ("sigma", "clip"), "clip-only": ("sigma",)}
_SELECT = "The models whose errors ranked the candidates for an audit."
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
    runs, first_attack, holder = [], entries[0]["attack"], None
    for number, entry in enumerate(entries):
        setting = by_name[entry["dataset"], entry["learner"], entry["level"]]
        if not getattr(setting.learner, "adds_noise", True):
            entry = {**entry, "level": None}
        params = {name: entry[name] for name in PARAMS}
        params["remedy"] = "rebalance" if setting.weights else remedy_of(entry)
        metrics = metrics_of(entry)
        if entry["unfairness_by_chance"]:
            metrics |= metrics_of({"unfairness_by_chance_interval": entry["unfairness_by_chance"]})
        if (unfairness := meaningful(entry)) is not None:
            metrics[UNFAIRNESS] = unfairness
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
        runs.append(
            Run(
                name=run_name(entry | params),
                identity=digest(params, metrics),
                params=in_use(setting.learner.identity() | params),
                metrics=metrics,
                content=content,
                description=_about(entry),
                overall=overall_of(entry),
                games_of=None if holds_games else holder,
                about_one_person=entry["users"] == 1,
            )
        )
        holder = runs[-1].identity if holds_games else holder
    return runs


def in_use(params: dict[str, Any]) -> dict[str, Any]:
    """Without the settings that the method ignores."""
    unused = _UNUSED.get(params.get("method", ""), ())
    return {name: value for name, value in params.items() if name not in unused}


def run_name(entry: Entry) -> str:
    """What tells runs apart comes first, as the UI cuts names off."""
    level = entry["level"] and wording.level(entry).replace(" ", "")
    parts = [level, entry["defense"], entry["remedy"], entry.get("attack")]
    own = [each for each in parts if each not in (None, 0, "none", "loss")]
    return " ".join([*own, entry["learner"], entry["dataset"]])


def remedy_of(entry: Entry) -> str:
    return "none" if entry.get("method") in (None, "dpsgd") else entry["method"]


def overall_of(entry: Entry) -> dict[str, float]:
    return {name: float(entry[name]) for name in _OVERALL if entry.get(name) is not None}


def _about(entry: Entry) -> str:
    found = "A leak is detected." if entry["leak_detected"] else wording.NO_LEAK
    return (
        f"An audit of {wording.counted(entry['users'], 'user')} in {entry['games']:,} games. "
        f"{found} `max_risk_overall` is the certified risk. {wording.NOT_PRIVATE}"
    )


def select_runs(selections: Sequence[Selection], store: Store) -> list[Run]:
    return [
        models_run(each.dataset, _SELECT, {"dataset": each.dataset}, {}, each.stored, store)
        for each in selections
        if each.stored
    ]


def models_run(
    name: str,
    description: str,
    params: dict[str, Any],
    metrics: dict[str, float],
    stored: Stored,
    store: Store,
) -> Run:
    params = params | {"key": stored.key, "models": stored.models}
    return Run(
        name,
        digest(params, metrics),
        params,
        metrics,
        lambda: Content(_steps(store.load(stored))),
        description=description,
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
