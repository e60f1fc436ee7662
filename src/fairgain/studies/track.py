"""What goes to MLflow. All of it comes from stored files, so a lost store can be refilled."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.files import digest, read_json
from fairgain.runs.job import Shard, Stored
from fairgain.runs.store import Store
from fairgain.studies.entry import VALUE
from fairgain.studies.group_result import GroupResult
from fairgain.studies.manifest import Comparison, Rebalancing, Selection, Setting, Tuning
from fairgain.studies.measure import game_record
from fairgain.studies.result import AuditResult
from fairgain.tracking import Content, Run

_NAMES = ("dataset", "learner", "level", "defense", "attack")
# These hold over the whole audit. As metrics, a further defense would make every run a new one.
_OVERALL = ("max_risk_overall", "certified_ceiling", "exceeds_claim")
_VERDICT = (
    *("success", "beyond_chance", "gain_kept"),
    *("unfairness_change", "unfairness_change_interval"),
)
_PARAMS = (
    *_NAMES,
    *("game", "games", "users", "train_size", "delta", "confidence", "epsilon_scope", "key"),
)


def audit_runs(settings: list[Setting], store: Store, result: AuditResult) -> list[Run]:
    """A run for each setting, defense and attack. A setting's first also holds its games."""
    by_name = {(each.data.dataset, each.name, each.learner.level): each for each in settings}
    # The users' rows are in the order of the entries.
    users = result.users.groupby(list(_NAMES), sort=False, dropna=False).ngroup()
    table = result.users.loc[:, ~result.users.columns.str.startswith(VALUE)]
    runs, first_attack = [], result.summary["results"][0]["attack"]
    for number, entry in enumerate(result.summary["results"]):
        setting = by_name[entry["dataset"], entry["learner"], entry["level"]]
        params = {name: entry[name] for name in _PARAMS}
        if setting.weights:  # So that the compare view shows it beside the defenses.
            params["defense"] = f"rebalance+{entry['defense']}".removesuffix("+none")
        metrics = metrics_of(entry)
        if entry["level_name"]:
            metrics[entry["level_name"]] = entry["level"]
        holds_games = entry["defense"] == "none" and entry["attack"] == first_attack
        rows = table[users == number]
        rows = rows.assign(weight=setting.weights) if setting.weights else rows
        content = partial(_audit_content, setting, store, holds_games, rows)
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


def tune_runs(tunings: list[Tuning], store: Store) -> list[Run]:
    runs = []
    for tuning in tunings:
        for trial in tuning.trials:
            point = " ".join(f"{name}={value}" for name, value in trial.point.items())
            names = {"dataset": tuning.dataset, "learner": tuning.learner, "level": tuning.level}
            runs.append(
                _models_run(
                    f"{tuning.dataset} {tuning.learner} {point}",
                    names | trial.point,
                    {f"validation_{tuning.metric}": trial.score},
                    trial.stored,
                    store,
                )
            )
    return runs


def select_runs(selections: list[Selection], store: Store) -> list[Run]:
    return [
        _models_run(each.dataset, {"dataset": each.dataset}, {}, each.stored, store)
        for each in selections
        if each.stored
    ]


def compare_runs(comparisons: list[Comparison], store: Store) -> list[Run]:
    runs = []
    for each in comparisons:
        metrics = each.model_dump(exclude={"stored"})
        params = {name: metrics.pop(name) for name in (*_NAMES[:3], "level_name", "user", "games")}
        name = f"{each.dataset} {each.learner}"
        runs.append(_models_run(name, params, metrics_of(metrics), each.stored, store))
    return runs


def weighted_runs(
    rebalancings: list[Rebalancing],
    store: Store,
    after: AuditResult,
    verdicts: list[dict[str, Any]],
) -> list[Run]:
    """The audit with weights. Like a defense's, its changes are against the plain audit."""
    entries = []
    for entry in after.summary["results"]:
        own = {name: value for name, value in entry.items() if "_change" not in name}
        for verdict in verdicts:
            if all(verdict["after"][name] == entry[name] for name in _NAMES):
                own |= {name: verdict[name] for name in _VERDICT}
                own["mean_risk_change"] = entry["mean_risk"] - verdict["before"]["mean_risk"]
        entries.append(own)
    result = replace(after, summary=after.summary | {"results": entries})
    return audit_runs([each.after for each in rebalancings], store, result)


def fit_runs(rebalancings: list[Rebalancing], store: Store) -> list[Run]:
    runs = []
    for each in rebalancings:
        for number, fit in enumerate(each.fits, 1):
            params = {"dataset": fit.data.dataset, "learner": fit.name, "level": fit.learner.level}
            run = _models_run(f"{fit.label} pass {number}", params, {}, fit.stored, store)
            runs.append(
                replace(run, content=partial(_audit_content, fit, store, True, _weights(fit)))
            )
    return runs


def group_runs(folder: Path) -> list[Run]:
    """A run for each method, and for each method and swept value."""
    runs, summary = [], read_json(folder / "summary.json")
    dataset = summary["data"][0]["dataset"]
    for entry in [*summary["results"], *summary["sweeps"]]:
        metrics = metrics_of(entry)
        params = entry["settings"] | {name: entry[name] for name in _PARAMS if name in entry}
        params |= {"dataset": dataset, "learner": summary["learner"], "method": entry["method"]}
        name = f"{dataset} {entry['method']}"
        if setting := entry.get("setting"):
            params |= {"sweep": setting}
            name += f" {setting}={entry['value']:g}"
        steps = {"model/accuracy": np.array(entry["accuracy_by_run"])}
        content = partial(Content, steps, {"groups.csv": GroupResult({"results": [entry]}).groups})
        runs.append(Run(name, digest(params, metrics), params, metrics, content))
    return runs


def _weights(setting: Setting) -> pd.DataFrame:
    return pd.DataFrame({"user": setting.users, "weight": setting.weights})


def _models_run(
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
        elif isinstance(value, int | float) and (name == "level" or name not in _PARAMS + _OVERALL):
            metrics[name] = float(value)
    return metrics


def _steps(models: Shard) -> dict[str, NDArray[np.float64]]:
    return {f"model/{name}": getattr(models, name) for name in ("accuracy", "auc", "seconds")}


def _audit_content(
    setting: Setting, store: Store, holds_games: bool, users: pd.DataFrame
) -> Content:
    if not holds_games:
        return Content(tables={"users.csv": users})
    record = game_record(setting, store)
    steps = _steps(record.models) | {"model/attack_accuracy": record.attack_accuracy()}
    return Content(steps, {"users.csv": users, "outcomes.csv": record.table()})
