"""What a rebalancing sends to MLflow."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from fairgain.shards.store import Store
from fairgain.studies.audit.manifest import PlayedSetting, Rebalancing
from fairgain.studies.audit.result import AuditResult
from fairgain.studies.audit.runs import audit_content, audit_runs
from fairgain.studies.runs import NAMES, models_run, run_name
from fairgain.tracking.runs import Run

_VERDICT = (
    *("success", "beyond_chance", "gain_kept"),
    *("unfairness_change", "unfairness_change_interval"),
)


def weighted_runs(
    rebalancings: list[Rebalancing],
    store: Store,
    after: AuditResult,
    verdicts: list[dict[str, Any]],
) -> list[Run]:
    """Return the runs of the audit with weights.

    Like a defense's, its changes are against the plain audit.
    """
    entries = []
    for entry in after.summary["results"]:
        own = {name: value for name, value in entry.items() if "_change" not in name}
        for verdict in verdicts:
            if all(verdict["after"][name] == entry[name] for name in NAMES):
                own |= {name: verdict[name] for name in _VERDICT}
                own["mean_risk_change"] = entry["mean_risk"] - verdict["before"]["mean_risk"]
        entries.append(own)
    return audit_runs([each.after for each in rebalancings], store, entries, after.users)


def fit_runs(rebalancings: list[Rebalancing], store: Store) -> list[Run]:
    runs = []
    for each in rebalancings:
        for number, fit in enumerate(each.fits, 1):
            params = {"dataset": fit.data.dataset, "learner": fit.name, "level": fit.learner.level}
            names = {"level_name": fit.learner.level_name, "defense": "none", "remedy": "none"}
            run = models_run(
                f"pass {number} {run_name(params | names)}",
                "The games that one pass fitted weights to.",
                params,
                {},
                fit.stored,
                store,
            )
            content = partial(audit_content, fit, store, True, _weights(fit))
            runs.append(replace(run, content=content, about_one_person=len(fit.users) == 1))
    return runs


def _weights(setting: PlayedSetting) -> pd.DataFrame:
    return pd.DataFrame({"user": setting.users, "weight": setting.weights})
