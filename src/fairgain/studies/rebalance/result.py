"""What rebalancing achieved, from the stored games. Nothing here trains."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fairgain.audit.config import Accounting
from fairgain.audit.fairness import unfairness
from fairgain.audit.rewards import fair_rewards
from fairgain.audit.verdict import compare
from fairgain.errors import InputError
from fairgain.learners.protocol import Learner
from fairgain.privacy.guarantee import GIVEN_WEIGHTS, Guarantee
from fairgain.progress import Progress
from fairgain.report.entries import SETTING
from fairgain.report.rebalance.page import audited_sections, write_rebalance_page
from fairgain.report.wording import Entry
from fairgain.shards.store import Store
from fairgain.studies.audit.manifest import Rebalancing, Selection
from fairgain.studies.audit.measure import measure
from fairgain.studies.audit.play import game_data
from fairgain.studies.audit.result import AuditResult
from fairgain.studies.audit.study import Study
from fairgain.studies.prepare import DataFacts, Prepared
from fairgain.studies.rebalance.deploy import by_own_coins, train_weighted
from fairgain.studies.rebalance.losers import losers
from fairgain.studies.rebalance.runs import fit_runs, weighted_runs
from fairgain.studies.rebalance.summary import RebalanceEntry, Rewarded
from fairgain.studies.rebalance.weighted import Weighted, save_part
from fairgain.summaries import as_json
from fairgain.tracking.runs import Experiments

if TYPE_CHECKING:
    from fairgain.release.network import NetworkModel


@dataclass(frozen=True, repr=False)
class RebalanceResult(Weighted):
    """A weight for each audited user, and the audits before and after.

    It is computed from raw data and is not differentially private.
    """

    before: AuditResult
    after: AuditResult
    """The audit of fresh games with the weights."""
    _found: list[Rebalancing]
    _audited: tuple[Prepared, Selection, Study] | None = None
    """What a model for use is trained on. A pipeline's result has none."""

    def _train(self, place: int) -> "NetworkModel":
        """Train on all audited users, and on about as many other rows as the audit had."""
        assert self._audited
        prepared, selection, study = self._audited
        users, setting = np.array(selection.rows), self._found[place].after
        data = game_data(by_own_coins(prepared, users), users).training
        data = replace(data, weights=tuple(setting.weights), planned_size=len(prepared.split.base))
        return train_weighted(setting.learner, data, prepared, study, ["who was audited"])

    def _tables(self) -> dict[str, pd.DataFrame]:
        users = pd.concat([audit.users.assign(stage=name) for name, audit in self._audits.items()])
        return {"users.csv": users, "weights.csv": self.weights}

    def _render(self, folder: Path) -> None:
        for name, audit in self._audits.items():
            save_part(audit, folder / name)
        defended, users = self.before.summary["results"], self._tables()["users.csv"]
        sections = audited_sections(self.summary, defended, users, self.weights)
        write_rebalance_page(self.summary, sections, folder / "report.html")

    def _runs(self, folder: Path) -> Experiments:
        store, plain = Store(folder / "shards"), self.before._runs(folder)
        weighted = weighted_runs(self._found, store, self.after, self.summary["results"])
        return plain | {"fit": fit_runs(self._found, store), "": plain[""] + weighted}

    @property
    def _audits(self) -> dict[str, AuditResult]:
        return {"before": self.before, "after": self.after}


def assess(
    found: list[Rebalancing], audit_store: Store, store: Store, study: Study, progress: Progress
) -> RebalanceResult:
    before = measure([each.before for each in found], audit_store, study.audit, progress)
    after = measure([each.after for each in found], store, study.audit, progress)
    entries, tables = [], []
    for each, (was, old), (now, new) in zip(
        found, _headline(before), _headline(after), strict=True
    ):
        claims = own_claims(each.after.weights, each.after.learner, each.after.data, study.audit)
        table = pd.DataFrame(
            {name: was[name] for name in SETTING} | {"user": each.after.users} | claims
        )
        margin = math.hypot(*(old["gain_high"] - old["gain_low"]) / 2) / len(old)
        verdict, rewarded = compare(was, now, margin), None
        table["success"] = verdict.success
        if (budget := study.rebalance.reward_budget) is not None:
            table["reward"], rewarded = _rewards(was, old, budget)
        worse_off = losers(_with_errors(was, old), _with_errors(now, new), study.audit.alpha)
        entries.append(RebalanceEntry.of(was, now, verdict, worse_off, Rewarded(rewarded)))
        tables.append(table)
    own = as_json({"command": "rebalance", "rebalance": study.rebalance, "results": entries})
    weights = pd.concat(tables, ignore_index=True)
    return RebalanceResult(after.summary | own, weights, before, after, found)


def _headline(audit: AuditResult) -> list[tuple[Entry, pd.DataFrame]]:
    """Return each setting's first entry, which has the first attack and no defense, and its
    users."""
    first = audit.summary["results"][0]["attack"]
    entries = (
        e for e in audit.summary["results"] if (e["attack"], e["defense"]) == (first, "none")
    )
    users = audit.users[(audit.users["attack"] == first) & (audit.users["defense"] == "none")]
    return list(
        zip(entries, (rows for _, rows in users.groupby(list(SETTING), sort=False)), strict=True)
    )


def _with_errors(entry: Entry, users: pd.DataFrame) -> pd.DataFrame:
    table = users.set_index("user")[["risk", "gain", "separation"]].clip(-1e6, 1e6)
    reach = (users["gain_high"] - users["gain_low"]).to_numpy() / 2
    return table.assign(
        gain_error=reach / ndtri((1 + entry["confidence"]) / 2),
        separation_error=((4 + table["separation"] ** 2 / 2) / entry["games"]) ** 0.5,
    )


def own_claims(
    weights: Sequence[float], learner: Learner, data: DataFacts, terms: Accounting
) -> dict[str, Any]:
    """Return each weight's own ε. A weight w leaves a user with the noise multiplier σ/w."""
    unused = Guarantee(0.0, terms.delta, "weight 0: no gradient is added", data.rows_per_unit)
    claims = {0.0: (0.0, f"{unused.scope(data.train_size)} {GIVEN_WEIGHTS}")}
    for weight in set(weights) - {0}:
        claim = data.claim(learner.at_level(min((learner.level or 0) / weight, 1e4)), terms)
        assert claim is not None
        claims[weight] = claim.epsilon, f"{claim.scope(data.train_size)} {GIVEN_WEIGHTS}"
    epsilons, scopes = zip(*(claims[weight] for weight in weights), strict=True)
    return {"weight": weights, "epsilon_upper": epsilons, "epsilon_scope": scopes}


def _rewards(entry: Entry, users: pd.DataFrame, budget: float) -> tuple[Any, float | None]:
    """Return the rewards for the training without weights.

    Where risks are noise, nobody is owed anything.
    """
    if entry["leak_detected"]:
        try:
            rewards = fair_rewards(users["risk"], users["gain"], budget=budget)
            return rewards, unfairness(users["risk"], users["gain"] + rewards)
        except InputError:
            pass
    return math.nan, None
