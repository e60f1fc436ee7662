"""A census in one call: screen everyone, then confirm the worst off."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fairgain.audit.defenses import Defense
from fairgain.commands.audit.measure import measure
from fairgain.commands.audit.play import settings_of
from fairgain.commands.audit.result import AuditResult
from fairgain.commands.census.config import CensusConfig
from fairgain.commands.census.describe import census_facts, describe, model_figures
from fairgain.commands.census.plan import describe_census, within_minutes
from fairgain.commands.census.result import CensusResult
from fairgain.commands.census.runs import CONFIRM, Screened
from fairgain.commands.census.screen import People, Screening, screened_rows
from fairgain.commands.census.setup import Census, read_census
from fairgain.commands.executor import Workspace, command
from fairgain.commands.model.attack import ModelAttack, add_attacks
from fairgain.commands.result import provenance
from fairgain.data.dataset import Rows
from fairgain.learners.tasks import Regression
from fairgain.shards.runner import Runner
from fairgain.shards.store import Store

_ONE_IN = 5
"""Of the people who are confirmed, one in so many is taken for their deal and not their risk."""


@command(CensusConfig)
def run_census(config: CensusConfig, workspace: Workspace) -> CensusResult:
    """Estimate every person's risk and gain, and certify the risk of the worst off on fresh games.

    `learner` may also be a `torch.nn.Module`, a scikit-learn style classifier or a function that
    makes either. A failed gate raises nothing: the result's `passed` is then false.
    """
    census = read_census(config, workspace.progress)
    attack = None if config.model is None else ModelAttack.of(config, census, workspace.progress)
    runner = workspace.runner(config)
    census = within_minutes(census, config, runner, save=True)
    workspace.begin(*describe_census(census))
    jobs = census.screening_jobs(runner)
    runner.complete(jobs, f"screen {census.prepared.name}")

    screening, found = Screening(census.prepared, census.data), []
    defenses = list(map(Defense.parse, config.defenses))
    with workspace.progress.task("estimate", len(jobs)) as advance:
        for job in jobs:
            found.append(
                list(screening.estimate(job, runner.store, defenses, config, config.tolerance))
            )
            advance(1)
    confirmed = None
    if census.confirm:
        store = Store(workspace.folder / CONFIRM / "shards")
        confirmed = confirm(census, [each[0] for each in found], replace(runner, store=store))

    figures = [
        model_figures(job, runner.store, own[0].task) for job, own in zip(jobs, found, strict=True)
    ]
    parts = [
        describe(census, subject, job, own, people, confirmed)
        for subject, job, own, by_defense in zip(census.subjects, jobs, figures, found, strict=True)
        for people in by_defense
    ]
    entries, tables = zip(*parts, strict=True)
    records = pd.DataFrame()
    if attack:
        each_job = [(job, people) for job, own in zip(jobs, found, strict=True) for people in own]
        attacked = [attack.run(job, runner.store, people) for job, people in each_job]
        records = add_attacks(entries, tables, attacked)
    summary = provenance(config.name) | {
        "data": [census_facts(census)],
        "learners": [
            {
                "dataset": census.prepared.name,
                "learner": each.title,
                "settings": each.learner.model_dump(),
            }
            for each in census.subjects
        ],
        "notes": [
            *(attack.notes if attack else []),
            *(confirmed.summary["notes"] if confirmed else []),
        ],
        "gates": confirmed.summary["gates"] if confirmed else [],
        "results": list(entries),
    }
    people = pd.concat(tables, ignore_index=True).astype({"level": float})
    rows = screened_rows(census.prepared)
    screened = Screened(
        census.prepared.dataset.users[rows],
        census.prepared.dataset.labels[rows],
        [job.stored for job in jobs],
        figures,
        list(confirmed._settings) if confirmed else [],
    )
    return CensusResult(summary, people, confirmed, records, screened)


def worst_off(people: pd.DataFrame, count: int) -> Rows:
    """The records of the most exposed, and then of the worst deals among the others."""
    first = count - count // _ONE_IN
    rest = people[first:].sort_values("d", kind="stable")
    return np.append(people["row"][:first], rest["row"][: count - first])


def confirm(census: Census, screened: list[People], runner: Runner) -> AuditResult:
    """Each setting confirms its own people. Other models chose them, which costs no validity."""
    settings = []
    for subject, people in zip(census.subjects, screened, strict=True):
        own = people.table[~people.table["row"].isin(canaries := census.prepared.canaries)]
        rows = np.union1d(worst_off(own, census.confirm), canaries)
        job = census.confirming_job(subject, rows, runner)
        [setting] = settings_of(census.prepared, rows, [job], census.study)
        target, task = census.prepared.dataset.schema.target, people.task
        tolerance = (
            target.unit * (task.tolerance or 0) if target and isinstance(task, Regression) else None
        )
        settings.append(setting.model_copy(update={"name": subject.title, "tolerance": tolerance}))
        runner.complete([job], f"confirm {settings[-1].label}")
    return measure(settings, runner.store, census.study.audit, runner.progress, guessing=True)
