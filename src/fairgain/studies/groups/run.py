"""Which groups pay for privacy, in one call."""

from dataclasses import dataclass
from typing import Any

from fairgain.data.given import load_given, name_of
from fairgain.game.config import UserConfig
from fairgain.groups.cells import intersect
from fairgain.learners.methods import FAIR_METHODS
from fairgain.report.wording import about_rows, is_weak
from fairgain.studies.doubts import doubts, no_better
from fairgain.studies.groups.config import GroupsConfig
from fairgain.studies.groups.describe import about_gaps, describe_methods
from fairgain.studies.groups.evaluate import evaluate_methods
from fairgain.studies.groups.explain import Explanation, explain
from fairgain.studies.groups.result import GroupResult
from fairgain.studies.groups.summary import MethodEntry, SweptEntry
from fairgain.studies.groups.trials import (
    SweepPoint,
    minority_of,
    plan_trials,
    scored_rows,
    train_trials,
)
from fairgain.studies.learners import default_learner
from fairgain.studies.prepare import data_config, prepare, refuse_regression
from fairgain.studies.result import provenance
from fairgain.studies.workspace import Workspace
from fairgain.summaries import as_json


@dataclass(frozen=True)
class GroupSummary:
    data: list[dict[str, Any]]
    learner: str
    minority: str | None
    notes: list[str]
    results: list[MethodEntry]
    explanation: Explanation
    sweeps: list[SweptEntry]


def audit_groups(config: GroupsConfig, workspace: Workspace) -> GroupResult:
    """Return what each group loses under each method."""
    data = data_config(config)
    dataset = load_given(config.data, data, workspace.progress)
    refuse_regression(dataset, "a group audit")
    [(learner, entry)] = config.networks(
        {default_learner(dataset): default_learner(dataset)}
    ).items()
    # This sets nobody aside, and joins no copies, as no membership game is played.
    users = UserConfig(select="exposed", unit=config.unit_given(config.user))
    prepared = prepare(name_of(data.source), dataset, data, config.seed, users)
    cells = intersect(dataset.groups)
    runner = workspace.runner(config)
    trials = plan_trials(prepared, cells, learner, entry, config, runner)
    facts, minority = trials[0].prepared.facts().model_dump(), None
    facts["sha256"] = dataset.digest  # Of the data as it was read, before it is standardised.
    if config.minority_size or config.sweeps.minority_size:
        minority = minority_of(prepared, cells, config.minority)
    if size := config.minority_size:
        facts["notes"] = [*facts["notes"], f"{minority} is cut to {size:,} of its training rows"]
    workspace.begin(about_rows(facts), *(f"Note: {note}." for note in facts["notes"]))
    trials, diverged = train_trials(trials, runner)

    def describe(trial: SweepPoint) -> list[MethodEntry]:
        tested = evaluate_methods(trial.prepared, cells, trial.best(runner), config)
        return describe_methods(trial.prepared, cells, tested, config)

    main, *swept = trials
    entries = describe(main)
    trained = {name: each for name, each in main.best(runner).items() if name not in FAIR_METHODS}
    own = [entry for entry in entries if entry.method in trained]
    explanation = explain(main.prepared, cells, trained, own, config, config.seed)
    sweeps = [
        SweptEntry(setting, value, entry)
        for (setting, value), trial in zip(config.sweeps.points, swept, strict=True)
        for entry in describe(trial)
    ]
    facts["majority_accuracy"] = majority = prepared.majority_accuracy(scored_rows(prepared))
    weak = [entry.method for entry in entries if is_weak(entry.accuracy, majority)]
    notes = [*doubts([facts], []), *([no_better(facts, weak)] if weak else [])]
    notes += [*diverged, *about_gaps(main.prepared, entries[0])]
    summary = GroupSummary([facts], learner, minority, notes, entries, explanation, sweeps)
    return GroupResult(provenance(config.name) | as_json(summary))
