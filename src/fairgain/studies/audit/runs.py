"""What goes to MLflow. All of it comes from stored files, so a lost store can be refilled."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from fairgain.files import digest
from fairgain.report import wording
from fairgain.report.entries import meaningful
from fairgain.report.wording import Entry
from fairgain.shards.store import Store
from fairgain.studies.audit.entry import VALUE
from fairgain.studies.audit.manifest import PlayedSetting, Selection
from fairgain.studies.runs import (
    NAMES,
    PARAMS,
    compared,
    in_use,
    metrics_of,
    model_steps,
    models_run,
    overall_of,
    remedy_of,
    run_name,
)
from fairgain.tracking.runs import Content, Run
from fairgain.tracking.view import UNFAIRNESS

# These hold over the whole audit. In a run's identity, a further defense would make it a new one.
_SELECT = "The models whose errors ranked the candidates for an audit."


def audit_runs(
    settings: Sequence[PlayedSetting],
    store: Store,
    entries: list[dict[str, Any]],
    users: pd.DataFrame,
) -> list[Run]:
    """Return a run for each setting, defense and attack. A setting's first also holds its games."""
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
                tags=compared(entry),
                description=_about(entry),
                overall=overall_of(entry),
                games_of=None if holds_games else holder,
                about_one_person=entry["users"] == 1,
            )
        )
        holder = runs[-1].identity if holds_games else holder
    return runs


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


def audit_content(
    setting: PlayedSetting, store: Store, holds_games: bool, users: pd.DataFrame
) -> Content:
    if not holds_games:
        return Content(tables={"users.csv": users})
    record = setting.record(store)
    steps = model_steps(record.models) | {"model/attack_accuracy": record.attack_accuracy()}
    return Content(steps, {"users.csv": users, "outcomes.csv": record.table()})
