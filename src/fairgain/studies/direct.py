"""An audit in one call, without DVC."""

import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgain.audit.defenses import Defense
from fairgain.data.encode import encode_table
from fairgain.data.sources import load_dataset
from fairgain.errors import InputError
from fairgain.progress import Progress
from fairgain.report.page import write_page
from fairgain.runs.runner import open_runner
from fairgain.studies.measure import measure
from fairgain.studies.plan import describe_plan
from fairgain.studies.play import play
from fairgain.studies.prepare import Prepared, prepare
from fairgain.studies.result import AuditResult, save_result
from fairgain.studies.select import select_users
from fairgain.studies.study import Study
from fairgain.studies.track import audit_runs, select_runs
from fairgain.tracking import open_tracker

_DEFAULT_SIGMAS = (0.1, 0.7)


def run_audit(
    data: pd.DataFrame | str | os.PathLike[str],
    *,
    label: str | None = None,
    user: str | None = None,
    out: str | os.PathLike[str] | None = None,
    learner: str | Sequence[str] | None = None,
    sigma: float | Sequence[float] | None = None,
    epsilon: float | Sequence[float] | None = None,
    defense: str | Sequence[str] | None = None,
    games: int | None = None,
    game: str | None = None,
    users: int | None = None,
    select: str | None = None,
    user_id: Sequence[str | int] | None = None,
    train_size: int | str | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    clip: float | None = None,
    engine: str | None = None,
    delta: float | None = None,
    confidence: float | None = None,
    device: str | None = None,
    workers: int | None = None,
    seed: int | None = None,
    track: bool = True,
    progress: bool = True,
) -> AuditResult:
    """Play the membership game on a table, and measure each audited user's risk and gain.

    `data` is a DataFrame, a file, a folder or a data set's name. The other arguments are the
    options of `fairgain audit`, and None stands for an option's default.

    With `out`, that folder gets summary.json, users.csv, report.html and the games, so that a
    later call resumes or extends them; and unless `track` is false, the audit is logged to MLflow.
    Without `out`, nothing is kept.

    Raises InputError, a ValueError, for bad data or settings.
    """
    if not isinstance(data, pd.DataFrame | str | os.PathLike):
        raise InputError(f"data must be a DataFrame or a path, but is a {type(data).__name__}")
    if out == "":
        raise InputError("out is empty; name a folder")
    source = "table" if isinstance(data, pd.DataFrame) else os.fspath(data)
    name = re.sub(r"\W+", "-", Path(source).resolve().name.split(".")[0]).strip("-") or "table"
    entry = _given(
        levels=_DEFAULT_SIGMAS if sigma is None and epsilon is None else sigma,
        epsilons=epsilon,
        settings=_given(
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            clip=clip,
            engine=engine,
        ),
    )
    study = Study.parse(
        _given(
            seed=seed,
            data={name: _given(source=source, label=label, user=user, train_size=train_size)},
            learners=dict.fromkeys(np.atleast_1d(learner or "small-fc").tolist(), entry),
            users=_given(count=users, select=select, ids=user_id),
            game=_given(games=games, kind=game),
            audit=_given(defenses=defense, delta=delta, confidence=confidence),
            compute=_given(device=device, workers=workers),
        )
    )
    wanted = study.data[name]
    if isinstance(data, pd.DataFrame):
        dataset = encode_table(data, label=wanted.label, user=wanted.user)
    else:
        dataset = load_dataset(wanted)
    for each in study.audit.defenses:
        if obstacle := Defense.parse(each).obstacle(len(dataset.classes)):
            raise InputError(obstacle)
    prepared = prepare(name, dataset, study)
    folder = None if out is None else Path(out)
    return _run(prepared, study, folder, track, Progress(quiet=not progress))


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
