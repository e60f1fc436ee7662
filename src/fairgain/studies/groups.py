"""Which groups pay for privacy, in one call."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from fairgain.data.table_options import TableOptions
from fairgain.errors import InputError, not_found
from fairgain.files import write_csv, write_json
from fairgain.groups.cells import intersect
from fairgain.progress import Progress
from fairgain.report.groups import write_groups_page
from fairgain.report.wording import about_rows
from fairgain.runs.runner import open_runner
from fairgain.studies.given import Given
from fairgain.studies.group_result import GroupResult, describe_methods
from fairgain.studies.group_runs import GroupSettings, method_jobs, train_methods
from fairgain.studies.play import data_facts
from fairgain.studies.request import read_request
from fairgain.studies.result import provenance
from fairgain.studies.track import group_runs
from fairgain.tracking import open_tracker

AUDIT_OPTIONS = (
    *("label", "user", "train_size", "learner", "sigma", "epsilon", "epochs", "batch_size", "clip"),
    *("settings", "seed", "delta", "confidence", *TableOptions.model_fields),
    *("device", "workers", "scheduler"),
)


def run_groups(
    data: Given,
    *,
    group: str | Sequence[str],
    out: str | os.PathLike[str] | None = None,
    method: str | Sequence[str] | None = None,
    runs: int | None = None,
    learning_rate: float | Sequence[float] | None = None,
    track: bool = True,
    progress: bool = True,
    **options: Any,
) -> GroupResult:
    """Train a network with and without privacy, and measure the accuracy that each group loses.

    The arguments are the options of `fairgain groups`. With several learning rates, each method
    takes its best on validation rows. Without `out`, nothing is kept.
    """
    for name in options.keys() - AUDIT_OPTIONS:
        raise not_found("option", name, AUDIT_OPTIONS)
    own = {"methods": method, "runs": runs, "learning_rates": learning_rate}
    settings = GroupSettings.parse({key: value for key, value in own.items() if value is not None})
    options = {key: value for key, value in options.items() if value is not None}
    if not group:
        raise InputError("name the column whose groups to compare with --group")
    if "method" in options.get("settings", {}):
        raise InputError("choose the methods with --method")
    if isinstance(learners := options.get("learner"), list | tuple) and len(learners) > 1:
        raise InputError("a group audit takes one network, at one sigma or epsilon")
    defaults = {"train_size": "all"} | ({} if "epsilon" in options else {"sigma": 1.0})
    fixed = {"data": data, "group": group, "out": out, "users": 2}
    shown = Progress(quiet=not progress)
    prepared, study = read_request(defaults | options | fixed, shown)
    cells, facts = intersect(prepared.dataset.groups), data_facts(prepared, study).model_dump()
    with (
        nullcontext(out) if out else tempfile.TemporaryDirectory() as folder,
        open_runner(Path(folder, "shards"), study.compute, shown) as runner,
    ):
        jobs = method_jobs(prepared, cells, study, settings, runner)
        shown.note("\n".join([about_rows(facts), *(f"Note: {note}." for note in facts["notes"])]))
        trained = train_methods(jobs, runner)
        entries = describe_methods(prepared, cells, trained, study.audit)
        [learner] = study.learners
        result = GroupResult(
            provenance() | {"data": [facts], "learner": learner, "results": entries}
        )
        if out:
            write_csv(Path(out, "groups.csv"), result.groups)
            write_json(Path(out, "summary.json"), result.summary)
            write_groups_page(result.summary, Path(out, "report.html"))
        if out and track:
            with open_tracker() as tracker:
                tracker.log(f"{prepared.name}/groups", group_runs(result, trained))
    return result
