"""The entries of a census's summary.json, and its rows of people.csv."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from fairgain.audit.census.contrasts import BLOCK
from fairgain.learners.tasks import Task
from fairgain.privacy.guarantee import GIVEN_WEIGHTS, NO_GUARANTEE, Claimed
from fairgain.report.entries import nearest_to_claim
from fairgain.shards.job import Job
from fairgain.shards.store import Store
from fairgain.studies.audit.entry import GROUP, VALUE
from fairgain.studies.audit.result import AuditResult
from fairgain.studies.census.compare import Screen
from fairgain.studies.census.confirmed import confirming_entries, with_confirmation
from fairgain.studies.census.entries import CensusEntry, GroupCounts, Names
from fairgain.studies.census.setup import Census
from fairgain.studies.census.traits import common_traits
from fairgain.studies.screening.people import Fairness, People, Population, TrueCorrelation
from fairgain.studies.setting import Setting
from fairgain.studies.usefulness import Utility

_MOST_TESTED = 10_000
_FIRST_COLUMNS = [
    *("user", "rank", "separation", "separation_low", "separation_high"),
    *("risk_estimate", "gain_estimate", "d", "risk_certified"),
    *("gain_confirmed", "gain_confirmed_low", "gain_confirmed_high"),
]


def census_facts(census: Census) -> dict[str, Any]:
    prepared = census.prepared
    facts = census.study.facts(prepared, census.data.training, census.study.game).model_dump()
    facts["mean_train_size"] = _screening_size(census)
    facts |= {"people": len(census.firsts), "show_values": bool(prepared.dataset.values)}
    facts["majority_accuracy"] = prepared.majority_accuracy(prepared.split.base)
    facts["with_copies"] = prepared.unit == "record" and census.data.person is not None
    if prepared.unit == "record" and prepared.most_rows > 1:
        facts["notes"].append(
            "each record leaves by itself while its person's others stay in, which understates "
            "what the model reveals about a person; with --unit person, all their rows leave"
        )
    return facts


def _screening_size(census: Census) -> int:
    return round(len(census.data.training.records) * (BLOCK - 1) / BLOCK)


def model_figures(job: Job, store: Store, task: Task) -> dict[str, list[float]]:
    """Return each model's figures on rows that it left out, and its seconds."""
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
    setting: Setting,
    screen: Screen,
    people: People,
    confirmed: AuditResult | None,
) -> tuple[CensusEntry, pd.DataFrame]:
    """Return the entry of that setting and defense, and its rows of people.csv."""
    job, figures, plain = screen.job, screen.figures, screen.people[0]
    prepared, learner, audit = census.prepared, setting.learner, census.study.audit
    confirmed = confirmed if setting in census.settings else None
    games = confirming_entries(confirmed, setting, people.defense)
    people, table = with_confirmation(census, setting, people, plain, confirmed)
    rows, dataset = table["row"].to_numpy(), prepared.dataset
    about = {
        prefix + name: each[rows]
        for prefix, columns in ((GROUP, dataset.groups), (VALUE, dataset.values))
        for name, each in columns.items()
    }
    table = table.assign(**about)
    counts = Population.of(table, audit.confidence)
    claim = prepared.claim(learner, audit)
    scope = claim.scope(len(prepared.split.base)) if claim else NO_GUARANTEE
    utility = Utility.of(figures["accuracy"], figures["auc"])
    if target := dataset.schema.target:
        utility = utility.of_regression(target, people.task, figures["rmse"])
    entry = CensusEntry(
        names=Names(
            prepared.name, setting.name, setting.level, setting.method, people.defense.name
        ),
        level_name=learner.level_name,
        models=job.models,
        games=census.study.game.games if confirmed else 0,
        train_size=_screening_size(census),
        delta=audit.delta,
        confidence=audit.confidence,
        claimed=Claimed.of(claim),
        epsilon_unit=prepared.unit if claim else None,
        epsilon_scope=f"{scope} {GIVEN_WEIGHTS}" if setting.weights else scope,
        leak_detected=people.leak_detected,
        leak_p_value=people.leak_p_value,
        counts=counts,
        fairness=Fairness.of(table),
        rho=TrueCorrelation.of(people),
        utility=utility.served(people.defense, dataset.outputs),
        confirmed=int(table["risk_overall"].notna().sum()),
        max_risk_certified=max((each["max_risk_overall"] for each in games), default=None),
        certified_ceiling=max((each["certified_ceiling"] for each in games), default=None),
        exceeds_claim=any(each["exceeds_claim"] for each in games),
        contradicted_by=next((nearest_to_claim(e) for e in games if e["exceeds_claim"]), None),
        groups=[
            GroupCounts(name, value, Population.of(own, audit.confidence))
            for name in dataset.groups
            for value, own in table.groupby(GROUP + name)
        ],
        traits=common_traits(dataset, rows, np.arange(len(rows)) < counts.exposed, audit.alpha),
        key=job.key,
    )
    names = asdict(entry.names)
    columns = [*names, *_FIRST_COLUMNS, "risk_overall", "exposed_chance", *about]
    return entry, table.assign(**names)[columns]
