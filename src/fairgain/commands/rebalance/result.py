"""What rebalancing achieved, from the stored games. Nothing here trains."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.audit.fairness import unfairness
from fairgain.audit.rewards import fair_rewards
from fairgain.audit.verdict import compare
from fairgain.commands.audit.manifest import Rebalancing, Setting
from fairgain.commands.audit.measure import measure
from fairgain.commands.audit.result import AuditResult
from fairgain.commands.audit.study import Study
from fairgain.commands.rebalance.runs import fit_runs, weighted_runs
from fairgain.commands.result import Result, save_result
from fairgain.errors import InputError
from fairgain.privacy.guarantee import GIVEN_WEIGHTS, Guarantee
from fairgain.progress import Progress
from fairgain.report.entries import SETTING
from fairgain.report.rebalance import write_rebalance_page
from fairgain.report.terminal import print_rebalanced
from fairgain.report.wording import Entry
from fairgain.shards.store import Store
from fairgain.tracking.runs import Experiments


@dataclass(frozen=True)
class Rebalanced(Result):
    weights: pd.DataFrame
    """A row for each setting and user, as in weights.csv."""
    before: AuditResult
    after: AuditResult
    """The audit of fresh games with the weights."""
    _found: list[Rebalancing] = field(repr=False)

    def _tables(self) -> dict[str, pd.DataFrame]:
        users = pd.concat([audit.users.assign(stage=name) for name, audit in self._audits.items()])
        return {"users.csv": users, "weights.csv": self.weights}

    def _render(self, folder: Path) -> None:
        for name, audit in self._audits.items():
            save_result(audit, folder / name)
            audit._render(folder / name)
        defended, users = self.before.summary["results"], self._tables()["users.csv"]
        write_rebalance_page(self.summary, defended, users, self.weights, folder / "report.html")

    def _runs(self, folder: Path) -> Experiments:
        store, plain = Store(folder / "shards"), self.before._runs(folder)
        weighted = weighted_runs(self._found, store, self.after, self.summary["results"])
        return plain | {"fit": fit_runs(self._found, store), "": plain[""] + weighted}

    def _print(self, folder: Path) -> None:
        print_rebalanced(self.summary, folder)

    @property
    def _audits(self) -> dict[str, AuditResult]:
        return {"before": self.before, "after": self.after}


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
    weights = pd.concat(tables, ignore_index=True)
    return Rebalanced(after.summary | own, weights, before, after, found)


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
        claim = data.claim(learner, study.audit)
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
