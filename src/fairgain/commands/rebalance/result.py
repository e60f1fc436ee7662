"""What rebalancing achieved, from the stored games. Nothing here trains."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.audit.fairness import unfairness
from fairgain.audit.rewards import fair_rewards
from fairgain.audit.verdict import compare
from fairgain.commands.audit.manifest import Rebalancing, Setting
from fairgain.commands.audit.measure import measure
from fairgain.commands.audit.result import AuditResult, save_result
from fairgain.commands.audit.study import Study
from fairgain.commands.result import Result
from fairgain.errors import InputError
from fairgain.files import write_csv, write_json
from fairgain.privacy.guarantee import GIVEN_WEIGHTS, Guarantee
from fairgain.progress import Progress
from fairgain.report.entries import SETTING
from fairgain.report.page import write_page
from fairgain.report.rebalance import write_rebalance_page
from fairgain.report.wording import Entry
from fairgain.shards.store import Store


@dataclass(frozen=True)
class Rebalanced(Result):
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
        table = pd.DataFrame({name: was[name] for name in SETTING} | _weights(each.after, study))
        margin = math.hypot(*(old["gain_high"] - old["gain_low"]) / 2) / len(old)
        entry = {name: was[name] for name in (*SETTING, "level_name")} | compare(was, now, margin)
        table["success"] = entry["success"]

        entry["unfairness_rewarded"] = None
        if (budget := study.rebalance.reward_budget) is not None:
            table["reward"], entry["unfairness_rewarded"] = _rewards(was, old, budget)
        entries.append(entry | {"before": was, "after": now})
        tables.append(table)
    own = {"command": "rebalance", "rebalance": study.rebalance.model_dump(), "results": entries}
    return Rebalanced(after.summary | own, pd.concat(tables, ignore_index=True), before, after)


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


def _headline(audit: AuditResult) -> list[tuple[Entry, pd.DataFrame]]:
    """Each setting's first entry, which has the first attack and no defense, and its users."""
    first = audit.summary["results"][0]["attack"]
    entries = (
        e for e in audit.summary["results"] if (e["attack"], e["defense"]) == (first, "none")
    )
    users = audit.users[(audit.users["attack"] == first) & (audit.users["defense"] == "none")]
    return list(
        zip(entries, (rows for _, rows in users.groupby(list(SETTING), sort=False)), strict=True)
    )


def _weights(setting: Setting, study: Study) -> dict[str, Any]:
    """A weight w leaves a user with the noise multiplier σ/w."""
    data, delta = setting.data, study.audit.delta
    unused = Guarantee(0.0, delta, "weight 0: no gradient is added", data.rows_per_unit)
    claims = {0.0: (0.0, f"{unused.scope(data.train_size)} {GIVEN_WEIGHTS}")}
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
