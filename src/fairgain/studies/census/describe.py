"""The entries of a census's summary.json, and its rows of people.csv."""

import shlex
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from fairgain.audit.census.contrasts import BLOCK
from fairgain.files import digest
from fairgain.learners.methods import PLAIN
from fairgain.privacy.guarantee import GIVEN_WEIGHTS, NO_GUARANTEE, Claimed
from fairgain.report.entries import nearest_to_claim
from fairgain.studies.audit.entry import GROUP, VALUE
from fairgain.studies.audit.result import AuditResult
from fairgain.studies.census.compare import Screen
from fairgain.studies.census.confirmed import confirming_entries, with_confirmation
from fairgain.studies.census.entries import CensusEntry, GroupCertificate, GroupCounts, Names
from fairgain.studies.census.memorised import quoted_texts
from fairgain.studies.census.quality import rarest_class, served_recall, utility_of
from fairgain.studies.census.reasons import reasons
from fairgain.studies.census.setup import Census
from fairgain.studies.census.traits import common_traits
from fairgain.studies.next_command import as_flags
from fairgain.studies.screening.people import (
    Fairness,
    People,
    Population,
    TrueCorrelation,
    unfairness_at_random,
)
from fairgain.studies.screening.texts import TEXT_COLUMNS
from fairgain.studies.setting import Setting

_FIRST_COLUMNS = [
    *("user", "rank", "separation", "separation_low", "separation_high"),
    *("risk_estimate", "gain_estimate", "d", "risk_certified"),
    *("gain_confirmed", "gain_confirmed_low", "gain_confirmed_high"),
]


def census_facts(census: Census) -> dict[str, Any]:
    prepared = census.prepared
    facts = census.study.facts(prepared, census.data.training, census.study.game).model_dump()
    facts["mean_train_size"] = _screening_size(census)
    facts |= {"people": len(census.firsts), "show_values": census.study.show_values}
    facts["majority_accuracy"] = prepared.majority_accuracy(prepared.split.base)
    rows = prepared.split.base
    own = census.data.training.records[: len(rows)]  # Held-out rows come after them.
    facts["people_sha256"] = digest(own.features, own.labels, prepared.dataset.users[rows])
    target = prepared.dataset.schema.target
    facts["guess_rmse"] = target.unit * float(own.labels.std()) if target else None
    facts["with_copies"] = prepared.unit == "record" and census.data.person is not None
    if prepared.unit == "record" and prepared.most_rows > 1:
        facts["notes"].append(
            "each record leaves by itself while its person's others stay in, which understates "
            "what the model reveals about a person; with --unit person, all their rows leave"
        )
    return facts


def _screening_size(census: Census) -> int:
    return round(len(census.data.training.records) * (BLOCK - 1) / BLOCK)


def describe(
    census: Census,
    setting: Setting,
    screen: Screen,
    people: People,
    confirmed: AuditResult | None,
    group: GroupCertificate | None = None,
) -> tuple[CensusEntry, pd.DataFrame]:
    """Return the entry of that setting and defense, and its rows of people.csv."""
    job, figures, plain = screen.job, screen.figures, screen.people[0]
    prepared, learner, audit = census.prepared, setting.learner, census.study.audit
    confirmed = confirmed if setting in census.settings else None
    games = confirming_entries(confirmed, setting, people.defense)
    people, table = with_confirmation(census, setting, people, plain, confirmed)
    rows, dataset = table["row"].to_numpy(), prepared.dataset
    about: dict[str, Any] = {
        prefix + name: each[rows]
        for prefix, columns in ((GROUP, dataset.groups), (VALUE, dataset.values))
        for name, each in columns.items()
    }
    about |= reasons(dataset, job, people, table)
    table = table.assign(**about, bad_deal_chance=table["exposed_chance"] * table["bad_if_exposed"])
    counts = Population.of(table, audit.confidence)
    claim = prepared.claim(learner, audit)
    scope = claim.scope(len(prepared.split.base)) if claim else NO_GUARANTEE
    if claim and (encoder := dataset.schema.image_encoder):
        scope += f" Nor is {encoder.training}."
    if claim and (tokens := dataset.schema.tokens):
        scope += f" Nor is the training of the base model {tokens.model}."
    rarest = rarest_class(job.data.training)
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
        unfairness_by_chance=unfairness_at_random(table, audit.confidence),
        rho=TrueCorrelation.of(people),
        utility=utility_of(figures, people, dataset),
        recall=served_recall(figures["recall"], people, dataset),
        recall_class=None if rarest is None else dataset.classes[rarest],
        confirmed=int(table["gain_confirmed"].notna().sum()),
        max_risk_certified=max(table["risk_overall"].dropna(), default=None),
        certified_ceiling=max((each["certified_ceiling"] for each in games), default=None),
        group_certificate=group,
        exceeds_claim=any(each["exceeds_claim"] for each in games)
        or bool(group and group.exceeds_claim),
        contradicted_by=next((nearest_to_claim(e) for e in games if e["exceeds_claim"]), None),
        groups=[
            GroupCounts(name, value, Population.of(own, audit.confidence))
            for name in dataset.groups
            for value, own in table.groupby(GROUP + name)
        ],
        traits=common_traits(dataset, rows, np.arange(len(rows)) < counts.exposed, audit.alpha),
        key=job.key,
        texts=quoted_texts(dataset, people, table),
        train_options=_train_options(census, setting),
    )
    names = asdict(entry.names)
    columns = [*names, *_FIRST_COLUMNS, "risk_overall", "exposed_chance", "bad_deal_chance"]
    columns += [*(TEXT_COLUMNS if people.texts else ()), *about]
    return entry, table.assign(**names)[columns]


def _train_options(census: Census, setting: Setting) -> str | None:
    """Return the flags with which `train` repeats that setting, unless it cannot."""
    entry = census.study.learners[setting.name]
    is_named = census.study.kind(setting.name) == setting.name  # An object has no name to give.
    if not (setting.learner.released_as and is_named) or setting.weights:
        return None
    keywords: dict[str, Any] = {"settings": entry.settings}
    if setting.name != "dp-gbm":
        keywords["learner"] = setting.name
    if setting.method not in (None, PLAIN.name) and "method" not in entry.settings:
        keywords["method"] = setting.method
    return shlex.join(as_flags(keywords))
