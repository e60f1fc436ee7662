"""What every command does around its own computation."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TypeVar

from fairgain.audit.config import Accounting
from fairgain.outputs import Output
from fairgain.progress import Progress
from fairgain.studies.accountant import as_kept
from fairgain.studies.options import CommandConfig, Tracked
from fairgain.studies.result import Result, refuse_later_results, save_result, with_origin
from fairgain.studies.workspace import Workspace
from fairgain.tracking.store import check_store, log_experiments

Own = TypeVar("Own", bound=CommandConfig)
Found = TypeVar("Found", bound=Result)


def resumed(config: Own, progress: Progress) -> Own:
    """Return the config, with the accountant that its folder recorded."""
    own = config
    if isinstance(own, Accounting) and own.stores_games and own.solves_levels and own.out:
        return as_kept(own, Path(own.out), progress)
    return config


def execute(config: Own, compute: Callable[[Own, Workspace], Found]) -> Found:
    output = _output(config)
    if output:
        refuse_later_results(output.folder)
        output.check()
    progress = Progress(quiet=not config.progress)
    config = resumed(config, progress)
    tracked = config if config.out and isinstance(config, Tracked) and config.track else None
    if tracked:
        check_store()
    with ExitStack() as held:
        workspace = Workspace(config, held, progress)
        result = compute(config, workspace)
        if output:
            workspace.begin()
            if kept := output.set_aside():
                result.summary["kept"] = kept
            with output.writing() as draft:
                save_result(result, draft)
                result._render(draft)
        if tracked:
            _track(result, tracked, workspace)
    return result


def _output(config: CommandConfig) -> Output | None:
    if not config.out:
        return None
    values = (value for name, value in config if name != "out")
    stated = chain.from_iterable(each if isinstance(each, tuple) else [each] for each in values)
    # Any option may name a file, and os.path takes a text that is no path at all.
    texts = (os.path.expanduser(each) for each in stated if isinstance(each, str | os.PathLike))  # noqa: PTH111
    inputs = [Path(each) for each in texts if os.path.isfile(each)]  # noqa: PTH113
    replaces = getattr(config, "replace", False)
    return Output(Path(config.out), config.name, inputs, config.takes_over, replaces)


def _track(result: Result, config: Tracked, workspace: Workspace) -> None:
    dataset, folder = result.summary["data"][0]["dataset"], workspace.folder
    runs = with_origin(result._runs(folder), result.summary, config, folder)
    logged = log_experiments(dataset, runs, track_people=config.track_people)
    if logged.held_back:
        workspace.progress.note(logged.note_of_held_back("--track-people"))
