"""An audit in one call, without DVC."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairgain.commands.audit.manifest import Selection, Setting
from fairgain.commands.audit.measure import measure
from fairgain.commands.audit.plan import describe_plan
from fairgain.commands.audit.play import play
from fairgain.commands.audit.request import read_request
from fairgain.commands.audit.result import AuditResult, save_result
from fairgain.commands.audit.select import select_users
from fairgain.commands.audit.study import Study
from fairgain.commands.audit.track import audit_runs, select_runs
from fairgain.commands.prepare import Prepared
from fairgain.commands.result import refuse_other_results
from fairgain.data.given import Given
from fairgain.files import Folder
from fairgain.progress import Progress
from fairgain.report.page import write_page
from fairgain.shards.runner import Runner, open_runner_in
from fairgain.tracking.store import open_tracker


def run_audit(
    data: Given,
    *,
    label: str | None = None,
    user: str | None = None,
    group: str | Sequence[str] | None = None,
    out: Folder = None,
    learner: Any = None,
    sigma: float | Sequence[float] | None = None,
    budget: float | Sequence[float] | None = None,
    epsilon: float | Sequence[float] | None = None,
    defense: str | Sequence[str] | None = None,
    attack: str | Sequence[str] | None = None,
    games: int | None = None,
    game: str | None = None,
    users: int | None = None,
    select: str | None = None,
    unit: str | None = None,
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
    fail_above_risk: float | None = None,
    fail_above_unfairness: float | None = None,
    show_values: bool = False,
    ignore: str | Sequence[str] | None = None,
    numeric: str | Sequence[str] | None = None,
    categorical: str | Sequence[str] | None = None,
    date: str | Sequence[str] | None = None,
    text: str | Sequence[str] | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    header: int | str | None = None,
    sheet: str | None = None,
    date_order: str | None = None,
    device: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    seed: int | None = None,
    track: bool = True,
    progress: bool = True,
) -> AuditResult:
    """Play the membership game on a data set, and measure each audited user's risk and gain.

    `data` is a DataFrame, a file, a folder or a data set's name. The other arguments are the
    options of `fairgain audit`, and None stands for an option's default.
    `settings` holds what `--set` gives. `learner` may also be a `torch.nn.Module`, a scikit-learn
    style classifier, a function that makes either, or a list. A failed gate raises nothing: the
    result's `passed` is then false.

    With `out`, that folder gets summary.json, users.csv, report.html and the games, so that a
    later call resumes or extends them; and unless `track` is false, the audit is logged to MLflow.
    Without `out`, nothing is kept.

    Raises InputError, a ValueError, for bad data or settings.
    """
    options, shown = dict(locals()), Progress(quiet=not progress)
    refuse_other_results(out, "audit")
    prepared, study = read_request(options, shown)
    with played_audit(prepared, study, out, shown) as (folder, runner, selection, played):
        result = measure(played, runner.store, study.audit, shown)
        if folder:
            save_result(result, folder)
            write_page(result.summary, result.users, folder / "report.html")
        if folder and track:
            with open_tracker() as tracker:
                tracker.log(f"{prepared.name}/select", select_runs([selection], runner.store))
                tracker.log(prepared.name, audit_runs(played, runner.store, result))
    return result


@contextmanager
def played_audit(
    prepared: Prepared, study: Study, out: Folder, progress: Progress
) -> Iterator[tuple[Path | None, Runner, Selection, list[Setting]]]:
    """Play an audit's games, and hold their folder, which without `out` is a temporary one."""
    plan = describe_plan(prepared, study, [])
    with open_runner_in(out, study.compute, progress) as runner:
        progress.note("\n".join(plan))
        selection = select_users(prepared, study, [], runner)
        settings = play(prepared, selection, study, [], runner)
        yield Path(out) if out else None, runner, selection, settings
