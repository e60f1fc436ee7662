"""What rebalancing achieved, from the stored games. Nothing here trains."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.audit.fairness import unfairness
from fairgain.audit.rewards import fair_rewards
from fairgain.errors import InputError
from fairgain.files import write_csv, write_json
from fairgain.privacy.guarantee import GIVEN_WEIGHTS
from fairgain.progress import Progress
from fairgain.report.page import write_page
from fairgain.report.rebalance import write_rebalance_page
from fairgain.runs.store import Store
from fairgain.studies.manifest import Rebalancing, Setting
from fairgain.studies.measure import measure
from fairgain.studies.result import AuditResult, save_result
from fairgain.studies.study import Study

_LEAST_GAIN_KEPT = 0.8
_MOST_UTILITY_LOST = 0.005
_SETTING = ["dataset", "learner", "level"]

Entry = Mapping[str, Any]


@dataclass(frozen=True)
class Rebalanced:
    summary: dict[str, Any]
    """The content of summary.json."""
    weights: pd.DataFrame
    """A row for each setting and user, as in weights.csv."""
    before: AuditResult
    after: AuditResult
    """The audit of fresh games with the weights."""


def assess(
    found: list[Rebalancing], audit_store: Store, store: Store, study: Study, progress: Progress
) -> Rebalanced:
    before = measure([each.before for each in found], audit_store, study.audit, progress)
    after = measure([each.after for each in found], store, study.audit, progress)
    entries, tables = [], []
    for each, (was, old), (now, _) in zip(found, _headline(before), _headline(after), strict=True):
        table = pd.DataFrame({name: was[name] for name in _SETTING} | _weights(each.after, study))
        entry = {name: was[name] for name in (*_SETTING, "level_name")} | compare(was, now)
        entry["unfairness_rewarded"] = None
        if (budget := study.rebalance.reward_budget) is not None:
            table["reward"], entry["unfairness_rewarded"] = _rewards(was, old, budget)
        entries.append(entry | {"before": was, "after": now})
        tables.append(table)
    summary = after.summary | {"rebalance": study.rebalance.model_dump(), "results": entries}
    return Rebalanced(summary, pd.concat(tables, ignore_index=True), before, after)


def save_rebalanced(result: Rebalanced, folder: Path) -> None:
    audits = {"before": result.before, "after": result.after}
    for name, audit in audits.items():
        save_result(audit, folder / name)
        write_page(audit.summary, audit.users, folder / name / "report.html")
    users = pd.concat([audit.users.assign(stage=name) for name, audit in audits.items()])
    write_csv(folder / "users.csv", users)
    write_csv(folder / "weights.csv", result.weights)
    write_json(folder / "summary.json", result.summary)
    defended = result.before.summary["results"]
    write_rebalance_page(result.summary, defended, users, result.weights, folder / "report.html")


def compare(before: Entry, after: Entry) -> dict[str, Any]:
    """A lower unfairness counts only if users still gain and the model is still as useful."""
    utility = "accuracy" if before["auc"] is None else "auc"
    lost = before[utility] - after[utility]
    kept = after["mean_gain"] / before["mean_gain"] if before["mean_gain"] > 0 else None
    meaningful = all(
        each["leak_detected"] and each["unfairness"] is not None for each in (before, after)
    )
    change = after["unfairness"] - before["unfairness"] if meaningful else None
    failures = {
        "no leak is detected before, so there is nothing to repair": not before["leak_detected"],
        "the unfairness means nothing, before or after": before["leak_detected"] and not meaningful,
        "the unfairness did not fall": change is not None and change >= 0,
        "the mean risk did not fall": after["mean_risk"] >= before["mean_risk"],
        "users gain nothing to begin with": kept is None,
        f"less than {_LEAST_GAIN_KEPT:.0%} of the mean gain is kept": (
            kept is not None and kept < _LEAST_GAIN_KEPT
        ),
        f"{'AUC' if utility == 'auc' else utility} fell by more than {_MOST_UTILITY_LOST}": (
            lost > _MOST_UTILITY_LOST
        ),
    }
    interval = None
    if change is not None and before["unfairness_interval"] and after["unfairness_interval"]:
        # The two sets of games are independent. An interval may be cut off at one end.
        reach = math.hypot(
            *(
                max(abs(end - each["unfairness"]) for end in each["unfairness_interval"])
                for each in (before, after)
            )
        )
        interval = [change - reach, change + reach]
    return {
        "success": not any(failures.values()),
        "failures": [reason for reason, holds in failures.items() if holds],
        "unfairness_change": change,
        "unfairness_change_interval": interval,
        "gain_kept": kept,
    }


def _headline(audit: AuditResult) -> list[tuple[Entry, pd.DataFrame]]:
    """Each setting's first entry, which has the first attack and no defense, and its users."""
    first = audit.summary["results"][0]["attack"]
    entries = (
        e for e in audit.summary["results"] if (e["attack"], e["defense"]) == (first, "none")
    )
    users = audit.users[(audit.users["attack"] == first) & (audit.users["defense"] == "none")]
    return list(
        zip(entries, (rows for _, rows in users.groupby(_SETTING, sort=False)), strict=True)
    )


def _weights(setting: Setting, study: Study) -> dict[str, Any]:
    """A weight w leaves a user with the noise multiplier σ/w."""
    data, delta = setting.data, study.audit.delta
    claims = {0.0: (0.0, f"This user's data is not used. {GIVEN_WEIGHTS}")}
    for weight in set(setting.weights) - {0}:
        options = setting.options | {"sigma": min(setting.options["sigma"] / weight, 1e4)}
        learner = setting.model_copy(update={"options": options}).learner
        claim = learner.guarantee(data.train_size, delta, data.rows_per_unit)
        assert claim is not None
        claims[weight] = claim.epsilon, f"{claim.scope(data.train_size)} {GIVEN_WEIGHTS}"
    epsilons, scopes = zip(*(claims[weight] for weight in setting.weights), strict=True)
    columns = {"user": setting.users, "weight": setting.weights}
    return columns | {"epsilon_upper": epsilons, "epsilon_scope": scopes}


def _rewards(entry: Entry, users: pd.DataFrame, budget: float) -> tuple[Any, float | None]:
    """For the training without weights. Where risks are noise, nobody is owed anything."""
    if entry["leak_detected"]:
        try:
            rewards = fair_rewards(users["risk"], users["gain"], budget=budget)
            return rewards, unfairness(users["risk"], users["gain"] + rewards)
        except InputError:
            pass
    return math.nan, None
