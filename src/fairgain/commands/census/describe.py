"""The entries of a census's summary.json, and its rows of people.csv."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from fairgain.audit.census.contrasts import BLOCK
from fairgain.commands.audit.entry import GROUP, VALUE
from fairgain.commands.audit.measure import regression_figures, served_utility, utility
from fairgain.commands.audit.result import AuditResult
from fairgain.commands.census.config import MODELS
from fairgain.commands.census.screen import People
from fairgain.commands.census.setup import Census, Subject
from fairgain.commands.census.traits import common_traits
from fairgain.learners.tasks import Task
from fairgain.privacy.guarantee import GIVEN_WEIGHTS, NO_GUARANTEE, figures_of
from fairgain.report.census.wording import EXPOSED_RISK, LITTLE_GAIN
from fairgain.shards.job import Job
from fairgain.shards.store import Store

_MOST_TESTED = 10_000
_CONFIRMED = {
    "risk_overall": "risk_certified",
    "gain": "gain_confirmed",
    "gain_low": "gain_confirmed_low",
    "gain_high": "gain_confirmed_high",
}


def census_facts(census: Census) -> dict[str, Any]:
    prepared = census.prepared
    facts = census.study.facts(prepared, census.data.training, census.study.game).model_dump()
    facts["mean_train_size"] = _screening_size(census)
    facts |= {"people": len(census.firsts), "show_values": bool(prepared.dataset.values)}
    facts["majority_accuracy"] = prepared.majority_accuracy(prepared.split.base)
    if prepared.unit == "record" and prepared.most_rows > 1:
        facts["notes"].append(
            "each record leaves by itself while its person's others stay in, which understates "
            "what the model reveals about a person; --unit person measures that"
        )
    if census.models < MODELS:
        facts["notes"].append(
            f"with fewer than {MODELS} models, the count of the exposed and the highest estimates "
            "can be far too high; more --models sharpen them"
        )
    return facts


def _screening_size(census: Census) -> int:
    return round(len(census.data.training.records) * (BLOCK - 1) / BLOCK)


def model_figures(job: Job, store: Store, task: Task) -> dict[str, list[float]]:
    """Each model's figures on rows that it left out, and its seconds."""
    labels, figures = job.data.training.records.labels, defaultdict[str, list[float]](list)
    for shard in store.each(job.stored):
        figures["seconds"] += shard.seconds.tolist()
        for logits, member in zip(shard.scores, shard.member, strict=True):
            rows = np.flatnonzero(~member)
            rows = rows[:: len(rows) // _MOST_TESTED + 1]
            for name, value in task.figures(logits[rows], labels[rows]).items():
                figures[name].append(value)
    return dict(figures)


def describe(
    census: Census,
    subject: Subject,
    job: Job,
    figures: dict[str, list[float]],
    people: People,
    confirmed: AuditResult | None,
) -> tuple[dict[str, Any], pd.DataFrame]:
    prepared, learner, audit = census.prepared, subject.learner, census.study.audit
    names = {
        "dataset": prepared.name,
        "learner": subject.name,
        "level": subject.level,
        "method": subject.method,
        "defense": people.defense.name,
    }
    confirmed = confirmed if subject in census.subjects else None
    games, certified = _confirmed(confirmed, subject, people.defense.name)
    table, dataset = people.table.join(certified, on="user"), prepared.dataset
    rows = table.pop("row").to_numpy()
    for prefix, columns in ((GROUP, dataset.groups), (VALUE, dataset.values)):
        table = table.assign(**{prefix + name: each[rows] for name, each in columns.items()})
    size = len(prepared.split.base)
    claim = prepared.claim(learner, audit)
    leak, target = people.leak_detected, dataset.schema.target
    scope = claim.scope(size) if claim else NO_GUARANTEE
    useful = utility(np.array(figures["accuracy"]), np.array(figures["auc"]))
    entry = {
        **names,
        "level_name": learner.level_name,
        "models": job.models,
        "games": census.study.game.games if confirmed else 0,
        "train_size": _screening_size(census),
        "delta": audit.delta,
        "confidence": audit.confidence,
        **figures_of(claim),
        "epsilon_unit": claim and prepared.unit,
        "epsilon_scope": f"{scope} {GIVEN_WEIGHTS}" if subject.weights else scope,
        "leak_detected": people.leak_detected,
        "leak_p_value": people.leak_p_value,
        **population(table, leak),
        **fairness(table),
        **useful | served_utility(useful, people.defense, dataset.outputs),
        **(regression_figures(target, people.task, np.array(figures["rmse"])) if target else {}),
        "confirmed": len(certified),
        "max_risk_certified": max((each["max_risk_overall"] for each in games), default=None),
        "certified_ceiling": max((each["certified_ceiling"] for each in games), default=None),
        "exceeds_claim": any(each["exceeds_claim"] for each in games),
        "groups": [
            {"column": name, "value": value, **population(own, leak)}
            for name in dataset.groups
            for value, own in table.groupby(GROUP + name)
        ],
        "traits": common_traits(dataset, rows, _exposed(table, leak).to_numpy(), audit.alpha),
        "key": job.key,
    }
    return entry, table.assign(**names)[[*names, *table]]


def _confirmed(
    confirmed: AuditResult | None, subject: Subject, defense: str
) -> tuple[list[dict[str, Any]], pd.DataFrame]:
    """The confirming audit's entries, and by user its figures under their strongest attack."""
    if confirmed is None:
        return [], pd.DataFrame(
            columns=list(_CONFIRMED.values()), dtype=float, index=pd.Index([], dtype=str)
        )
    names = (subject.title, subject.learner.level, defense)
    entries = [
        e for e in confirmed.summary["results"] if (e["learner"], e["level"], e["defense"]) == names
    ]
    users = confirmed.users
    own = (
        (users["learner"] == names[0])
        & (users["level"].fillna(0) == (names[1] or 0))
        & (users["defense"] == defense)
    )
    return entries, users[own].groupby("user")[list(_CONFIRMED)].max().rename(columns=_CONFIRMED)


def _exposed(table: pd.DataFrame, leak: bool) -> pd.Series:
    """Without a leak, a high estimate is noise."""
    return (table["risk_estimate"] > EXPOSED_RISK) & leak


def population(table: pd.DataFrame, leak: bool) -> dict[str, Any]:
    risk, gain = table["risk_estimate"], table["gain_estimate"]
    return {
        "people": len(table),
        "exposed": int(_exposed(table, leak).sum()),
        "bad_deals": int((_exposed(table, leak) & (gain < LITTLE_GAIN)).sum()),
        "mean_risk": float(risk.mean()),
        "max_risk_estimate": float(risk.max()),
        "mean_gain": float(gain.mean()),
        "certified": int(np.sum(table.get("risk_certified", 0) > 0)),
    }


def fairness(table: pd.DataFrame) -> dict[str, float | None]:
    """Neither has a meaning without a leak."""
    if table["d"].isna().any():
        return {"unfairness_estimate": None, "correlation": None}
    correlation = table["risk_estimate"].corr(table["gain_estimate"])
    return {"unfairness_estimate": float(table["d"].abs().max()), "correlation": float(correlation)}
