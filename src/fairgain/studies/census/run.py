"""A census in one call: screen everyone, then confirm the worst off."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from fairgain.audit.census.contrasts import FEWEST_PAIRED
from fairgain.audit.defenses import Defense
from fairgain.data.dataset import Rows
from fairgain.data.given import source_of
from fairgain.learners.tasks import tolerance_of
from fairgain.shards.runner import Runner
from fairgain.shards.store import Store
from fairgain.studies.audit.measure import measure
from fairgain.studies.audit.play import played_settings
from fairgain.studies.audit.result import AuditResult
from fairgain.studies.census.attack import ModelAttack, attacks_on_models
from fairgain.studies.census.compare import Screen, compare
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.confirmed import confirming_notes
from fairgain.studies.census.describe import census_facts, describe
from fairgain.studies.census.earlier import Earlier, earlier_settings
from fairgain.studies.census.entries import GroupCertificate
from fairgain.studies.census.group import (
    CERTIFICATES,
    gates_with_groups,
    group_certificates,
)
from fairgain.studies.census.plan import describe_census, sized_census
from fairgain.studies.census.quality import model_figures
from fairgain.studies.census.result import CensusResult
from fairgain.studies.census.runs import CONFIRM, Screened
from fairgain.studies.census.setup import Census, read_census
from fairgain.studies.census.thumbnails import thumbnails_of
from fairgain.studies.doubts import doubts
from fairgain.studies.next_command import passed_on, train_command
from fairgain.studies.result import provenance
from fairgain.studies.screening.people import People
from fairgain.studies.screening.screen import Screening, screened_rows, shared_tolerance
from fairgain.studies.workspace import Workspace
from fairgain.summaries import as_json

_ONE_IN = 5
"""Of the people who are confirmed, one in so many is taken for their deal and not their risk."""


def census_of(config: CensusConfig, workspace: Workspace) -> CensusResult:
    """Return the census that the options ask for."""
    census = read_census(config, workspace.progress)
    attacks = attacks_on_models(config, census, workspace.progress)
    runner = workspace.runner(config)
    census = sized_census(census, config, runner, save=True)
    workspace.begin(*describe_census(census))
    found = take_census(census, runner, workspace.folder, attacks, compares=config.compares)
    command = train_command(source_of(config.data), passed_on(config))
    summary, earlier = found.summary | {"train_command": command}, Earlier()
    if not config.replace:
        earlier = earlier_settings(workspace.folder, summary, workspace.progress)
    return replace(found, summary=summary | {"earlier": earlier.entries}, _earlier=earlier.people)


def screen(census: Census, runner: Runner) -> list[Screen]:
    jobs, audit = census.screening_jobs(runner), census.study.audit
    runner.complete(jobs, f"{census.purpose} {census.prepared.name}")
    screening, screens = Screening(census.prepared, census.data), []
    defenses = list(map(Defense.parse, audit.defenses))
    tolerance = audit.tolerance or shared_tolerance(jobs, runner.store)
    with runner.progress.task("estimate", len(jobs)) as advance:
        for job in jobs:
            found = list(screening.estimate(job, runner.store, defenses, audit, tolerance))
            screens.append(Screen(job, model_figures(job, runner.store, found[0].task), found))
            advance(1)
    return screens


def take_census(
    census: Census, runner: Runner, folder: Path, attacks: Sequence[ModelAttack], *, compares: bool
) -> CensusResult:
    with_controls = screen(census, runner)
    screens, confirmed = with_controls[: len(census.settings)], None
    groups: list[list[GroupCertificate]] = []
    if census.confirm:
        confirming = replace(runner, store=Store(folder / CONFIRM / "shards"))
        confirmed = confirm(census, [each.people[0] for each in screens], confirming, CERTIFICATES)
        groups = [
            group_certificates(census, played, each.people, confirming.store)
            for played, each in zip(confirmed._settings, screens, strict=True)
        ]
    settings = (*census.settings, *census.controls)
    parts = [
        describe(census, setting, each, people, confirmed, group)
        for setting, each, own in zip_longest(settings, with_controls, groups)
        for people, group in zip_longest(each.people, own or [])
    ]
    comparison = []
    if compares:
        comparison = compare(census, with_controls, [as_json(entry) for entry, _ in parts], runner)
    entries, tables, records = [], [], []
    thumbnails: list[dict[str, str]] = []
    # The controls come last, and have no entries of their own.
    shown = [(each.job, people) for each in screens for people in each.people]
    for (entry, table), (job, estimates) in zip(parts, shown, strict=False):
        if census.attributes:
            inferred, gaps = census.attributes.run(job, runner, estimates)
            entry, table = replace(entry, attribute_inference=inferred), table.join(gaps, on="user")
        if not attacks:
            entries.append(as_json(entry))
            tables.append(table)
        for attack in attacks:
            if entry.names.learner in attack.trained.references:
                found, scores = attack.run(job, runner.store, estimates, entry)
                entries.append(as_json(replace(entry, model_attack=found)))
                highest = table["user"].map(scores.groupby("user")["lira"].max())
                tables.append(table.assign(attack_score=highest, model=found.model))
                records.append(scores)
        if census.study.show_values:
            rows = table["user"].map(estimates.table.set_index("user")["row"])
            gallery = thumbnails_of(census.prepared.dataset, table.assign(row=rows))
            thumbnails += [gallery] * (len(tables) - len(thumbnails))
    facts = census_facts(census)
    notes = [*doubts([facts], entries), *(note for each in attacks for note in each.notes)]
    notes += _unwatched(screens)
    if not confirmed and any(each.learner.declares and each.level for each in census.settings):
        notes.append("the declared ε was not tested; that needs --confirm above 0")
    if confirmed:
        notes += confirming_notes(census, confirmed)
    summary = provenance(CensusConfig.name) | {
        "data": [facts],
        "learners": [
            {
                "dataset": census.prepared.name,
                "learner": each.title,
                "settings": each.learner.model_dump(),
            }
            for each in census.settings
        ],
        "notes": list(dict.fromkeys(notes)),
        "gates": as_json(gates_with_groups(census, confirmed, groups)) if confirmed else [],
        "results": entries,
        "comparison": comparison,
    }
    people = pd.concat(tables, ignore_index=True).astype({"level": float})
    rows = screened_rows(census.prepared)
    screened = Screened(
        census.prepared.dataset.users[rows],
        census.prepared.dataset.labels[rows],
        [each.job.stored for each in screens],
        [each.figures for each in screens],
        list(confirmed._settings) if confirmed else [],
    )
    attacked = pd.concat(records, ignore_index=True) if records else pd.DataFrame()
    return CensusResult(summary, people, confirmed, attacked, screened, _thumbnails=thumbnails)


def _unwatched(screens: Sequence[Screen]) -> list[str]:
    """Return a note on each setting whose few models are all that its estimates rest on."""
    return [
        f"{each.job.title} could not be watched as it trained, so {each.job.models} models give "
        f"only rough estimates; --models {FEWEST_PAIRED} or more give closer ones"
        for each in screens
        if each.job.models < FEWEST_PAIRED and each.people[0].pull is None
    ]


def worst_off(people: pd.DataFrame, count: int) -> Rows:
    """Return the records of the most exposed, and then of the worst deals among the others."""
    first = count - count // _ONE_IN
    rest = people[first:].sort_values("d", kind="stable")
    return np.append(people["row"][:first], rest["row"][: count - first])


def confirm(
    census: Census, screened: list[People], runner: Runner, certificates: int = 1
) -> AuditResult:
    """Play fresh games on each setting's worst off, of whom no two are copies of each other.

    Other models chose them, which costs no validity. Their bounds are one of so many kinds of
    `certificates`, which share α evenly.
    """
    played, canaries = [], census.prepared.canaries
    for setting, people in zip(census.settings, screened, strict=True):
        distinct = census.prepared.without_repeats(people.table["row"].to_numpy())
        own = people.table[people.table["row"].isin(np.setdiff1d(distinct, canaries))]
        rows = np.union1d(worst_off(own, census.confirm), canaries)
        job = census.confirming_job(setting, rows, runner)
        [own_games] = played_settings(census.prepared, rows, [job], census.study)
        tolerance = tolerance_of(people.task, census.prepared.dataset.schema.target)
        played.append(own_games.model_copy(update={"name": setting.title, "tolerance": tolerance}))
        runner.complete([job], f"confirm {played[-1].label}")
    audit = census.study.audit
    return measure(
        played, runner.store, audit, runner.progress, guessing=True, certificates=certificates
    )
