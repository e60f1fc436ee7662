"""Which groups pay for privacy, in one call."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairgain.commands.audit.play import data_facts
from fairgain.commands.audit.request import learner_kinds, read_request
from fairgain.commands.audit.study import Study
from fairgain.commands.groups.config import FAIR_METHODS, FAIR_SETTINGS, GroupsConfig
from fairgain.commands.groups.describe import describe_methods
from fairgain.commands.groups.evaluate import evaluate_methods
from fairgain.commands.groups.explain import explain
from fairgain.commands.groups.options import AUDIT_OPTIONS
from fairgain.commands.groups.result import GroupResult, save_groups
from fairgain.commands.groups.track import group_runs
from fairgain.commands.groups.trials import Trial, minority_of, plan_trials
from fairgain.commands.prepare import Prepared
from fairgain.commands.result import provenance, refuse_other_results
from fairgain.config import without_none
from fairgain.data.given import Given
from fairgain.errors import InputError, not_found
from fairgain.files import Folder
from fairgain.groups.cells import intersect
from fairgain.learners.networks.learner import Network
from fairgain.learners.registry import learner_type
from fairgain.progress import Progress
from fairgain.report.wording import about_rows
from fairgain.shards.runner import Runner, open_runner_in
from fairgain.tracking.store import open_tracker


def run_groups(
    data: Given,
    *,
    group: str | Sequence[str],
    out: Folder = None,
    train_size: int | str | None = None,
    learner: Any = None,
    sigma: float | None = None,
    epsilon: float | None = None,
    method: str | Sequence[str] | None = None,
    runs: int | None = None,
    learning_rate: float | Sequence[float] | None = None,
    minority: str | None = None,
    minority_size: int | None = None,
    sweep: Mapping[str, Sequence[float]] | None = None,
    stop_tolerance: float | None = None,
    stop_epsilon: float | None = None,
    track: bool = True,
    progress: bool = True,
    **options: Any,
) -> GroupResult:
    """Train a network with and without privacy, and measure the accuracy that each group loses.

    The arguments are the options of `fairgain groups`. With several learning rates, each method
    takes its best on validation rows. Without `out`, nothing is kept.
    """
    own = {name: value for name, value in locals().items() if name in GroupsConfig.model_fields}
    for name in options.keys() - AUDIT_OPTIONS:
        raise not_found("option", name, [*AUDIT_OPTIONS, *inspect.signature(run_groups).parameters])
    single = {"train_size": train_size, "learner": learner, "sigma": sigma, "epsilon": epsilon}
    options = without_none(options | single)
    network = options["settings"] = dict(options.get("settings", {}))
    own["fair"] = {key: network.pop(key) for key in FAIR_SETTINGS if key in network}
    settings = GroupsConfig.parse(without_none(own))
    if not group:
        raise InputError("name the column whose groups to compare with --group")
    if "method" in network:
        raise InputError("choose the methods with --method")
    if "count_sigma" in network:
        raise InputError("count_sigma follows from sigma here, so that all methods have one ε")
    kinds = learner_kinds(options.get("learner")).values()
    if len(kinds) > 1 or not all(issubclass(learner_type(kind), Network) for kind in kinds):
        raise InputError("a group audit takes one network as its learner")
    defaults = {"train_size": "all"} | ({} if "epsilon" in options else {"sigma": 1.0})
    fixed = {"data": data, "group": group, "out": out, "users": 2}
    refuse_other_results(out, "groups")
    shown = Progress(quiet=not progress)
    prepared, study = read_request(defaults | options | fixed, shown)
    with open_runner_in(out, study.compute, shown) as runner:
        result = _compare(prepared, study, settings, runner)
        if out:
            save_groups(result, Path(out))
        if out and track:
            with open_tracker() as tracker:
                tracker.log(f"{prepared.name}/groups", group_runs(Path(out)))
    return result


def _compare(
    prepared: Prepared, study: Study, settings: GroupsConfig, runner: Runner
) -> GroupResult:
    cells = intersect(prepared.dataset.groups)
    trials = plan_trials(prepared, cells, study, settings, runner)
    cut = replace(prepared, split=trials[0].prepared.split)
    facts, minority = data_facts(cut, study).model_dump(), None
    if settings.minority_size or settings.sweep.minority_size:
        minority = minority_of(prepared, cells, settings.minority)
    if size := settings.minority_size:
        facts["notes"] = [*facts["notes"], f"{minority} is cut to {size:,} of its training rows"]
    notes = (f"Note: {note}." for note in facts["notes"])
    runner.progress.note("\n".join([about_rows(facts), *notes]))
    runner.complete([job for each in trials for own in each.jobs.values() for job in own], "train")

    def describe(trial: Trial) -> list[dict[str, Any]]:
        tested = evaluate_methods(trial.prepared, cells, trial.best(runner), study, settings)
        return describe_methods(trial.prepared, cells, tested, study)

    main, *swept = trials
    entries = describe(main)
    trained = {name: each for name, each in main.best(runner).items() if name not in FAIR_METHODS}
    own = [entry for entry in entries if entry["method"] in trained]
    explanation = explain(main.prepared, cells, trained, own, study.audit, study.seed)
    sweeps = [
        {"setting": setting, "value": value} | entry
        for (setting, value), trial in zip(settings.sweep.points, swept, strict=True)
        for entry in describe(trial)
    ]
    [learner] = study.learners
    about = {"data": [facts], "learner": learner, "minority": minority}
    found = {"results": entries, "explanation": explanation, "sweeps": sweeps}
    return GroupResult(provenance("groups") | about | found)
