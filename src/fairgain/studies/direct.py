"""An audit in one call, without DVC."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from fairgain.audit.defenses import Defense
from fairgain.errors import InputError, not_found
from fairgain.learners.registry import learner_type, setting_names
from fairgain.progress import Progress
from fairgain.report.page import write_page
from fairgain.runs.runner import open_runner
from fairgain.studies.given import Given, load_given, source_of
from fairgain.studies.learners import default_learner
from fairgain.studies.measure import measure
from fairgain.studies.plan import describe_plan
from fairgain.studies.play import play
from fairgain.studies.prepare import Prepared, prepare
from fairgain.studies.result import AuditResult, save_result
from fairgain.studies.select import select_users
from fairgain.studies.study import Study
from fairgain.studies.track import audit_runs, select_runs
from fairgain.tracking import open_tracker


def run_audit(
    data: Given,
    *,
    label: str | None = None,
    user: str | None = None,
    out: str | os.PathLike[str] | None = None,
    learner: str | Sequence[str] | None = None,
    sigma: float | Sequence[float] | None = None,
    budget: float | Sequence[float] | None = None,
    epsilon: float | Sequence[float] | None = None,
    defense: str | Sequence[str] | None = None,
    games: int | None = None,
    game: str | None = None,
    users: int | None = None,
    select: str | None = None,
    user_id: Sequence[str | int] | None = None,
    train_size: int | str | None = None,
    train_users: int | None = None,
    min_records: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    clip: float | None = None,
    engine: str | None = None,
    settings: Mapping[str, Any] | None = None,
    delta: float | None = None,
    confidence: float | None = None,
    device: str | None = None,
    workers: int | None = None,
    seed: int | None = None,
    track: bool = True,
    progress: bool = True,
) -> AuditResult:
    """Play the membership game on a data set, and measure each audited user's risk and gain.

    `data` is a DataFrame, a file, a folder or a data set's name. The other arguments are the
    options of `fairgain audit`, and None stands for an option's default.
    `settings` holds what `--set` gives.

    With `out`, that folder gets summary.json, users.csv, report.html and the games, so that a
    later call resumes or extends them; and unless `track` is false, the audit is logged to MLflow.
    Without `out`, nothing is kept.

    Raises InputError, a ValueError, for bad data or settings.
    """
    if out == "":
        raise InputError("out is empty; name a folder")
    source = source_of(data)
    name = re.sub(r"\W+", "-", Path(source).resolve().name.split(".")[0]).strip("-") or "table"
    options = _given(
        epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, clip=clip, engine=engine
    )
    levels = _given(sigma=sigma, budget=budget, epsilon=epsilon)

    part = _given(
        source=source,
        label=label,
        user=user,
        train_size="all" if train_users and train_size is None else train_size,
        train_users=train_users,
        min_records=min_records,
    )

    def study_of(learners: str | Sequence[str]) -> Study:
        return Study.parse(
            _given(
                seed=seed,
                data={name: part},
                learners=_entries(learners, levels, {**(settings or {}), **options}),
                users=_given(count=users, select=select, ids=user_id),
                game=_given(games=games, kind=game),
                audit=_given(defenses=defense, delta=delta, confidence=confidence),
                compute=_given(device=device, workers=workers),
            )
        )

    # The options are checked before a long read, although the default learner depends on the data.
    study, shown = study_of(learner or ("small-fc", "convnet")), Progress(quiet=not progress)
    dataset = load_given(data, study.data[name], shown)
    study = study_of(learner or default_learner(dataset))
    for each in study.audit.defenses:
        if obstacle := Defense.parse(each).obstacle(len(dataset.classes)):
            raise InputError(obstacle)
    folder = None if out is None else Path(out)
    return _run(prepare(name, dataset, study), study, folder, track, shown)


def _entries(
    learners: str | Sequence[str], levels: dict[str, Any], settings: dict[str, Any]
) -> dict[str, Any]:
    """Give each learner the levels and settings that it knows; each must suit one of them."""
    entries, unused = {}, {*levels, *settings}
    for name in np.atleast_1d(learners).tolist():
        level_name = learner_type(name).level_name
        flags = ["sigma" if level_name == "sigma" else "budget", "epsilon"] if level_name else []
        own = {key: value for key, value in settings.items() if key in setting_names(name)}
        stated = dict(zip(("levels", "epsilons"), map(levels.get, flags), strict=False))
        entries[name] = _given(**stated, settings=own)
        unused -= {*flags, *own}
    for key in sorted(unused):
        if key in levels:
            raise InputError(
                f"{key} sets no level of {' or '.join(entries)}; "
                "networks take sigma, private trees take budget, and both take epsilon"
            )
        known = sorted({each for name in entries for each in setting_names(name)})
        raise not_found(f"{' or '.join(entries)}: setting", key, known)
    return entries


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _run(
    prepared: Prepared, study: Study, out: Path | None, track: bool, progress: Progress
) -> AuditResult:
    plan = describe_plan(prepared, study, [])
    with (
        nullcontext(out) if out else tempfile.TemporaryDirectory() as folder,
        open_runner(Path(folder, "shards"), study.compute, progress) as runner,
    ):
        progress.note("\n".join(plan))
        selection = select_users(prepared, study, [], runner)
        settings = play(prepared, selection, study, [], runner)
        result = measure(settings, runner.store, study.audit, progress)
        if out:
            save_result(result, out)
            write_page(result.summary, result.users, out / "report.html")
        if out and track:
            with open_tracker() as tracker:
                tracker.log(f"{prepared.name}/select", select_runs([selection], runner.store))
                tracker.log(prepared.name, audit_runs(settings, runner.store, result))
    return result
