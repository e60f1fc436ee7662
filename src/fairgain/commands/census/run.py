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
from fairgain.commands.census.screen import People, Screening
from fairgain.commands.census.setup import Census, read_census
from fairgain.commands.executor import Workspace, command
from fairgain.commands.result import provenance
from fairgain.data.dataset import Rows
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
    runner = workspace.runner(config)
    census = within_minutes(census, config, runner, save=True)
    workspace.begin(*describe_census(census))
    jobs = census.screening_jobs(runner)
    runner.complete(jobs, f"screen {census.prepared.name}")

    screening, found = Screening(census.prepared, census.data), []
    defenses = list(map(Defense.parse, config.defenses))
    with workspace.progress.task("estimate", len(jobs)) as advance:
        for job in jobs:
            found.append(list(screening.estimate(job, runner.store, defenses, config)))
            advance(1)
    confirmed = None
    if census.confirm:
        store = Store(workspace.folder / CONFIRM / "shards")
        confirmed = confirm(census, [each[0] for each in found], replace(runner, store=store))

    figures = [model_figures(job, runner.store) for job in jobs]
    parts = [
        describe(census, subject, job, own, people, confirmed)
        for subject, job, own, by_defense in zip(census.subjects, jobs, figures, found, strict=True)
        for people in by_defense
    ]
    entries, tables = zip(*parts, strict=True)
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
        "notes": confirmed.summary["notes"] if confirmed else [],
        "gates": confirmed.summary["gates"] if confirmed else [],
        "results": list(entries),
    }
    people = pd.concat(tables, ignore_index=True).astype({"level": float})
    rows = census.prepared.split.base
    screened = Screened(
        census.prepared.dataset.users[rows],
        census.prepared.dataset.labels[rows],
        [job.stored for job in jobs],
        figures,
        list(confirmed._settings) if confirmed else [],
    )
    return CensusResult(summary, people, confirmed, screened)


def worst_off(people: pd.DataFrame, count: int) -> Rows:
    """The records of the most exposed, and then of the worst deals among the others."""
    first = count - count // _ONE_IN
    rest = people[first:].sort_values("d", kind="stable")
    return np.append(people["row"][:first], rest["row"][: count - first])


def confirm(census: Census, screened: list[People], runner: Runner) -> AuditResult:
    """Each setting confirms its own people. Other models chose them, which costs no validity."""
    settings = []
    for subject, people in zip(census.subjects, screened, strict=True):
        rows = np.sort(worst_off(people.table, census.confirm))
        job = census.confirming_job(subject, rows, runner)
        [setting] = settings_of(census.prepared, rows, [job], census.study)
        settings.append(setting.model_copy(update={"name": subject.title}))
        runner.complete([job], f"confirm {settings[-1].label}")
    return measure(settings, runner.store, census.study.audit, runner.progress, guessing=True)
